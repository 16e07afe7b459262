//===- TuningFile.cpp - The tuning database's file ------------------------===//

#include "Kx/Runtime/TuningFile.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <sstream>
#include <string_view>
#include <sys/file.h>
#include <sys/stat.h>
#include <tuple>
#include <unistd.h>

using namespace kx::tuning;

constexpr std::string_view magic = "kx-tuning-db ";
/// The last line, without which a file has been cut short.
constexpr std::string_view ending = "end";
constexpr std::string Entry::*fields[] = {&Entry::chip, &Entry::platform,
                                          &Entry::problem, &Entry::choice,
                                          &Entry::microseconds};

namespace {
class File {
public:
  File(const std::string &path, int flags)
      : descriptor(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  ~File() {
    if (descriptor >= 0)
      close(descriptor);
  }
  File(const File &) = delete;
  File &operator=(const File &) = delete;

  const int descriptor;
};
} // namespace

static std::string describeErrno(const std::string &path) {
  return path + ": " + std::strerror(errno);
}

static bool parseEntry(const std::string &line, Entry &entry) {
  std::istringstream stream(line);
  for (auto field : fields)
    if (!std::getline(stream, entry.*field, '\t') || (entry.*field).empty())
      return false;
  return stream.eof();
}

static std::string parse(const std::string &path, const std::string &text,
                         std::vector<Entry> &entries) {
  std::istringstream stream(text);
  std::string line;
  int number = 0;
  auto next = [&] {
    while (std::getline(stream, line)) {
      ++number;
      line.erase(line.find_last_not_of(" \r") + 1);
      if (!line.empty())
        return true;
    }
    return false;
  };
  auto refuse = [&](const std::string &cause) {
    return path + ":" + std::to_string(std::max(number, 1)) + ": " + cause;
  };

  if (!next() || !line.starts_with(magic))
    return refuse("not a tuning database, which starts with 'kx-tuning-db'");
  if (line.substr(magic.size()) != std::to_string(kVersion))
    return refuse("the tuning database has version " +
                  line.substr(magic.size()) + ", but this Kx reads version " +
                  std::to_string(kVersion));
  while (next()) {
    if (line == ending)
      return next() ? refuse("damaged tuning database: a line follows 'end'")
                    : "";
    if (!parseEntry(line, entries.emplace_back(Entry{.line = number})))
      return refuse("damaged tuning database: an entry has 5 fields, with tabs "
                    "between them");
  }
  return refuse("damaged tuning database: its last line is not 'end'");
}

std::string kx::tuning::read(const std::string &path,
                             std::vector<Entry> &entries) {
  File file(path, O_RDONLY);
  if (file.descriptor < 0)
    return describeErrno(path);
  std::string text;
  char chunk[4096];
  ssize_t count = 0;
  while ((count = ::read(file.descriptor, chunk, sizeof chunk)) > 0)
    text.append(chunk, count);
  return count < 0 ? describeErrno(path) : parse(path, text, entries);
}

static std::string print(const std::vector<Entry> &entries) {
  std::string text = std::string(magic) + std::to_string(kVersion) + '\n';
  for (const Entry &entry : entries) {
    for (auto field : fields)
      text += entry.*field + '\t';
    text.back() = '\n';
  }
  return text + std::string(ending) + '\n';
}

/// Only the holder of the lock uses the temporary name.
static std::string replace(const std::string &path, std::string_view text) {
  std::string temporary = path + ".tmp";
  File file(temporary, O_WRONLY | O_CREAT | O_TRUNC);
  if (file.descriptor < 0)
    return describeErrno(temporary);
  ssize_t count = 0;
  while (!text.empty() &&
         (count = write(file.descriptor, text.data(), text.size())) > 0)
    text.remove_prefix(count);
  struct stat old{};
  if (text.empty() &&
      (stat(path.c_str(), &old) != 0 ||
       fchmod(file.descriptor, old.st_mode) == 0) &&
      fsync(file.descriptor) == 0 &&
      rename(temporary.c_str(), path.c_str()) == 0)
    return "";
  std::string error = describeErrno(path);
  unlink(temporary.c_str());
  return error;
}

std::string kx::tuning::store(const std::string &path,
                              const std::vector<Entry> &entries) {
  // A link is written through. The lock is a file of its own, because each
  // write gives the database another inode.
  std::error_code ignored;
  std::string target = std::filesystem::weakly_canonical(path, ignored);
  if (target.empty())
    target = path;
  File lock(target + ".lock", O_RDWR | O_CREAT);
  if (lock.descriptor < 0 || flock(lock.descriptor, LOCK_EX) != 0)
    return describeErrno(path);

  std::vector<Entry> all;
  if (access(target.c_str(), F_OK) == 0)
    if (std::string error = read(path, all); !error.empty())
      return error;
  auto getKey = [](const Entry &entry) {
    return std::tie(entry.chip, entry.platform, entry.problem);
  };
  for (const Entry &entry : entries) {
    std::erase_if(
        all, [&](const Entry &old) { return getKey(old) == getKey(entry); });
    all.push_back(entry);
  }
  std::ranges::sort(all, {}, getKey);
  return replace(target, print(all));
}

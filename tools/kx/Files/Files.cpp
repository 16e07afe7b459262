//===- Files.cpp - Reading files, and replacing them atomically -----------===//

#include "Files.h"
#include "Errors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

#include <filesystem>
#include <unistd.h>

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace kx {

/// What to say about a file that holds others, or is packed. Null for any
/// other.
static const char *findAdvice(StringRef start) {
  constexpr size_t kTarMagic = 257;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6"))
    return start.contains(".npy")
               ? "a .npz archive of arrays; unzip it, and give one .npy file"
           : start.contains(".xml") || start.contains("mimetype")
               ? "a spreadsheet or another office document; save it as CSV"
               : "a zip archive; unzip it, and give one of its files";
  if (start.substr(kTarMagic).starts_with("ustar"))
    return "a tar archive; unpack it with tar -xf, and give one of its files";
  return StringSwitch<const char *>(start)
      .StartsWith("BZh", "packed by bzip2; unpack it with bzip2 -d")
      .StartsWith("\3757zXZ", "packed by xz; unpack it with xz -d")
      .StartsWith("\x28\xB5\x2F\xFD", "packed by zstd; unpack it with zstd -d")
      .StartsWith("7z\xBC\xAF",
                  "a 7z archive; unpack it, and give one of its files")
      .StartsWith("\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV")
      .Default(nullptr);
}

/// A file of that name which lacks its banner must not pass for a table.
static bool isMatrixMarket(StringRef path, StringRef start) {
  std::string letters;
  copy_if(start, std::back_inserter(letters),
          [](char c) { return c == '%' || isAlnum(c); });
  path.consume_back_insensitive(".gz");
  return path.ends_with_insensitive(".mtx") || letters.starts_with("%%") ||
         StringRef(letters).starts_with_insensitive("%MatrixMarket");
}

static Expected<Table> parse(Input &input, StringRef path) {
  bool isNpy = input.consume(kNpyMagic);
  StringRef start = isNpy ? "" : input.peek(4096);
  if (const char *advice = findAdvice(start))
    return failure("this is {0}", advice);
  if (!isNpy && !isMatrixMarket(path, start))
    return parseTable(input);
  Expected<Array> array = isNpy ? parseNpy(input) : parseMatrixMarket(input);
  if (!array)
    return array.takeError();
  return Table{std::move(*array), {}};
}

Expected<Table> readTable(StringRef path) {
  Expected<Input> input = Input::open(path);
  if (!input)
    return input.takeError();
  Expected<Table> table = parse(*input, path);
  // A failure to read is the cause of whatever the parser made of it.
  if (Error error = input->finish()) {
    consumeError(table.takeError());
    return error;
  }
  return table;
}

Expected<Array> readArray(StringRef path) {
  Expected<Table> table = readTable(path);
  if (!table)
    return table.takeError();
  return std::move(table->values);
}

Error checkOutput(StringRef path, ArrayRef<int64_t> shape) {
  if (path.ends_with_insensitive(".mtx") ||
      path.ends_with_insensitive(".csv")) {
    if (shape.size() > 2 && getPackedBytes(shape.drop_back(2), 1) != 1)
      return badUsage("{0}: a {1} file holds one matrix, and this result is "
                      "{2:$[x]}; use .npy",
                      path, path.take_back(4),
                      make_range(shape.begin(), shape.end()));
  } else if (!path.ends_with_insensitive(".npy")) {
    return badUsage("{0}: an output's name ends in .npy, .mtx or .csv", path);
  }
  if (fs::exists(path) && !fs::is_regular_file(path))
    return failure("{0}: not a regular file", path);
  return Error::success();
}

/// Where `path` leads, so that a link is written through and not replaced. The
/// file need not exist, even at the end of a link.
static std::string resolve(StringRef path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  std::filesystem::path target = path.str();
  for (int count = 0; count < kMaxLinks && is_symlink(target, error); ++count)
    target = target.parent_path() / read_symlink(target, error);
  std::filesystem::path folder =
      canonical(absolute(target, error).parent_path(), error);
  return error ? target : folder / target.filename();
}

bool isSameFile(StringRef first, StringRef second) {
  return resolve(first) == resolve(second) || fs::equivalent(first, second);
}

static std::error_code fill(int file, StringRef path, const Array &array,
                            ArrayRef<std::string> names) {
  raw_fd_ostream os(file, /*shouldClose=*/false);
  if (path.ends_with_insensitive(".npy"))
    printNpy(os, array);
  else if (path.ends_with_insensitive(".csv"))
    printCsv(os, array, names);
  else
    printMatrixMarket(os, array);
  os.flush();
  std::error_code error = os.error();
  os.clear_error();
  if (!error && fsync(file) != 0)
    error = errnoAsErrorCode();
  if (ErrorOr<fs::perms> old = fs::getPermissions(path); old && !error)
    error = fs::setPermissions(file, *old);
  return error;
}

/// fs::TempFile would replace each % of the user's path.
Error writeArrays(ArrayRef<std::string> paths, ArrayRef<Array> arrays,
                  ArrayRef<std::string> names) {
  std::vector<std::string> temporaries;
  scope_exit discardRest([&] {
    for (const std::string &temporary : temporaries)
      (void)fs::remove(temporary);
  });
  for (auto [path, array] : zip_equal(paths, arrays)) {
    std::string name = formatv("{0}.{1:x-}.tmp", resolve(path),
                               sys::Process::GetRandomNumber());
    int file = -1;
    if (std::error_code error =
            fs::openFileForWrite(name, file, fs::CD_CreateNew))
      return createFileError(path, error);
    temporaries.push_back(name);
    sys::RemoveFileOnSignal(name);
    std::error_code error = fill(file, path, array, std::exchange(names, {}));
    close(file);
    if (error)
      return createFileError(path, error);
  }
  for (auto [path, temporary] : zip_equal(paths, temporaries))
    if (std::error_code error = fs::rename(temporary, resolve(path)))
      return createFileError(path, error);
  return Error::success();
}

} // namespace kx

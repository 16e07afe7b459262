//===- Files.cpp - Reading files, and replacing them atomically -----------===//

#include "Files.h"
#include "Errors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"

#include <cerrno>
#include <cstring>
#include <unistd.h>
#include <zlib.h>

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace kx {

/// zlib passes a file that is not gzipped through unchanged.
static Expected<std::string> readBytes(StringRef path) {
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file(
      gzopen(path.str().c_str(), "rb"), gzclose);
  if (!file)
    return failure("{0}", std::strerror(errno));
  std::string bytes;
  std::vector<char> chunk(1 << 16);
  for (int count = 0;
       (count = gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
    // The text and the array that it holds are in memory together.
    if (std::ssize(bytes) > getMemoryBytes() / 2)
      return failure("its content does not fit this machine's memory");
    bytes.append(chunk.data(), count);
  }
  int status = Z_OK;
  StringRef message = gzerror(file.get(), &status);
  if (status == Z_OK)
    return bytes;
  message.consume_front((path + ": ").str());
  return failure(status == Z_ERRNO ? "{0}" : "damaged gzip data: {0}", message);
}

static Expected<Array> parseArray(StringRef bytes) {
  if (bytes.starts_with(kNpyMagic))
    return parseNpy(bytes);
  ArrayRef<char> characters(bytes.data(), bytes.size());
  std::string utf8;
  if (hasUTF16ByteOrderMark(characters) &&
      convertUTF16ToUTF8String(characters, utf8))
    bytes = utf8;
  bytes.consume_front("\xEF\xBB\xBF");
  return parseMatrixMarket(bytes);
}

Expected<Array> readArray(StringRef path) {
  Expected<std::string> bytes = readBytes(path);
  if (!bytes)
    return bytes.takeError();
  return parseArray(*bytes);
}

Error checkOutput(StringRef path, ArrayRef<int64_t> shape) {
  if (path.ends_with_insensitive(".mtx")) {
    if (shape.size() > 2 && getPackedBytes(shape.drop_back(2), 1) != 1)
      return badUsage("{0}: a .mtx file holds one matrix, and this result is "
                      "{1:$[x]}; use .npy",
                      path, make_range(shape.begin(), shape.end()));
  } else if (!path.ends_with_insensitive(".npy")) {
    return badUsage("{0}: an output's name ends in .npy or .mtx", path);
  }
  if (fs::exists(path) && !fs::is_regular_file(path))
    return failure("{0}: not a regular file", path);
  return Error::success();
}

/// Where `path` leads, so that a link is written through and not replaced.
static std::string resolve(StringRef path) {
  SmallString<256> target;
  return fs::real_path(path, target) ? path.str() : std::string(target);
}

static std::error_code fill(const fs::TempFile &file, StringRef path,
                            const Array &array) {
  raw_fd_ostream os(file.FD, /*shouldClose=*/false);
  if (path.ends_with_insensitive(".npy"))
    printNpy(os, array);
  else
    printMatrixMarket(os, array);
  os.flush();
  std::error_code error = os.error();
  os.clear_error();
  if (!error && fsync(file.FD) != 0)
    error = errnoAsErrorCode();
  if (ErrorOr<fs::perms> old = fs::getPermissions(path); old && !error)
    error = fs::setPermissions(file.FD, *old);
  return error;
}

Error writeArrays(ArrayRef<std::string> paths, ArrayRef<Array> arrays) {
  std::vector<fs::TempFile> files;
  scope_exit discardRest([&] {
    for (fs::TempFile &file : files)
      consumeError(file.discard());
  });
  for (auto [path, array] : zip_equal(paths, arrays)) {
    Expected<fs::TempFile> file =
        fs::TempFile::create(resolve(path) + ".%%%%%%.tmp");
    if (!file)
      return createFileError(path, file.takeError());
    files.push_back(std::move(*file));
    if (std::error_code error = fill(files.back(), path, array))
      return createFileError(path, error);
  }
  for (const std::string &path : reverse(paths)) {
    Error error = files.back().keep(resolve(path));
    files.pop_back();
    if (error)
      return createFileError(path, std::move(error));
  }
  return Error::success();
}

} // namespace kx

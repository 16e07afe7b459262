//===- Files.cpp - Reading files, and replacing them atomically -----------===//

#include "Files.h"
#include "Errors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

#include <unistd.h>

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace kx {

Expected<Array> readArray(StringRef path) {
  Expected<Input> input = Input::open(path);
  if (!input)
    return input.takeError();
  Expected<Array> array =
      input->consume(kNpyMagic) ? parseNpy(*input) : parseMatrixMarket(*input);
  // A failure to read is the cause of whatever the parser made of it.
  if (Error error = input->finish()) {
    consumeError(array.takeError());
    return error;
  }
  return array;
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

//===- WriteFile.cpp - Replace a file in one step -------------------------===//

#include "Kx/Conversion/WriteFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

namespace fs = llvm::sys::fs;

llvm::Error mlir::kx::writeFile(const llvm::Twine &path,
                                llvm::StringRef bytes) {
  int descriptor = -1;
  llvm::SmallString<256> temporary;
  // A model for a unique name would also replace each % of the path itself.
  std::error_code error;
  do {
    temporary.clear();
    (path + "." + llvm::Twine(llvm::sys::Process::GetRandomNumber()) + ".tmp")
        .toVector(temporary);
    error = fs::openFileForWrite(temporary, descriptor, fs::CD_CreateNew);
  } while (error == std::errc::file_exists);
  if (error)
    return llvm::createFileError(path, error);

  llvm::raw_fd_ostream os(descriptor, /*shouldClose=*/true);
  os << bytes;
  os.close();
  error = os.has_error() ? os.error() : fs::rename(temporary, path);
  os.clear_error();
  if (!error)
    return llvm::Error::success();
  (void)fs::remove(temporary);
  return llvm::createFileError(path, error);
}

llvm::Expected<std::string>
mlir::kx::createUniqueFolder(const llvm::Twine &prefix) {
  std::string path = (prefix + "XXXXXX").str();
  if (!mkdtemp(path.data()))
    return llvm::createFileError(prefix, llvm::errnoAsErrorCode());
  return path;
}

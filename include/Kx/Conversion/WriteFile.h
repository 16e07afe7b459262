//===- WriteFile.h - Replace a file in one step -----------------*- C++ -*-===//

#ifndef KX_CONVERSION_WRITEFILE_H
#define KX_CONVERSION_WRITEFILE_H

#include "llvm/Support/Error.h"

namespace mlir::kx {

/// Writes beside `path` and renames, so a reader sees the old file or the new
/// one. Unlike llvm::writeToOutput it installs no signal handlers, which would
/// take SIGUSR1 and others away from the process that hosts the compiler.
llvm::Error writeFile(const llvm::Twine &path, llvm::StringRef bytes);

/// Makes a private folder whose path starts with `prefix`, and returns the
/// path. LLVM's own function would replace each % of the prefix.
llvm::Expected<std::string> createUniqueFolder(const llvm::Twine &prefix);

} // namespace mlir::kx

#endif // KX_CONVERSION_WRITEFILE_H

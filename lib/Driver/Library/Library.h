//===- Library.h - A program as a shared library and a header ---*- C++ -*-===//

#ifndef KX_LIB_DRIVER_LIBRARY_LIBRARY_H
#define KX_LIB_DRIVER_LIBRARY_LIBRARY_H

#include "Lowering.h"

namespace mlir::kx::library {

/// Does the work of `kxProgramWriteLibrary`. After a failure, which is a
/// diagnostic, both files are as they were.
LogicalResult write(ModuleOp module, const Options &options, StringRef path);

} // namespace mlir::kx::library

#endif // KX_LIB_DRIVER_LIBRARY_LIBRARY_H

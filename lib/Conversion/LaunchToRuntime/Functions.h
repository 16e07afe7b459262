//===- Functions.h - A function's entry and its query -----------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_LAUNCHTORUNTIME_FUNCTIONS_H
#define KX_LIB_CONVERSION_LAUNCHTORUNTIME_FUNCTIONS_H

#include "KernelArray.h"

namespace mlir::kx::host {

/// Replaces a public function of one block by its KxEntry and its KxQuery.
LogicalResult lowerFunction(func::FuncOp function, ModuleSymbols &symbols,
                            const KernelArray &kernels, Device device);

} // namespace mlir::kx::host

#endif // KX_LIB_CONVERSION_LAUNCHTORUNTIME_FUNCTIONS_H

//===- Calls.h - Host ops as calls of the runtime ---------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_LAUNCHTORUNTIME_CALLS_H
#define KX_LIB_CONVERSION_LAUNCHTORUNTIME_CALLS_H

#include "KernelTable.h"

namespace mlir::kx {

/// Replaces each kx.launch and kx.cublaslt of `b`'s function.
void lowerDeviceCalls(AbiBuilder &b, const KernelTable &kernels);

} // namespace mlir::kx

#endif // KX_LIB_CONVERSION_LAUNCHTORUNTIME_CALLS_H

//===- Calls.h - Host ops as calls of the runtime ---------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_LAUNCHTORUNTIME_CALLS_H
#define KX_LIB_CONVERSION_LAUNCHTORUNTIME_CALLS_H

#include "KernelArray.h"

namespace mlir::kx::host {

/// Replaces each kx.launch and kx.cublaslt of `b`'s function.
void lowerDeviceCalls(AbiBuilder &b, const KernelArray &kernels);

} // namespace mlir::kx::host

#endif // KX_LIB_CONVERSION_LAUNCHTORUNTIME_CALLS_H

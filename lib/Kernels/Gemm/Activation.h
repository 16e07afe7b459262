//===- Activation.h - kx.activate in a matmul's kernel ----------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_GEMM_ACTIVATION_H
#define KX_LIB_KERNELS_GEMM_ACTIVATION_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// As accurate as a matmul whose D has elements of type `result` can show.
Number activate(Activation function, Number x, Type result);

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_GEMM_ACTIVATION_H

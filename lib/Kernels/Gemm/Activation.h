//===- Activation.h - kx.activate without a math library --------*- C++ -*-===//

#ifndef KX_KERNELS_GEMM_ACTIVATION_H
#define KX_KERNELS_GEMM_ACTIVATION_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

Real activate(Activation function, Real x);

} // namespace mlir::kx

#endif // KX_KERNELS_GEMM_ACTIVATION_H

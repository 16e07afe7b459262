//===- Products.h - The matmuls within a factorization ----------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_PRODUCTS_H
#define KX_LIB_TRANSFORMS_TILE_PRODUCTS_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// `x` in the type of `matrices`.
inline Value getNumber(Builder &b, Value matrices, double x) {
  return b.real(getComputeType(matrices), x).getValue();
}

/// A single TF32 product fails QR's gates even for `fast`, so this has full
/// precision.
inline MatmulOp createMatmul(Builder &b, ValueRange inputs, Value d,
                             Value alpha = {}) {
  auto op = MatmulOp::create(b, inputs, d);
  if (alpha)
    op.getAlphaMutable().assign(alpha);
  op.setPrecision(Precision::Full);
  return op;
}

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_PRODUCTS_H

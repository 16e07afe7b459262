//===- Limits.h - When a Gram matrix gives an accurate QR -------*- C++ -*-===//

#ifndef KX_KERNELS_QR_GRAM_LIMITS_H
#define KX_KERNELS_QR_GRAM_LIMITS_H

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// Whether a column with this squared norm passes, if `inverseSquares` is the
/// squared norm of its row of R^-1. Their product is 1 for a column that is
/// orthogonal to all others. Errors of 2^-53 in the Gram matrix grow by it, and
/// must stay under those of `element`.
inline Bool isWellConditioned(Number squares, Number inverseSquares,
                              Type element) {
  constexpr double kMaxGrowthF32 = 0x1p21, kMaxGrowthF64 = 2;
  // Within this no step overflows or underflows. Any f32 column is.
  constexpr double kMaxSquares = 0x1p300;
  double most = getPartType(element).isF32() ? kMaxGrowthF32 : kMaxGrowthF64;
  return (squares * inverseSquares < most) & (squares > 1 / kMaxSquares) &
         (squares < kMaxSquares);
}

/// tau must be 0 if nothing is below the diagonal, which rounding would hide.
/// `cosine` is the real part of the diagonal entry, over the column's norm.
inline Bool isClearOfDiagonal(Number cosine) {
  return cosine * cosine < 1 - 0x1p-16;
}

} // namespace mlir::kx

#endif // KX_KERNELS_QR_GRAM_LIMITS_H

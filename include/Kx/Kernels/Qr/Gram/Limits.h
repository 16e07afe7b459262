//===- Limits.h - When a Gram matrix gives an accurate QR -------*- C++ -*-===//

#ifndef KX_KERNELS_QR_GRAM_LIMITS_H
#define KX_KERNELS_QR_GRAM_LIMITS_H

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// With such a squared norm, no step overflows or underflows. Any f32 column
/// that is finite and not zero has one.
inline Bool isInRange(Number squares) {
  constexpr double kMaxSquares = 0x1p300;
  return (squares > 1 / kMaxSquares) & (squares < kMaxSquares);
}

/// Whether a column with this squared norm passes, if `inverseSquares` is the
/// squared norm of its row of R^-1. Their product is 1 for a column that is
/// orthogonal to all others. Errors of 2^-53 in the Gram matrix grow by it, and
/// must stay under those of `element`.
inline Bool isWellConditioned(Number squares, Number inverseSquares,
                              Type element) {
  constexpr double kMaxGrowthF32 = 0x1p21, kMaxGrowthF64 = 2;
  double most = getPartType(element).isF32() ? kMaxGrowthF32 : kMaxGrowthF64;
  return (squares * inverseSquares < most) & isInRange(squares);
}

/// tau must be 0 if nothing is below the diagonal, which rounding would hide.
/// `cosine` is the real part of the diagonal entry, over the column's norm.
inline Bool isClearOfDiagonal(Number cosine) {
  return cosine * cosine < 1 - 0x1p-16;
}

/// Before a second try, the Gram matrix's diagonal grows by this factor. That
/// outweighs its rounding errors, so it has a Cholesky factor.
inline constexpr double kGramShift = 1 + 0x1p-38;

/// Whether a column allows a second try, if `topSquares` of its `squares` are
/// in the top square. If most are, its rows may be light or zero below some
/// point, and a nudge would spoil them.
inline Bool allowsSecondTry(Number squares, Number topSquares) {
  return isInRange(squares) & (2 * topSquares < squares);
}

inline Number getNudge(Number squares) { return sqrt(squares) * 0x1p-24; }
/// All stages round a nudged entry of `element` alike.
inline Number addNudge(Number entry, Number nudge, Type element) {
  return (entry.widen() + nudge).to(element);
}

/// In a second try, whether a column passes whose row of R^-1 has this squared
/// norm. The matrix's own condition number is then under 2^27, and errors of
/// 2^-53 in its R and M stay under those of f32.
inline Bool passesSecondTry(Number inverseSquares) {
  return inverseSquares < 0x1p16;
}

} // namespace mlir::kx

#endif // KX_KERNELS_QR_GRAM_LIMITS_H

//===- Reflector.h - LAPACK's larfg on a scaled column ----------*- C++ -*-===//
//
// A panel kernel first scales each column by a power of two, with which QR
// commutes, so that no sum overflows. A column may still shrink as others are
// projected out of it. Then its squares would underflow, and the kernel boosts
// it by another power of two and repeats the step.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_QR_PANEL_REFLECTOR_H
#define KX_KERNELS_QR_PANEL_REFLECTOR_H

#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// A power of two and its inverse, both normal numbers.
struct ColumnScale {
  Number forward, backward;

  /// The scale that brings `largest`, a column's largest magnitude, to
  /// [2^exponent, 2^(exponent+1)), or as near as the type's range allows. Of a
  /// complex number, the larger part counts.
  static ColumnScale of(Number largest, int exponent = 0);
};

/// What to add to the sum of the squares of `x`, so that it is zero only if all
/// of `x` is. It is too small to change a sum that needs no boost.
Number getSquaresFloor(ArrayRef<Number> x);

/// A squared norm from here up has lost nothing that matters to underflow.
double getSafeSquares(Type type);

/// Whether the column with diagonal entry `alpha`, and the sum of `squares`
/// below it, is not yet a column of R.
Bool needsReflector(Number alpha, Number squares);
/// Whether it must be multiplied by `getBoost` first. It holds at most twice.
Bool needsBoost(Number alpha, Number squares);
double getBoost(Type type);

/// The reflector I - tau v v^H, whose conjugate transpose maps a column (alpha,
/// x) to (beta, 0). beta is real.
struct Reflector {
  Number beta, tau;
  /// alpha - beta, so that (head, x) is a multiple of v.
  Number head;
  /// 1 / head: below the diagonal, v = scale * x.
  Number scale;
  /// -conj(tau) scale, which for real numbers is 1 / beta.
  Number weight;

  /// `first` is alpha. Unless `active`, which takes `needsReflector`, it is the
  /// identity: beta is alpha and all else is zero.
  ///
  /// If it `matchesV`, a real tau makes up for the rounding of `scale`. That is
  /// closer to orthogonal, which matters where later columns meet the stored V.
  static Reflector from(Number first, Number squares, Bool active,
                        bool matchesV = false);
  /// The same from the squares of the whole column, with alpha's.
  static Reflector fromTotal(Number first, Number total, Bool active);

  /// v^H c for a column c, from its `pivot` in the diagonal's row and x^H c.
  Number project(Number pivot, Number dot) const {
    return fma(conj(scale), dot, pivot);
  }

  /// Reflecting c adds this multiple of (head, x) to it.
  Number getCoefficient(Number projection) const { return projection * weight; }
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_PANEL_REFLECTOR_H

//===- Secular.h - The roots of a secular equation --------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_SPECTRAL_SECULAR_H
#define KX_LIB_KERNELS_SPECTRAL_SECULAR_H

#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx::loops {

/// A pole lies at `value` + `nudge`, a sum that is never rounded. The nudges
/// rise with the values, and are too small to matter. But they keep all poles
/// apart, so that close ones need no treatment of their own.
struct Pole {
  Number value, nudge;
};

/// A root, as its offset from the nearer pole. Its distance to any pole then
/// has all its digits.
struct Root {
  Pole origin;
  Number offset;
};

/// The equation `constant` + sum of z(k)^2 / (p(k) - x) = 0, in f64, for two or
/// more rising poles p(k) and weights that are not 0. A root lies after each
/// pole. With `isSquared`, p(k) is the square of the pole that is stored.
struct SecularEquation {
  /// It gives only the divisions.
  const Crew &crew;
  Range terms;
  Number constant;
  Vector values, nudges, z;
  bool isSquared;

  Pole getPole(Int k) const { return {values(k), nudges(k)}; }
  /// p - x.
  Number getDistance(const Pole &p, const Root &x) const {
    return subtract(p, x.origin) - x.offset;
  }

  /// The root after pole i. `reach` is about the sum of all z(k)^2 over
  /// the constant, or more.
  /// The sum of the terms is left at about `tolerance` times their magnitudes.
  Root findRoot(const Lanes &lanes, Int i, Number reach,
                double tolerance) const;

  /// Up to a common factor, the |z(i)| for which the `roots` that were found
  /// are exact. With these the vectors z(k) / (p(k) - x) are orthogonal,
  /// however close the roots are (Gu and Eisenstat).
  Number recomputeWeight(const Lanes &lanes, Int i,
                         function_ref<Root(Int)> roots) const;

  Number subtract(const Pole &p, const Pole &q) const;
};

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_SPECTRAL_SECULAR_H

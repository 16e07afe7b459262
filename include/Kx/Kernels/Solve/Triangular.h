//===- Triangular.h - kx.solve_triangular for many sides --------*- C++ -*-===//

#ifndef KX_KERNELS_SOLVE_TRIANGULAR_H
#define KX_KERNELS_SOLVE_TRIANGULAR_H

#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// A X = B. Every form of the op is this one, on transposed views.
struct TriangularSystem {
  Matrix a, b, x;
  /// Whether A is lower triangular, and whether it is a transposed view.
  bool forward, isTransposed;
  bool unitDiagonal;
  /// Whether the system has the conjugates of what `a` holds.
  bool conjugates;

  /// Two factors that divide by a diagonal entry, so that the inverse of a tiny
  /// one does not overflow. None for a unit diagonal.
  Numbers getDivisor(Int row, Bool exists) const;
};

/// Solves for the 32 columns of X from `first` on. A team of several warps has
/// a thread for each row. A has at most `maxOrder` rows.
void solveForSides(const Team &team, const TriangularSystem &system, Int first,
                   int64_t maxOrder);

} // namespace mlir::kx

#endif // KX_KERNELS_SOLVE_TRIANGULAR_H

//===- Triangular.h - kx.solve_triangular in a warp -------------*- C++ -*-===//

#ifndef KX_KERNELS_SOLVE_TRIANGULAR_H
#define KX_KERNELS_SOLVE_TRIANGULAR_H

#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

struct TriangularForm {
  /// As the op's `solvesTranspose`, `solvesForward`, `right` and
  /// `unit_diagonal`.
  bool transposeA, forward, right, unitDiagonal;
};

/// Reserves shared memory for each of a block's `warps`, and returns this
/// one's.
Ptr allocateStaging(Builder &b, Type element, int warps);

/// Solves for 32 sides from `first` on, which are columns or, from the right,
/// rows.
void solveInWarp(TriangularForm form, const Matrix &a, const Matrix &b,
                 const Matrix &x, Int first, Ptr staging);

} // namespace mlir::kx

#endif // KX_KERNELS_SOLVE_TRIANGULAR_H

//===- Rank.h - kx.probe_rank and kx.report_rank ----------------*- C++ -*-===//

#ifndef KX_KERNELS_SOLVE_RANK_H
#define KX_KERNELS_SOLVE_RANK_H

#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// The team writes 32 columns of U and as many
/// rows of G, from `first` on. A random entry of G lies in a range of the width
/// `spread`, an f64.
void probeRank(const Team &team, const Matrix &r, const Matrix &u,
               const Matrix &g, Int first, Number spread);

/// One warp reports on one matrix. `rcond` is an f64.
void reportRank(const Matrix &r, const Matrix &z, const Matrix &x, Ptr info,
                Number rcond);

} // namespace mlir::kx

#endif // KX_KERNELS_SOLVE_RANK_H

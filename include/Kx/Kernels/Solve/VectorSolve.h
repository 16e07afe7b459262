//===- VectorSolve.h - kx.solve_triangular for one side ---------*- C++ -*-===//

#ifndef KX_KERNELS_SOLVE_VECTORSOLVE_H
#define KX_KERNELS_SOLVE_VECTORSOLVE_H

#include "Kx/Kernels/Solve/Triangular.h"

namespace mlir::kx {

/// Each `lanes` lanes of a warp solve for a side of their own. The order is at
/// most `lanes`, a power of two.
void solveInLanes(int lanes, const TriangularSystem &system, Int side,
                  Bool exists);

/// A block solves for one side. It has a thread for each row.
void solveInBlock(const Team &team, const TriangularSystem &system, Int side);

} // namespace mlir::kx

#endif // KX_KERNELS_SOLVE_VECTORSOLVE_H

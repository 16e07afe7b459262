//===- Solves.h - Reference triangular solves and rank tests ----*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTOLOOPS_SOLVES_H
#define KX_LIB_CONVERSION_KXTOLOOPS_SOLVES_H

#include "LoopBuilder.h"

namespace mlir::kx::loops {

/// Solves A X = B, with the lower triangle of `a` if `forward` and otherwise
/// the upper one.
void substitute(LoopBuilder &b, const Matrix &a, const Matrix &rhs,
                const Matrix &x, bool forward, bool unitDiagonal);

void probeRank(LoopBuilder &b, const Matrix &r, const Matrix &u,
               const Matrix &g);

/// Does the work of `kx.report_rank`, and returns its `info` as an index.
Int reportRank(LoopBuilder &b, const Matrix &r, const Matrix &z,
               const Matrix &x, Number rcond);

} // namespace mlir::kx::loops

#endif // KX_LIB_CONVERSION_KXTOLOOPS_SOLVES_H

//===- Fusion.h - Which stages can share a kernel ---------------*- C++ -*-===//

#ifndef KX_DIALECT_FUSION_H
#define KX_DIALECT_FUSION_H

#include "Kx/Dialect/Kx.h"

namespace mlir::kx {

/// Whether `op` is on memrefs, and of a kind that a `kx.kernel` runs.
bool isStage(Operation *op);

/// Whether every array of a public op is a memref with one batch dimension, and
/// has a type that the op computes in.
bool isNormalized(Operation *op);

/// How many of the operands of an op that `ReadsFactors` are H and tau.
inline unsigned countFactorOperands(Operation *op) {
  return isa<ExtractROp>(op) ? 1 : 2;
}

/// The last op before `op` in its block that reads or writes memory, or null.
Operation *getPreviousEffect(Operation *op);

/// The tile of a stage, or null.
inline ResidentAttr getTile(Operation *op) {
  auto stage = dyn_cast<StageOpInterface>(op);
  return stage ? stage.getTile() : ResidentAttr();
}

/// Whether `op` can follow `run`, a panel and the stages that take its H from
/// the registers: V and T alone, or else R, then Q applied, then Q formed.
bool continuesRun(ArrayRef<Operation *> run, Operation *op);

/// Whether `op` is a triangular solve or a part of a rank's test that one warp
/// does for a whole matrix, and the warps of `panel` each hold whole matrices.
/// Such stages may end the panel's kernel.
bool followsInWarp(PanelQrOp panel, Operation *op);

/// Whether a panel's `schedule`, which may be null, says `gram`.
bool triesGram(Attribute schedule);

/// Whether a panel with this `schedule` can also build V and T in `form`.
bool canBuildWy(Attribute schedule, WyForm form);

/// Up to so many sides, a solve takes each by itself, with a thread for each
/// row. One block then holds so large an order.
inline constexpr int kMaxVectorSides = 4;
bool hasFewSides(SolveTriangularOp op);
int getMaxVectorOrder(SolveTriangularOp op);
/// The same for many sides, with a warp for each 32 rows.
int getMaxBlockOrder(SolveTriangularOp op);

} // namespace mlir::kx

#endif // KX_DIALECT_FUSION_H

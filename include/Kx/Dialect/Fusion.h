//===- Fusion.h - Which stages can share a kernel ---------------*- C++ -*-===//

#ifndef KX_DIALECT_FUSION_H
#define KX_DIALECT_FUSION_H

#include "Kx/Dialect/Kx.h"

namespace mlir::kx {

/// Whether `op` is on memrefs, and of a kind that a `kx.kernel` runs.
bool isStage(Operation *op);

/// Whether every array of a public op is a memref with one batch dimension,
/// unit column stride and 32 bits or more.
bool hasStageOperands(Operation *op);

/// An op that reads a factorization has H, and maybe tau, as its first
/// operands.
inline unsigned countFactorOperands(Operation *op) {
  return isa<ExtractROp>(op) ? 1 : 2;
}

/// The last op before `op` in its block that reads or writes memory, or null.
Operation *getPreviousEffect(Operation *op);

/// The tile of a `kx.form_q` or `kx.apply_q` whose one schedule holds the whole
/// of H. Null for any other op.
ResidentAttr getWholeTile(Operation *op);

/// Whether `op` is of a kind that can take H and tau in registers.
inline bool isTileStage(Operation *op) {
  return isa<ApplyQOp, ExtractROp, FormQOp, PanelQrOp>(op);
}

/// Whether `op` can be the stage after `previous` in a kernel that holds the H
/// of `panel` in registers: R, then Q applied, then Q formed.
bool continuesTile(PanelQrOp panel, Operation *previous, Operation *op);

/// Whether `op` is a triangular solve or a part of a rank's test that one warp
/// does for a whole matrix, and the warps of `panel` each hold whole matrices.
/// Such stages may end the panel's kernel.
bool followsInWarp(PanelQrOp panel, Operation *op);

/// Whether a panel's `schedule`, which may be null, says `gram`.
bool triesGram(Attribute schedule);

/// Whether a panel with this `schedule` can also build V and T, in the `split`
/// or the plain form.
bool canBuildWy(Attribute schedule, bool split);

/// The panel whose kernel `op` can join: the one that it reads, with nothing
/// between them that touches memory. Null if there is none.
PanelQrOp getResidentPanel(BuildWyOp op);

} // namespace mlir::kx

#endif // KX_DIALECT_FUSION_H

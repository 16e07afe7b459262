//===- Stage.h - Work that any team can be given ----------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTONVVM_STAGE_H
#define KX_LIB_CONVERSION_KXTONVVM_STAGE_H

#include "KernelLaunch.h"

namespace mlir::kx {

/// For tiles that fit a warp: one for each of a multiprocessor's schedulers.
inline constexpr int kIndependentWarps = 4;

/// A stage whose operands have been passed. It consists of independent tasks.
struct Stage {
  /// On the host's side.
  Int tasks;
  std::function<void(const Team &team, Int task)> emit;
  /// The warps of a block.
  int warps;
  /// Whether each of them is a team, or else all those of up to `blocks`
  /// blocks.
  bool takesWarps = false;
  int blocks = 1;
  /// What a thread needs, or 0 to leave that to ptxas.
  int registers = 0;

  /// The matrix of a task. Null unless a task has only one.
  std::function<Int(Int task)> getMatrix = nullptr;

  // How it runs in a launch of its own. By default each task has a full team.
  std::optional<LaunchGrid> grid = std::nullopt;
  bool isTrimmed = false, joinsLate = false;
};

/// A stage and those after it that take its H from the registers.
SmallVector<Operation *> getRun(Operation *first);

/// Fails, with a message, if the run has no such form.
FailureOr<Stage> prepareStage(ArrayRef<Operation *> run, Operands &operands);
LogicalResult launchAlone(const Stage &stage, KernelLaunch &launch);

/// Reports that `op` has no kernel for a `kx.where`.
LogicalResult refuseSelection(Operation *op);

/// Checks that the `matrices` of `op` are at most `limit` wide.
LogicalResult checkWidth(KernelOp kernel, Operation *op,
                         TypedValue<MemRefType> matrices, int limit);

// What `prepareStage` chooses from.
Stage prepareTile(ArrayRef<Operation *> run, Operands &operands);
FailureOr<Stage> prepare(FactorGramOp op, Operands &operands);
FailureOr<Stage> prepare(MultiplyUpperOp op, Operands &operands);
FailureOr<Stage> prepare(BuildWyOp op, Operands &operands);
FailureOr<Stage> prepare(BuildTOp op, Operands &operands);
Stage prepare(BuildDiagonalOp op, Operands &operands);
FailureOr<Stage> prepare(ApplyWyOp op, Operands &operands);
FailureOr<Stage> prepare(ExpandWyOp op, Operands &operands);
Stage prepare(SolveTriangularOp op, Operands &operands);
Stage prepare(ProbeRankOp op, Operands &operands);
Stage prepare(ReportRankOp op, Operands &operands);
Stage prepare(UnpackVOp op, Operands &operands);
Stage prepare(ExtractROp op, Operands &operands);
Stage prepare(FlipColumnsOp op, Operands &operands);
Stage prepare(ConjugateOp op, Operands &operands);
Stage prepare(ConvertOp op, Operands &operands);
FailureOr<Stage> prepareCopy(Operation *op, Operands &operands);
FailureOr<Stage> prepareFill(Operation *op, Operands &operands);

} // namespace mlir::kx

#endif // KX_LIB_CONVERSION_KXTONVVM_STAGE_H

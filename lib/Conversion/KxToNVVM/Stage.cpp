//===- Stage.cpp - Work that any team can be given ------------------------===//

#include "Stage.h"

#include "Kx/Dialect/Fusion.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

SmallVector<Operation *> getRun(Operation *first) {
  SmallVector<Operation *> run{first};
  for (Operation *op = first->getNextNode(); op; op = op->getNextNode()) {
    if (isStage(op) && continuesRun(run, op))
      run.push_back(op);
    else if (isStage(op) || op->getNumRegions() != 0)
      break;
  }
  return run;
}

static FailureOr<Stage> prepareForAll(ArrayRef<Operation *> run,
                                      Operands &operands) {
  if (getTile(run.front()))
    return prepareTile(run, operands);
  return TypeSwitch<Operation *, FailureOr<Stage>>(run.front())
      .Case<ApplyWyOp, BuildDiagonalOp, BuildTOp, BuildWyOp, ConjugateOp,
            ConvertOp, ExpandWyOp, ExtractROp, FactorGramOp, FlipColumnsOp,
            MultiplyUpperOp, ProbeRankOp, ReportRankOp, SolveTriangularOp,
            UnpackVOp>([&](auto op) { return prepare(op, operands); })
      .Case([&](memref::CopyOp op) { return prepareCopy(op, operands); })
      .Case([&](linalg::FillOp op) { return prepareFill(op, operands); })
      .Case<CondenseOp, CrewOpInterface, FormGramOp, MatmulOp, PanelQrOp,
            ProjectHalvesOp, SplitHalvesOp, SubtractHalvesOp, linalg::LinalgOp>(
          [](Operation *op) {
            return op->emitOpError("needs a kernel of its own");
          })
      .Default([](Operation *op) {
        return op->emitOpError("has no generated kernel of its own; run "
                               "--kx-tile-qr and --kx-expand-stages first");
      });
}

/// Has a block skip the tasks of matrices that are not selected.
static void narrowToSelection(Stage &stage, Operands &operands) {
  Int tasks = operands.pass(stage.tasks).toI32();
  bool repeats = !stage.grid && !stage.takesWarps && !stage.joinsLate;
  if (repeats)
    stage.tasks = limitToCard(stage.tasks, operands.chip);
  stage.emit = [=, whole = stage, selection = operands.passSelection()](
                   const Team &team, Int first) {
    Builder &b = team.getBuilder();
    auto take = [&](Int task) {
      b.when(selection.contains(whole.getMatrix(task)), [&] {
        whole.emit(team, task);
        if (repeats)
          team.sync();
      });
    };
    repeats ? b.forRange(first, tasks, getGridSize(b), take) : take(first);
  };
}

FailureOr<Stage> prepareStage(ArrayRef<Operation *> run, Operands &operands) {
  FailureOr<Stage> stage = prepareForAll(run, operands);
  if (failed(stage) || !operands.isSelective())
    return stage;
  if (!stage->getMatrix)
    return refuseSelection(run.front());
  narrowToSelection(*stage, operands);
  return stage;
}

LogicalResult refuseSelection(Operation *op) {
  return op->emitOpError(
      "is in a kx.where, but its kernel cannot skip matrices");
}

LogicalResult launchAlone(const Stage &stage, KernelLaunch &launch) {
  Builder &host = launch.getHost(), &b = launch.getDevice();
  if (stage.takesWarps) {
    Int tasks = launch.pass(stage.tasks), warp = getWarpIndex(b);
    Int task = getBlockIndex(b).toI64() * stage.warps + warp;
    launch.getArena().divide(stage.warps, warp, [&](SharedArena &share) {
      b.when(task < tasks, [&] { stage.emit(Team::ofWarp(share), task); });
    });
  } else {
    Team team = Team::ofBlock(launch.getArena(), stage.warps, stage.blocks,
                              stage.isTrimmed);
    stage.emit(team, getBlockIndex(b) / team.getBlocks());
  }
  Int blocks = ceilDiv(stage.tasks, stage.takesWarps ? stage.warps : 1);
  return launch.finish(
      {stage.warps,
       stage.registers ? countBlocksThatFit(stage.warps, stage.registers) : 1,
       stage.joinsLate},
      stage.grid.value_or(
          LaunchGrid{blocks, host.index(int64_t{stage.warps} * kWarpSize),
                     host.index(1)}));
}

/// Tiling keeps its views within the limit, so only an argument is checked at
/// run time.
LogicalResult checkWidth(KernelOp kernel, Operation *op,
                         TypedValue<MemRefType> matrices, int limit) {
  int64_t width = matrices.getType().getShape().back();
  std::string claim = llvm::formatv("has a kernel for at most {0} columns, but "
                                    "is given ",
                                    limit);
  if (ShapedType::isStatic(width))
    return width <= limit ? success() : op->emitOpError(claim) << width;
  if (isa<BlockArgument>(matrices) &&
      isa<FunctionOpInterface>(kernel->getParentOp())) {
    Builder host(kernel);
    Int columns = getSize(host, matrices, 2);
    RequireOp::create(host, (columns <= limit).getValue(),
                      (op->getName().getStringRef() + " " + claim + "{}").str(),
                      columns.getValue());
  }
  return success();
}

} // namespace mlir::kx

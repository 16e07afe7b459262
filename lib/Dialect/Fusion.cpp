//===- Fusion.cpp - Which stages can share a kernel -----------------------===//

#include "Kx/Dialect/Fusion.h"

#include "Kx/Dialect/SizeBounds.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

/// A panel's kernel takes the columns of C one register at a time. Beyond so
/// many turns, a kernel that spreads them over the card is faster.
static constexpr int kMaxFusedTurns = 4;

bool isStage(Operation *op) {
  // By name, so that the dialect does not depend on linalg.
  bool isLinalg = op->getName().getDialectNamespace() == "linalg" &&
                  isa<DestinationStyleOpInterface>(op) &&
                  op->getNumRegions() == 1;
  return op->getNumResults() == 0 &&
         (isLinalg || isa<StageOpInterface, memref::CopyOp>(op));
}

bool isNormalized(Operation *op) {
  // A matmul's extras too have rank 3, with sizes of 1 where they are repeated.
  return llvm::all_of(cast<SignatureOpInterface>(op).getArrays(),
                      [](const ArrayOperand &array) {
                        if (array.element == "any")
                          return isa<MemRefType>(array.getType()) &&
                                 array.getType().getRank() == 3;
                        return isa<MemRefType>(array.getType()) &&
                               array.getBatchRank() == 1 &&
                               array.getType().getElementType() ==
                                   getComputeType(array.get());
                      });
}

Operation *getPreviousEffect(Operation *op) {
  Operation *previous = op->getPrevNode();
  while (previous && (isMemoryEffectFree(previous) ||
                      isa<memref::AllocOp, memref::DeallocOp>(previous)))
    previous = previous->getPrevNode();
  return previous;
}

bool continuesRun(ArrayRef<Operation *> run, Operation *op) {
  auto panel = dyn_cast<PanelQrOp>(run.front());
  Operation *previous = run.back();
  ResidentAttr tile = panel ? panel.getTile() : ResidentAttr();
  if (!panel || isa<BuildWyOp>(previous) || op->getOperand(0) != panel.getH())
    return false;
  if (auto build = dyn_cast<BuildWyOp>(op))
    return previous == panel && build.getTau() == panel.getTau() &&
           canBuildWy(panel.getScheduleAttr(), build.getForm());
  if (!tile || tile.getGram() || !op->hasTrait<ReadsFactors>())
    return false;
  if (isa<ExtractROp>(op))
    return previous == panel;
  // Forming Q overwrites the tile.
  if (getTile(op) != tile || op->getOperand(1) != panel.getTau() ||
      isa<FormQOp>(previous))
    return false;
  auto apply = dyn_cast<ApplyQOp>(op);
  int64_t turn = int64_t{tile.getColumnLanes()} * tile.getColumnWarps();
  return !apply ||
         (!isa<ApplyQOp>(previous) && !apply.getRight() &&
          getColumnRange(apply.getC()).isAtMost(kMaxFusedTurns * turn));
}

bool followsInWarp(PanelQrOp panel, Operation *op) {
  constexpr int64_t kLanes = 32;
  auto stage = dyn_cast<StageOpInterface>(op);
  if (panel.getTeam() > Owner::Warp || !stage || stage.getTile() ||
      stage.getTeam() != Owner::Warp)
    return false;
  auto fits = [](SizeRange size) {
    return size.min >= 1 && size.isAtMost(kLanes);
  };
  // The first two operands have the order, and the right-hand sides.
  return llvm::all_of(op->getOperands().take_front(2), [&](Value operand) {
    auto type = cast<MemRefType>(operand.getType());
    return type.getElementType() == panel.getH().getType().getElementType() &&
           fits(getRowRange(operand)) && fits(getColumnRange(operand));
  });
}

bool triesGram(Attribute schedule) {
  if (auto resident = dyn_cast_if_present<ResidentAttr>(schedule))
    return resident.getGram();
  auto streamed = dyn_cast_if_present<StreamedAttr>(schedule);
  return streamed && streamed.getGram();
}

bool canBuildWy(Attribute schedule, WyForm form) {
  if (auto streamed = dyn_cast_if_present<StreamedAttr>(schedule))
    return streamed.getGram() && streamed.getPanels() == 1 &&
           form == WyForm::Plain;
  // One full warp builds T, a row to a lane.
  auto shape = dyn_cast_if_present<ResidentAttr>(schedule);
  if (!shape || shape.getOwner() == Owner::Lanes ||
      shape.getColumnWarps() > 1 || shape.getMaxColumns() > kSplitWidth)
    return false;
  return form == WyForm::Plain ||
         (shape.getColumnLanes() == 8 && shape.getColumnRegisters() == 4);
}

bool hasFewSides(SolveTriangularOp op) {
  return llvm::any_of(ValueRange{op.getB(), op.getX()}, [&](Value sides) {
    return findSizeBound(sides, op.getRight() ? 2 : 1).value_or(INT64_MAX) <=
           kMaxVectorSides;
  });
}

int getMaxVectorOrder(SolveTriangularOp op) {
  return 512 / countWords(op.getA());
}

int getMaxBlockOrder(SolveTriangularOp op) {
  return 256 / countWords(op.getA());
}

} // namespace mlir::kx

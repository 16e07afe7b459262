//===- FuseStages.cpp - Groups stages into kx.kernel regions --------------===//

#include "Kx/Dialect/Fusion.h"
#include "Kx/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXFUSESTAGESPASS
#include "Kx/Transforms/Passes.h.inc"

static bool isStage(Operation *op) {
  return isa<PanelQrOp, BuildWyOp, ApplyWyOp, UnpackVOp, BuildTOp, MatmulOp,
             memref::CopyOp, linalg::FillOp>(op) &&
         op->getNumResults() == 0;
}

static Owner getOwner(Operation *stage) {
  if (auto panel = dyn_cast<PanelQrOp>(stage))
    if (auto tile = dyn_cast_if_present<ResidentAttr>(panel.getScheduleAttr()))
      return tile.getOwner();
  return isa<BuildTOp>(stage) ? Owner::Block : Owner::Grid;
}

/// The kernel takes the place of the last stage, after every operand.
static void group(ArrayRef<Operation *> stages) {
  OpBuilder b(stages.back());
  auto kernel =
      KernelOp::create(b, stages.front()->getLoc(), getOwner(stages.front()));
  Block &body = kernel.getRegion().emplaceBlock();
  for (Operation *stage : stages)
    stage->moveBefore(&body, body.end());
}

namespace {
struct KxFuseStages : impl::KxFuseStagesPassBase<KxFuseStages> {
  void runOnOperation() override {
    SmallVector<SmallVector<Operation *, 2>> groups;
    getOperation().walk([&](Operation *op) {
      if (!isStage(op) || op->getParentOfType<KernelOp>())
        return;
      auto build = dyn_cast<BuildWyOp>(op);
      if (!build || !getResidentPanel(build))
        groups.emplace_back();
      groups.back().push_back(op);
    });
    for (ArrayRef<Operation *> stages : groups)
      group(stages);
  }
};
} // namespace

} // namespace mlir::kx

//===- FuseStages.cpp - Groups stages into kx.kernel regions --------------===//

#include "Kx/Dialect/Fusion.h"
#include "Kx/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXFUSESTAGESPASS
#include "Kx/Transforms/Passes.h.inc"

static Owner getOwner(Operation *stage) {
  if (auto panel = dyn_cast<PanelQrOp>(stage))
    if (auto tile = dyn_cast_if_present<ResidentAttr>(panel.getScheduleAttr()))
      return tile.getOwner();
  if (ResidentAttr tile = getWholeTile(stage))
    return tile.getOwner();
  if (isa<ReportRankOp>(stage))
    return Owner::Warp;
  return isa<BuildTOp>(stage) ? Owner::Block : Owner::Grid;
}

/// The buffers that `memref` may be a view of. A null one stands for any.
static void collectBuffers(Value memref, SmallVectorImpl<Value> &buffers) {
  Operation *op = memref.getDefiningOp();
  if (auto view = dyn_cast_if_present<ViewLikeOpInterface>(op))
    return collectBuffers(view.getViewSource(), buffers);
  if (auto choice = dyn_cast_if_present<arith::SelectOp>(op)) {
    collectBuffers(choice.getTrueValue(), buffers);
    return collectBuffers(choice.getFalseValue(), buffers);
  }
  if (auto layout = dyn_cast_if_present<memref::ExtractStridedMetadataOp>(op))
    return collectBuffers(layout.getSource(), buffers);
  bool isKnown = op ? isa<memref::AllocOp, memref::GetGlobalOp>(op)
                    : isa<func::FuncOp>(memref.getParentBlock()->getParentOp());
  buffers.push_back(isKnown ? memref : Value());
}

/// The stages of a tile pass on H and tau in registers, and have no barrier
/// for any other memory. So `op` must not touch what `stages` write.
static bool isIndependent(ArrayRef<Operation *> stages, Operation *op) {
  SmallVector<Value> written, touched;
  for (Operation *stage : stages)
    for (Value operand : stage->getOperands())
      if (hasEffect<MemoryEffects::Write>(stage, operand))
        collectBuffers(operand, written);
  for (Value operand : op->getOperands().drop_front(countFactorOperands(op)))
    collectBuffers(operand, touched);
  return !llvm::is_contained(written, Value()) &&
         llvm::none_of(touched, [&](Value buffer) {
           return !buffer || llvm::is_contained(written, buffer);
         });
}

/// Whether `op` can run in the kernel of `stages`, as the last of them.
static bool joins(ArrayRef<Operation *> stages, Operation *op) {
  if (auto build = dyn_cast<BuildWyOp>(op))
    return getResidentPanel(build);
  auto panel = dyn_cast<PanelQrOp>(stages.front());
  return panel && getPreviousEffect(op) == stages.back() &&
         continuesTile(panel, stages.back(), op) && isIndependent(stages, op);
}

/// Moves `buffer` into `kernel`, if it is a temporary of that kernel alone.
static void privatize(KernelOp kernel, Value buffer) {
  auto alloc = buffer.getDefiningOp<memref::AllocOp>();
  if (!alloc || !llvm::all_of(buffer.getUsers(), [&](Operation *user) {
        return kernel->isAncestor(user) || isa<memref::DeallocOp>(user);
      }))
    return;
  Block &body = kernel.getRegion().front();
  for (Operation *user : llvm::to_vector(buffer.getUsers()))
    if (isa<memref::DeallocOp>(user))
      user->moveBefore(&body, body.end());
  alloc->moveBefore(&body.front());
}

/// The kernel takes the place of the last stage, after every operand.
static void group(ArrayRef<Operation *> stages) {
  OpBuilder b(stages.back());
  auto kernel =
      KernelOp::create(b, stages.front()->getLoc(), getOwner(stages.front()));
  Block &body = kernel.getRegion().emplaceBlock();
  for (Operation *stage : stages)
    stage->moveBefore(&body, body.end());
  if (stages.size() == 1 || isa<BuildWyOp>(stages.back()))
    return;
  auto panel = cast<PanelQrOp>(stages.front());
  if (panel.getH() != panel.getA())
    privatize(kernel, panel.getH());
  privatize(kernel, panel.getTau());
}

namespace {
struct KxFuseStages : impl::KxFuseStagesPassBase<KxFuseStages> {
  void runOnOperation() override {
    SmallVector<SmallVector<Operation *, 2>> groups;
    getOperation().walk([&](Operation *op) {
      if (!isStage(op) || op->getParentOfType<KernelOp>())
        return;
      if (groups.empty() || !joins(groups.back(), op))
        groups.emplace_back();
      groups.back().push_back(op);
    });
    for (ArrayRef<Operation *> stages : groups)
      group(stages);
  }
};
} // namespace

} // namespace mlir::kx

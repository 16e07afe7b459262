//===- TileQr.cpp - QR and Q as choices among their schedules--------------===//

#include "Dialect/EachOp.h"
#include "Kx/Transforms/Passes.h"
#include "QrStages.h"
#include "Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXTILEQRPASS
#include "Kx/Transforms/Passes.h.inc"

static QrSizes measure(Builder &b, Operation *op) {
  Value first = op->getOperand(0);
  QrSizes sizes{getSize(b, first, 0), getSize(b, first, 1),
                getSize(b, first, 2)};
  if (auto form = dyn_cast<FormQOp>(op))
    sizes.n = getSize(b, form.getQ(), 2);
  else if (isa<ApplyQOp>(op))
    sizes.n = min(sizes.m, sizes.n);
  return sizes;
}

static Bool applies(QrScheduleAttr schedule, const QrSizes &sizes) {
  Bool fits = sizes.m.getBuilder().boolean(true);
  if (std::optional<int64_t> rows = schedule.getMaxRows())
    fits = fits & (sizes.m <= *rows);
  if (std::optional<int64_t> columns = schedule.getMaxColumns())
    fits = fits & (sizes.n <= *columns);
  if (schedule.triesWhole())
    fits = fits & (sizes.n <= sizes.m);
  if (schedule.getMaxBatch())
    fits = fits & (sizes.batch <= schedule.getMaxBatch());
  return fits;
}

/// Emits a chain of branches. The last schedule needs none.
template <typename OpTy>
static void emitChoice(OpTy op, ArrayRef<Attribute> schedules,
                       const QrSizes &sizes) {
  auto schedule = cast<QrScheduleAttr>(schedules.front());
  if (schedules.size() == 1)
    return emitStages(op, schedule, sizes);
  sizes.m.getBuilder().when(
      applies(schedule, sizes), [&] { emitStages(op, schedule, sizes); },
      [&] { emitChoice(op, schedules.drop_front(), sizes); });
}

template <typename OpTy>
static LogicalResult tile(OpTy op) {
  if (op->template getParentOfType<KernelOp>())
    return success();
  if (failed(checkNormalized(op)))
    return failure();
  if (auto apply = dyn_cast<ApplyQOp>(*op); apply && apply.getRight())
    return op.emitOpError("is from the right; run --kx-decompose first");
  ArrayAttr schedules = op.getSchedulesAttr();
  if (!schedules || schedules.empty())
    return op.emitOpError("has no schedules; run --kx-plan first");

  Builder b(op);
  QrSizes sizes = measure(b, op);
  Bool any = b.boolean(false);
  for (auto schedule : schedules.getAsRange<QrScheduleAttr>())
    any = any | applies(schedule, sizes);
  if (any.isNever())
    return op.emitOpError("has no schedule that takes ")
           << op->getOperandTypes().front();
  if (!any.isAlways())
    RequireOp::create(
        b, any.getValue(),
        (OpTy::getOperationName() + " has no schedule that takes {} x {} x {}")
            .str(),
        ValueRange{sizes.batch.getValue(), sizes.m.getValue(),
                   sizes.n.getValue()});

  emitChoice(op, schedules.getValue(), sizes);
  op.erase();
  return success();
}

namespace {
struct KxTileQr : impl::KxTileQrPassBase<KxTileQr> {
  void runOnOperation() override {
    auto tileTyped = [](auto op)
      requires requires(QrSizes sizes) { emitStages(op, {}, sizes); }
    { return tile(op); };
    WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      return visitOp<LogicalResult>(op, tileTyped).value_or(success());
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::kx

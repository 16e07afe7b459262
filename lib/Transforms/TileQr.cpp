//===- TileQr.cpp - kx.qr as a choice among tiled schedules ---------------===//

#include "Kx/Transforms/Passes.h"
#include "QrTiling.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXTILEQRPASS
#include "Kx/Transforms/Passes.h.inc"

static Bool applies(QrScheduleAttr schedule, const QrOperands &qr) {
  Bool fits = qr.m.getBuilder().boolean(true);
  if (std::optional<int64_t> rows = schedule.getMaxRows())
    fits = fits & (qr.m <= *rows);
  if (std::optional<int64_t> columns = schedule.getMaxColumns())
    fits = fits & (qr.n <= *columns);
  if (schedule.getMaxBatch())
    fits = fits & (qr.batch <= schedule.getMaxBatch());
  return fits;
}

/// Emits a chain of branches. The last schedule needs none.
static void emitChoice(ArrayRef<Attribute> schedules, const QrOperands &qr) {
  auto schedule = cast<QrScheduleAttr>(schedules.front());
  if (schedules.size() == 1)
    return emitQrStages(qr, schedule);
  qr.m.getBuilder().when(
      applies(schedule, qr), [&] { emitQrStages(qr, schedule); },
      [&] { emitChoice(schedules.drop_front(), qr); });
}

static bool isStageOperand(Value value, int64_t rank) {
  auto type = dyn_cast<MemRefType>(value.getType());
  return type && type.getRank() == rank && type.isLastDimUnitStride();
}

static LogicalResult tile(QrOp op) {
  if (!isStageOperand(op.getA(), 3) || !isStageOperand(op.getH(), 3) ||
      !isStageOperand(op.getTau(), 2))
    return op.emitOpError("needs memrefs with one batch dimension and unit "
                          "column stride; run --kx-bufferize and "
                          "--kx-normalize-operands first");
  ArrayAttr schedules = op.getSchedulesAttr();
  if (!schedules || schedules.empty())
    return op.emitOpError("has no schedules; run --kx-plan first");

  Builder b(op.getLoc(), op->getBlock(), op->getIterator());
  Value a = op.getA();
  QrOperands qr{a,
                op.getH(),
                op.getTau(),
                getSize(b, a, 0),
                getSize(b, a, 1),
                getSize(b, a, 2)};
  Bool any = b.boolean(false);
  for (auto schedule : schedules.getAsRange<QrScheduleAttr>())
    any = any | applies(schedule, qr);
  if (matchPattern(any.getValue(), m_Zero()))
    return op.emitOpError("has no schedule that takes ") << a.getType();
  if (!matchPattern(any.getValue(), m_One()))
    RequireOp::create(
        b, any.getValue(), "kx.qr has no schedule that takes {} x {} x {}",
        ValueRange{qr.batch.getValue(), qr.m.getValue(), qr.n.getValue()});

  emitChoice(schedules.getValue(), qr);
  op.erase();
  return success();
}

namespace {
struct KxTileQr : impl::KxTileQrPassBase<KxTileQr> {
  void runOnOperation() override {
    if (getOperation()
            .walk([](QrOp op) -> WalkResult { return tile(op); })
            .wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::kx

//===- TileQr.cpp - QR and Q as choices among their schedules--------------===//

#include "BlockedQr.h"
#include "Dialect/EachOp.h"
#include "Kx/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXTILEQRPASS
#include "Kx/Transforms/Passes.h.inc"

namespace {
/// The sizes that choose among an op's schedules.
struct Sizes {
  Int batch, m, n;
};
} // namespace

static Sizes measure(Builder &b, Operation *op) {
  Value first = op->getOperand(0);
  Sizes sizes{getSize(b, first, 0), getSize(b, first, 1), getSize(b, first, 2)};
  if (auto form = dyn_cast<FormQOp>(op))
    sizes.n = getSize(b, form.getQ(), 2);
  else if (isa<ApplyQOp>(op))
    sizes.n = min(sizes.m, sizes.n);
  return sizes;
}

static ArrayAttr listAlone(QrScheduleAttr schedule) {
  return ArrayAttr::get(schedule.getContext(), {schedule});
}

static void emitStages(QrOp op, QrScheduleAttr schedule, const Sizes &sizes) {
  emitQrStages({op.getA(), op.getH(), op.getTau(), sizes.batch, sizes.m,
                sizes.n, op.getPrecisionAttr()},
               schedule);
}

static void emitStages(FormQOp op, QrScheduleAttr schedule,
                       const Sizes &sizes) {
  if (!schedule.getPanel())
    return cast<FormQOp>(sizes.m.getBuilder().clone(*op))
        .setSchedulesAttr(listAlone(schedule));
  BlockReflectors reflectors(op.getH(), op.getTau(), schedule, sizes.n);
  reflectors.build(sizes.m.constant(0));
  reflectors.form(op.getQ(), op.getPositive());
}

static void emitStages(ApplyQOp op, QrScheduleAttr schedule,
                       const Sizes &sizes) {
  Builder &b = sizes.m.getBuilder();
  if (!schedule.getPanel())
    return cast<ApplyQOp>(b.clone(*op)).setSchedulesAttr(listAlone(schedule));
  BlockReflectors reflectors(op.getH(), op.getTau(), schedule,
                             getSize(b, op.getC(), 2));
  reflectors.build(b.index(0));
  reflectors.apply(op.getC(), op.getD(), op.getTranspose());
}

namespace {
/// Where H is factored.
struct Room {
  Value h;
  /// The temporary that some calls need, or null.
  Value own;
  Bool isInR;
};
} // namespace

/// An output of H's shape can hold it until the kept V and T stand in for it,
/// or under a wide schedule until Q has been used.
/// The signs of `positive` are read from H to the end.
static Room findRoomForH(FusedQrOp op, QrScheduleAttr schedule,
                         const Sizes &sizes) {
  auto [batch, m, n] = sizes;
  Builder &b = m.getBuilder();
  Bool never = b.boolean(false);
  if (op.getH())
    return {op.getH(), Value(), never};
  bool shares = schedule.getPanel() && !op.getPositive();
  bool sharesR = shares || (schedule.isWideTile() && !op.getPositive());
  Value r = sharesR ? op.getR() : Value(), q = shares ? op.getQ() : Value();
  Room room{q, Value(), r ? m <= n : never};
  Bool isInQ = q ? m >= n : never;
  Bool isOwn = r && q ? never : !(room.isInR | isInQ);
  if (!isOwn.isNever()) {
    room.own =
        allocate({select(isOwn, batch, 0), m, n}, getComputeType(op.getA()));
    room.h = selectSource(isInQ, q, room.own);
  }
  room.h = selectSource(room.isInR, r, room.h);
  return room;
}

static void emitStages(FusedQrOp op, QrScheduleAttr schedule,
                       const Sizes &sizes) {
  auto [batch, m, n] = sizes;
  Builder &b = m.getBuilder();
  Room room = findRoomForH(op, schedule, sizes);
  Value h = room.h, tau = op.getTau(), q = op.getQ(), d = op.getD(), ownTau;
  if (!tau)
    tau = ownTau = allocate({batch, min(m, n)}, getComputeType(op.getA()));

  std::optional<BlockReflectors> kept;
  if (schedule.getPanel() && (q || d))
    kept.emplace(h, tau, schedule, d ? max(n, getSize(b, d, 2)) : n,
                 op.getPrecisionAttr());
  emitQrStages({op.getA(), h, tau, batch, m, n, op.getPrecisionAttr()},
               schedule, kept ? &*kept : nullptr);
  auto extractFrom = [&](Value source) {
    ExtractROp::create(b, TypeRange(), source, op.getR(), /*complete=*/false,
                       op.getPositive());
  };
  auto extractR = [&] {
    b.when(
        room.isInR, [&] { extractFrom(op.getR()); }, [&] { extractFrom(h); });
  };
  if (op.getR() && !schedule.isWideTile())
    extractR();
  if (d && kept)
    kept->apply(op.getC(), d, op.getTranspose());
  else if (d)
    ApplyQOp::create(b, TypeRange(), h, tau, op.getC(), d, /*right=*/false,
                     op.getTranspose(), listAlone(schedule));
  if (q && kept)
    kept->form(q, op.getPositive());
  else if (q)
    FormQOp::create(b, TypeRange(), h, tau, q, /*complete=*/false,
                    op.getPositive(), listAlone(schedule));
  if (op.getR() && schedule.isWideTile())
    extractR();
  deallocate(b, {room.own, ownTau});
}

static Bool applies(QrScheduleAttr schedule, const Sizes &sizes) {
  Bool fits = sizes.m.getBuilder().boolean(true);
  if (std::optional<int64_t> rows = schedule.getMaxRows())
    fits = fits & (sizes.m <= *rows);
  if (std::optional<int64_t> columns = schedule.getMaxColumns())
    fits = fits & (sizes.n <= *columns);
  if (schedule.getMaxBatch())
    fits = fits & (sizes.batch <= schedule.getMaxBatch());
  return fits;
}

/// Emits a chain of branches. The last schedule needs none.
template <typename OpTy>
static void emitChoice(OpTy op, ArrayRef<Attribute> schedules,
                       const Sizes &sizes) {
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
  Sizes sizes = measure(b, op);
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
      requires requires(Sizes sizes) { emitStages(op, {}, sizes); }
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

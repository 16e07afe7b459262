//===- TileQr.cpp - kx.qr as loops over stages ----------------------------===//
//
// The blocking is right-looking at both levels. The stages of the first panel
// and the first block read A and write H, and between them touch every element,
// so A is never copied.
//
//===----------------------------------------------------------------------===//

#include "Kx/Dialect/Fusion.h"
#include "Kx/Transforms/Passes.h"
#include "Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXTILEQRPASS
#include "Kx/Transforms/Passes.h.inc"

namespace {

/// The operands of a kx.qr, and their sizes.
struct Operands {
  Value a, h, tau;
  Int batch, m, n;
};

struct WyFactors {
  Value v, t;
};

/// Emits the stages of one schedule.
class Tiling {
public:
  Tiling(const Operands &operands, QrScheduleAttr schedule)
      : b(operands.m.getBuilder()), qr(operands), schedule(schedule),
        isSplit(schedule.getUpdate()) {}

  void emit();

private:
  Int getBlockedColumns(Int reflectors) const;
  void allocateTemporaries(Int blockedColumns);
  void factorBlock(Span block);
  void factorPanel(Span panel, Span block);
  void factorTail(Int start);

  Value getTrailing(Value matrix, Int top, Span columns) const {
    return getWindow(matrix, {Span::between(top, qr.m), columns});
  }
  Value getSource(Int top, Span columns);
  WyFactors getFactors(Span reflectors, Span block) const;
  void buildWy(Span reflectors, WyFactors factors);
  void applyWy(Span reflectors, WyFactors factors, Span columns);

  Builder &b;
  const Operands &qr;
  QrScheduleAttr schedule;
  bool isSplit;
  Value v, t, work;
};

} // namespace

static Int roundUp(Int value, int64_t multiple) {
  return ceilDiv(value, multiple) * multiple;
}

/// The columns before the first panel boundary from which the rest fits the
/// tail.
Int Tiling::getBlockedColumns(Int reflectors) const {
  ResidentAttr tail = schedule.getTail();
  if (!tail)
    return reflectors;
  Int excess =
      max(max(qr.m - tail.getMaxRows(), qr.n - tail.getMaxColumns()), 0);
  return min(roundUp(excess, schedule.getInner()), reflectors);
}

void Tiling::allocateTemporaries(Int blockedColumns) {
  auto allocate = [&](Int rows, Int columns, Type element) -> Value {
    SmallVector<Value> sizes{qr.batch.getValue(), rows.getValue(),
                             columns.getValue()};
    return memref::AllocOp::create(b, getAsOpFoldResult(sizes), element);
  };
  Int width = min(blockedColumns, schedule.getOuter());
  if (isSplit) {
    width = roundUp(width, kSplitWidth);
    v = allocate(qr.m, 2 * width, b.getF16Type());
    t = allocate(width, b.index(int64_t{2} * kSplitWidth), b.getF16Type());
    return;
  }
  // Rows of whole 16-byte words let the matmuls use their widest loads.
  Type element = cast<MemRefType>(qr.a.getType()).getElementType();
  v = allocate(qr.m, roundUp(width, 4), element);
  t = allocate(width, roundUp(width, 4), element);
  work = allocate(2 * width, roundUp(qr.n, 4), element);
}

/// Where the trailing matrix is before the reflectors from `top` on act on it.
Value Tiling::getSource(Int top, Span columns) {
  Bool isFirst = top == 0;
  if (qr.a == qr.h || matchPattern(isFirst.getValue(), m_Zero()))
    return getTrailing(qr.h, top, columns);
  Value a = getTrailing(qr.a, top, columns);
  if (matchPattern(isFirst.getValue(), m_One()))
    return a;

  constexpr int64_t kAny = ShapedType::kDynamic;
  auto type = MemRefType::get(
      {kAny, kAny, kAny}, cast<MemRefType>(a.getType()).getElementType(),
      StridedLayoutAttr::get(b.getContext(), kAny, {kAny, kAny, 1}));
  a = b.emit<memref::CastOp>(type, a);
  Value h = b.emit<memref::CastOp>(type, getTrailing(qr.h, top, columns));
  return arith::SelectOp::create(b, isFirst.getValue(), a, h);
}

/// A block's split factors are those of its panels, side by side. Its plain
/// factors are built anew, so each panel overwrites the last one's.
WyFactors Tiling::getFactors(Span reflectors, Span block) const {
  Int rows = qr.m - reflectors.offset;
  if (!isSplit) {
    Span width = Span::first(reflectors.size);
    return {getWindow(v, {Span::first(rows), width}),
            getWindow(t, {width, width})};
  }
  Int offset = reflectors.offset - block.offset;
  Int width = roundUp(reflectors.size, kSplitWidth);
  return {getWindow(v, {{offset, rows}, {2 * offset, 2 * width}}),
          getWindow(t, {{offset, width}, Span::first(getSize(b, t, 2))})};
}

void Tiling::buildWy(Span reflectors, WyFactors factors) {
  Value panel = getTrailing(qr.h, reflectors.offset, reflectors);
  Value tau = getWindow(qr.tau, reflectors);
  BuildWyOp::create(b, panel, tau, factors.v, factors.t);
}

void Tiling::applyWy(Span reflectors, WyFactors factors, Span columns) {
  Value c = getSource(reflectors.offset, columns);
  Value d = getTrailing(qr.h, reflectors.offset, columns);
  Value products = isSplit ? Value()
                           : getWindow(work, {Span::first(2 * reflectors.size),
                                              Span::first(columns.size)});
  ApplyWyOp::create(b, factors.v, factors.t, c, d, products,
                    schedule.getUpdate());
}

void Tiling::factorPanel(Span panel, Span block) {
  Value a = getSource(panel.offset, panel);
  Value h = getTrailing(qr.h, panel.offset, panel);
  Value tau = getWindow(qr.tau, panel);
  WyFactors factors = getFactors(panel, block);
  PanelQrOp::create(b, a, h, tau, schedule.getPanel());

  // A panel's own kernel builds V and T almost for free.
  bool isFused = canBuildWy(schedule.getPanel(), isSplit);
  if (isFused)
    BuildWyOp::create(b, h, tau, factors.v, factors.t);
  if (schedule.getOuter() == schedule.getInner())
    return;
  Span rest =
      Span::between(panel.offset + panel.size, block.offset + block.size);
  b.when(rest.size > 0, [&] {
    if (!isFused)
      buildWy(panel, factors);
    applyWy(panel, factors, rest);
  });
}

void Tiling::factorBlock(Span block) {
  int inner = schedule.getInner();
  Int end = block.offset + block.size;
  bool hasOnePanel = schedule.getOuter() == inner;
  if (hasOnePanel)
    factorPanel(block, block);
  else
    b.forRange(block.offset, end, b.index(inner), [&](Int start) {
      factorPanel({start, min(end - start, inner)}, block);
    });

  b.when(end < qr.n, [&] {
    WyFactors factors = getFactors(block, block);
    if (!canBuildWy(schedule.getPanel(), isSplit))
      buildWy(block, factors);
    else if (!isSplit && !hasOnePanel)
      b.when(block.size > inner, [&] { buildWy(block, factors); });
    applyWy(block, factors, Span::between(end, qr.n));
  });
}

void Tiling::factorTail(Int start) {
  Span columns = Span::between(start, qr.n);
  Value a = getSource(start, columns);
  Value h = getTrailing(qr.h, start, columns);
  Value tau = getWindow(qr.tau, Span::between(start, min(qr.m, qr.n)));
  PanelQrOp::create(b, a, h, tau, schedule.getTail());
}

void Tiling::emit() {
  if (!schedule.getPanel()) {
    PanelQrOp::create(b, qr.a, qr.h, qr.tau, schedule.getTail());
    return;
  }
  Int reflectors = min(qr.m, qr.n);
  Int end = getBlockedColumns(reflectors);
  if (!matchPattern(end.getValue(), m_Zero())) {
    allocateTemporaries(end);
    int outer = schedule.getOuter();
    b.forRange(b.index(0), end, b.index(outer), [&](Int start) {
      factorBlock({start, min(end - start, outer)});
    });
    for (Value temporary : {v, t, work})
      if (temporary)
        memref::DeallocOp::create(b, temporary);
  }
  if (schedule.getTail())
    b.when(end < reflectors, [&] { factorTail(end); });
}

static Bool applies(QrScheduleAttr schedule, const Operands &qr) {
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
static void emitChoice(ArrayRef<Attribute> schedules, const Operands &qr) {
  auto schedule = cast<QrScheduleAttr>(schedules.front());
  if (schedules.size() == 1)
    return Tiling(qr, schedule).emit();
  qr.m.getBuilder().when(
      applies(schedule, qr), [&] { Tiling(qr, schedule).emit(); },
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
  Operands qr{a,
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

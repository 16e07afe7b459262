//===- QrTiling.cpp - The stages of one QR schedule -----------------------===//
//
// Blocks are right-looking. The stages that apply the first panel read A and
// write H, and with that panel touch every element, so A is never copied.
//
//===----------------------------------------------------------------------===//

#include "QrTiling.h"

#include "Kx/Dialect/Fusion.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

namespace mlir::kx {

/// The most columns that `narrow_update` takes.
static constexpr int kNarrowColumns = 64;

namespace {

struct WyFactors {
  Value v, t;
};

class Tiling {
public:
  Tiling(const QrOperands &operands, QrScheduleAttr schedule)
      : b(operands.m.getBuilder()), qr(operands), schedule(schedule),
        isSplit(schedule.getUpdate()),
        looksAhead(schedule.getOverlap() == Concurrency::LookAhead) {}

  void emit();

private:
  Int getBlockedColumns(Int reflectors) const;
  /// The columns whose split factors exist at one time.
  int64_t getKeptColumns() const {
    return int64_t{looksAhead ? 2 : 1} * schedule.getOuter();
  }
  void allocateTemporaries(Int blockedColumns);
  Tiling forMatrices(Span matrices) const;
  void overlap(function_ref<void()> urgent, function_ref<void()> other);

  void factorAll(Int end);
  void factorBlock(Span block);
  void factorPanel(Span panel, Span block);
  void updateWithinBlock(Span panel, Span block);
  void updateBeyondBlock(Span block, Span columns);
  void factorTail(Int start);

  Value getTrailing(Value matrix, Int top, Span columns) const {
    return getWindow(matrix, {Span::between(top, qr.m), columns});
  }
  Value getSource(Int top, Span columns);
  WyFactors getFactors(Span reflectors) const;
  void buildWy(Span reflectors);
  void applyWy(Span reflectors, Span columns, FusedUpdateAttr kernel);

  Builder &b;
  QrOperands qr;
  QrScheduleAttr schedule;
  bool isSplit, looksAhead;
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
  Int width = min(blockedColumns, getKeptColumns());
  if (isSplit) {
    Int panels = ceilDiv(width, kSplitWidth);
    v = allocate(panels, getSplitLength(qr.m), b.getF16Type());
    t = allocate(panels, b.index(kSplitTile), b.getF16Type());
    return;
  }
  // Rows of whole 16-byte words let the matmuls use their widest loads.
  Type element = cast<MemRefType>(qr.a.getType()).getElementType();
  v = allocate(qr.m, roundUp(width, 4), element);
  t = allocate(width, roundUp(width, 4), element);
  work = allocate(2 * width, roundUp(qr.n, 4), element);
}

Tiling Tiling::forMatrices(Span matrices) const {
  Tiling part = *this;
  part.qr.batch = matrices.size;
  for (Value *memref : {&part.qr.h, &part.qr.tau, &part.v, &part.t})
    *memref = getSubBatch(*memref, matrices);
  part.qr.a = qr.a == qr.h ? part.qr.h : getSubBatch(qr.a, matrices);
  return part;
}

void Tiling::overlap(function_ref<void()> urgent, function_ref<void()> other) {
  auto op = OverlapOp::create(b);
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&op.getUrgent());
  urgent();
  b.createBlock(&op.getOther());
  other();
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

/// Split factors are kept for each panel. A block's plain factors are built
/// anew, so each panel overwrites the last one's.
WyFactors Tiling::getFactors(Span reflectors) const {
  if (!isSplit) {
    Span width = Span::first(reflectors.size);
    return {getWindow(v, {Span::first(qr.m - reflectors.offset), width}),
            getWindow(t, {width, width})};
  }
  Span panels{reflectors.offset % getKeptColumns() / kSplitWidth,
              ceilDiv(reflectors.size, kSplitWidth)};
  return {getWindow(v, {panels, Span::first(getSize(b, v, 2))}),
          getWindow(t, {panels, Span::first(getSize(b, t, 2))})};
}

void Tiling::buildWy(Span reflectors) {
  WyFactors factors = getFactors(reflectors);
  Value panel = getTrailing(qr.h, reflectors.offset, reflectors);
  Value tau = getWindow(qr.tau, reflectors);
  BuildWyOp::create(b, panel, tau, factors.v, factors.t);
}

void Tiling::applyWy(Span reflectors, Span columns, FusedUpdateAttr kernel) {
  WyFactors factors = getFactors(reflectors);
  Value c = getSource(reflectors.offset, columns);
  Value d = getTrailing(qr.h, reflectors.offset, columns);
  Value products = isSplit ? Value()
                           : getWindow(work, {Span::first(2 * reflectors.size),
                                              Span::first(columns.size)});
  ApplyWyOp::create(b, factors.v, factors.t, c, d, products, kernel);
}

void Tiling::factorPanel(Span panel, Span block) {
  Value a = getSource(panel.offset, panel);
  Value h = getTrailing(qr.h, panel.offset, panel);
  Value tau = getWindow(qr.tau, panel);
  WyFactors factors = getFactors(panel);
  PanelQrOp::create(b, a, h, tau, schedule.getPanel());

  // A panel's own kernel builds V and T almost for free.
  if (canBuildWy(schedule.getPanel(), isSplit))
    BuildWyOp::create(b, h, tau, factors.v, factors.t);
  if (schedule.getOuter() != schedule.getInner())
    b.when(panel.getEnd() < block.getEnd(),
           [&] { updateWithinBlock(panel, block); });
}

void Tiling::updateWithinBlock(Span panel, Span block) {
  Int done = panel.getEnd();
  if (!isSplit) {
    if (!canBuildWy(schedule.getPanel(), isSplit))
      buildWy(panel);
    return applyWy(panel, Span::between(done, block.getEnd()), {});
  }
  // The recursive order: the last 1, 2, 4 ... panels update as many next ones.
  Int width = (done - block.offset) & (block.offset - done);
  Span reflectors{done - width, width};
  Span columns{done, min(width, block.getEnd() - done)};
  FusedUpdateAttr narrow = schedule.getNarrowUpdate();
  b.when(
      narrow ? columns.size <= kNarrowColumns : b.boolean(false),
      [&] { applyWy(reflectors, columns, narrow); },
      [&] { applyWy(reflectors, columns, schedule.getUpdate()); });
}

void Tiling::factorBlock(Span block) {
  int inner = schedule.getInner();
  if (schedule.getOuter() == inner)
    return factorPanel(block, block);
  Int end = block.getEnd();
  b.forRange(block.offset, end, b.index(inner), [&](Int start) {
    factorPanel({start, min(end - start, inner)}, block);
  });
}

void Tiling::updateBeyondBlock(Span block, Span columns) {
  b.when(columns.size > 0, [&] {
    if (!canBuildWy(schedule.getPanel(), isSplit))
      buildWy(block);
    else if (!isSplit && schedule.getOuter() != schedule.getInner())
      b.when(block.size > schedule.getInner(), [&] { buildWy(block); });
    applyWy(block, columns, schedule.getUpdate());
  });
}

void Tiling::factorTail(Int start) {
  Span columns = Span::between(start, qr.n);
  Value a = getSource(start, columns);
  Value h = getTrailing(qr.h, start, columns);
  Value tau = getWindow(qr.tau, Span::between(start, min(qr.m, qr.n)));
  PanelQrOp::create(b, a, h, tau, schedule.getTail());
}

/// The first `end` columns in blocks, and the rest as the tail.
void Tiling::factorAll(Int end) {
  int outer = schedule.getOuter();
  auto getBlock = [&](Int start) {
    return Span{start, min(end - start, outer)};
  };
  if (looksAhead)
    b.when(end > 0, [&] { factorBlock(getBlock(b.index(0))); });
  b.forRange(b.index(0), end, b.index(outer), [&](Int start) {
    Span block = getBlock(start);
    auto updateRest = [&](Int first) {
      updateBeyondBlock(block, Span::between(first, qr.n));
    };
    if (!looksAhead) {
      factorBlock(block);
      return updateRest(block.getEnd());
    }
    Span next = getBlock(block.getEnd());
    auto advance = [&] {
      updateBeyondBlock(block, next);
      factorBlock(next);
    };
    b.when(
        next.size > 0,
        [&] { overlap(advance, [&] { updateRest(next.getEnd()); }); },
        [&] { updateRest(block.getEnd()); });
  });
  if (schedule.getTail())
    b.when(end < min(qr.m, qr.n), [&] { factorTail(end); });
}

void Tiling::emit() {
  Int end =
      schedule.getPanel() ? getBlockedColumns(min(qr.m, qr.n)) : b.index(0);
  if (matchPattern(end.getValue(), m_Zero())) {
    if (schedule.getTail())
      PanelQrOp::create(b, qr.a, qr.h, qr.tau, schedule.getTail());
    return;
  }
  allocateTemporaries(end);
  if (schedule.getOverlap() == Concurrency::Halves) {
    Int half = qr.batch / 2;
    overlap([&] { forMatrices(Span::first(half)).factorAll(end); },
            [&] { forMatrices(Span::between(half, qr.batch)).factorAll(end); });
  } else {
    factorAll(end);
  }
  for (Value temporary : {v, t, work})
    if (temporary)
      memref::DeallocOp::create(b, temporary);
}

void emitQrStages(const QrOperands &operands, QrScheduleAttr schedule) {
  Tiling(operands, schedule).emit();
}

} // namespace mlir::kx

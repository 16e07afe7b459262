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
        isSplit(schedule.getUpdate()) {}

  void emit();

private:
  Int getBlockedColumns(Int reflectors) const;
  Int getLead() const;
  Span getBlock(Int index) const;
  void allocateTemporaries();
  void overlap(function_ref<void()> urgent, function_ref<void()> other);

  void factorBlocks();
  void factorBlock(Span block);
  void factorPanel(Span panel, Span block);
  void updateWithinBlock(Span panel, Span block);
  void updateBeyondBlock(Span block, Span columns);
  void factorTail();

  Value getTrailing(Value matrix, Int top, Span columns) const {
    return getWindow(matrix, {Span::between(top, qr.m), columns});
  }
  Value getSource(Int top, Span columns);
  WyFactors getFactors(Span reflectors) const;
  void buildWy(Span reflectors);
  void applyWy(Span reflectors, Span columns, FusedUpdateAttr kernel);

  Builder &b;
  const QrOperands &qr;
  QrScheduleAttr schedule;
  bool isSplit;
  /// The columns before the tail, and those that the first block lacks.
  Int end, lead;
  Value v, t, work;
};

} // namespace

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

/// A cluster pays for its last block however few rows that has. So the first
/// block of columns is cut short where that lets the others start with full
/// ones.
Int Tiling::getLead() const {
  if (!isSplit || schedule.getUpdate().getBlocks() == 1)
    return b.index(0);
  return roundUp(qr.m, schedule.getOuter()) - roundUp(qr.m, kSplitWidth);
}

Span Tiling::getBlock(Int index) const {
  Int start = index * schedule.getOuter() - lead;
  return Span::between(max(start, 0), min(start + schedule.getOuter(), end));
}

void Tiling::allocateTemporaries() {
  auto allocate = [&](Int rows, Int columns, Type element) -> Value {
    SmallVector<Value> sizes{qr.batch.getValue(), rows.getValue(),
                             columns.getValue()};
    return memref::AllocOp::create(b, getAsOpFoldResult(sizes), element);
  };
  Int width = min(end, schedule.getOuter());
  if (isSplit) {
    Int panels =
        ceilDiv(width, kSplitWidth) * (schedule.getLookAhead() ? 2 : 1);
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

  SmallVector<int64_t> anyShape(3, ShapedType::kDynamic);
  a = eraseLayout(b, a, anyShape);
  Value h = eraseLayout(b, getTrailing(qr.h, top, columns), anyShape);
  return arith::SelectOp::create(b, isFirst.getValue(), a, h);
}

/// Split factors are kept for each panel of a block, or with look-ahead of two.
/// A block's plain factors are built
/// anew, so each panel overwrites the last one's.
WyFactors Tiling::getFactors(Span reflectors) const {
  if (!isSplit) {
    Span width = Span::first(reflectors.size);
    return {getWindow(v, {Span::first(qr.m - reflectors.offset), width}),
            getWindow(t, {width, width})};
  }
  Int index = (reflectors.offset + lead) / schedule.getOuter();
  Int first = (reflectors.offset - getBlock(index).offset) / kSplitWidth;
  if (schedule.getLookAhead())
    first = first + index % 2 * (getSize(b, v, 1) / 2);
  Span panels{first, ceilDiv(reflectors.size, kSplitWidth)};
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
  b.forRange(block.offset, block.getEnd(), b.index(inner), [&](Int start) {
    factorPanel({start, min(block.getEnd() - start, inner)}, block);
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

void Tiling::factorTail() {
  Span columns = Span::between(end, qr.n);
  Value a = getSource(end, columns);
  Value h = getTrailing(qr.h, end, columns);
  Value tau = getWindow(qr.tau, Span::between(end, min(qr.m, qr.n)));
  PanelQrOp::create(b, a, h, tau, schedule.getTail());
}

void Tiling::factorBlocks() {
  if (schedule.getLookAhead())
    b.when(end > 0, [&] { factorBlock(getBlock(b.index(0))); });
  Int count = select(end > 0, ceilDiv(end + lead, schedule.getOuter()), 0);
  b.forRange(count, [&](Int index) {
    Span block = getBlock(index);
    auto updateRest = [&](Int first) {
      updateBeyondBlock(block, Span::between(first, qr.n));
    };
    if (!schedule.getLookAhead()) {
      factorBlock(block);
      return updateRest(block.getEnd());
    }
    Span next = getBlock(index + 1);
    auto advance = [&] {
      updateBeyondBlock(block, next);
      factorBlock(next);
    };
    b.when(
        next.size > 0,
        [&] { overlap(advance, [&] { updateRest(next.getEnd()); }); },
        [&] { updateRest(block.getEnd()); });
  });
}

void Tiling::emit() {
  end = schedule.getPanel() ? getBlockedColumns(min(qr.m, qr.n)) : b.index(0);
  if (matchPattern(end.getValue(), m_Zero())) {
    if (schedule.getTail())
      PanelQrOp::create(b, qr.a, qr.h, qr.tau, schedule.getTail());
    return;
  }
  lead = getLead();
  allocateTemporaries();
  factorBlocks();
  for (Value temporary : {v, t, work})
    if (temporary)
      memref::DeallocOp::create(b, temporary);
  if (schedule.getTail())
    b.when(end < min(qr.m, qr.n), [&] { factorTail(); });
}

void emitQrStages(const QrOperands &operands, QrScheduleAttr schedule) {
  Tiling(operands, schedule).emit();
}

} // namespace mlir::kx

//===- Condense.cpp - A kx.condense in pieces -----------------------------===//

#include "Expansions.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Kernels/Spectral/SharedColumns.h"
#include "Tile/Products.h"
#include "Tile/Views.h"

namespace mlir::kx {

/// The matrix that is left before `steps`.
static Value getRest(CondenseOp op, Span steps, Int order) {
  Span rest = Span::between(steps.offset, order);
  return getWindow(op.getH(), {rest, rest});
}

static Value getSteps(Value vectors, Span steps) {
  return vectors ? getWindow(vectors, steps) : Value();
}

static void createPiece(Builder &b, CondenseOp op, Span steps, Int order,
                        int blocks) {
  SharedColumnsAttr whole = op.getScheduleAttr();
  CondenseOp::create(b, getRest(op, steps, order), getSteps(op.getD(), steps),
                     getSteps(op.getE(), steps), getSteps(op.getTau(), steps),
                     getSteps(op.getRowTau(), steps),
                     SharedColumnsAttr::get(b.getContext(), whole.getWarps(),
                                            whole.getShared(), blocks,
                                            /*steps=*/0));
}

/// `changes` has room for the transposes of L and R.
static void createPanel(Builder &b, CondenseOp op, Span steps, Int order,
                        Value changes) {
  Int rank = steps.size * 2;
  auto getFactor = [&](Int first, Span columns) {
    return getWindow(changes, {{first, rank}, columns});
  };
  Span own = Span::between(steps.offset, order);
  Value l = getTranspose(b, getFactor(b.index(0), own));
  Value r = getTranspose(b, getFactor(rank, own));
  CondensePanelOp::create(
      b, getRest(op, steps, order), getSteps(op.getD(), steps),
      getSteps(op.getE(), steps), getSteps(op.getTau(), steps), l, r,
      getSteps(op.getRowTau(), steps), /*room=*/Value(), ArrayAttr());
  // The product is quickest along rows, and H is usually column-major.
  Span after = Span::between(steps.getEnd(), order);
  Value rest = getTranspose(b, getWindow(op.getH(), {after, after}));
  createMatmul(b, {getFactor(rank, after), getFactor(b.index(0), after), rest},
               rest, getNumber(b, rest, -1))
      .setTransposeA(true);
}

bool expand(Builder &b, CondenseOp op) {
  SharedColumnsAttr schedule = op.getScheduleAttr();
  if (!schedule || schedule.getSteps() == 0)
    return false;
  ColumnsRoom room(op);
  Int order = getSize(b, op.getH(), 1), count = getSize(b, op.getD(), 1);
  int64_t most = room.getMaxOrder(), stride = schedule.getSteps();
  Int tail = b.index(0);
  if (!getRowRange(op.getH()).isAtMost(most)) {
    tail = min(roundUp(max(order - most, 0), stride), count);
    Value changes = allocate({getSize(b, op.getH(), 0), b.index(4 * stride),
                              select(tail > 0, order, 0)},
                             getComputeType(op.getH()));
    b.forRange(b.index(0), tail, b.index(stride), [&](Int first) {
      Span steps{first, min(tail - first, stride)};
      Int blocks = max(
          min(Int(b, MultiprocessorsOp::create(b)), schedule.getBlocks()), 1);
      b.when(
          room.countBytes(order - first, blocks) <= schedule.getShared(),
          [&] { createPiece(b, op, steps, order, schedule.getBlocks()); },
          [&] { createPanel(b, op, steps, order, changes); });
    });
    deallocate(b, changes);
  }
  b.when(tail < count, [&] {
    createPiece(b, op, Span::between(tail, count), order, /*blocks=*/1);
  });
  return true;
}

} // namespace mlir::kx

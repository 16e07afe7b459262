//===- Condense.cpp - A kx.condense in pieces -----------------------------===//

#include "Expansions.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Kernels/Spectral/ColumnsPlan.h"
#include "Tile/Products.h"
#include "Tile/Views.h"

namespace mlir::kx {

/// A thread with more runs has fewer columns in flight.
static constexpr int kLeastRuns = 2;

/// The matrix that is left before `steps`.
static Value getRest(CondenseOp op, Span steps, Int order) {
  Span rest = Span::between(steps.offset, order);
  return getWindow(op.getH(), {rest, rest});
}

static Value getSteps(Value vectors, Span steps) {
  return vectors ? getWindow(vectors, steps) : Value();
}

/// Without `room`, a block takes each matrix.
static void createPiece(Builder &b, CondenseOp op, Span steps, Int order,
                        int runs, Value room) {
  SharedColumnsAttr whole = op.getScheduleAttr();
  CondenseOp::create(b, getRest(op, steps, order), getSteps(op.getD(), steps),
                     getSteps(op.getE(), steps), getSteps(op.getTau(), steps),
                     getSteps(op.getRowTau(), steps), room,
                     SharedColumnsAttr::get(
                         b.getContext(), whole.getWarps(), whole.getShared(),
                         room ? whole.getBlocks() : 1, /*steps=*/0, runs));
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

/// Visits the pieces from `begin` to `end`. All but the first leave a multiple
/// of `stride` rows, which wastes no part of a chunk.
static void forEachPiece(Int begin, Int end, Int order, int64_t stride,
                         function_ref<void(Span)> body) {
  Builder &b = order.getBuilder();
  Int first = order - roundUp(order - begin, stride);
  b.forRange(ceilDiv(select(begin < end, end - first, 0), stride), [&](Int i) {
    Int start = first + i * stride;
    body(Span::between(max(start, begin), min(start + stride, end)));
  });
}

/// Takes the first `count` steps with several blocks on each matrix.
static void createWidePieces(Builder &b, CondenseOp op, Int count) {
  SharedColumnsAttr schedule = op.getScheduleAttr();
  Int batch = getSize(b, op.getH(), 0), order = getSize(b, op.getH(), 1);
  Int used = select(count > 0, order, 0), roomBytes = b.index(0);
  SmallVector<ColumnsShape> shapes;
  for (int runs = kLeastRuns;
       schedule.getBlocks() > 1 && runs <= schedule.getRuns(); runs *= 2) {
    shapes.emplace_back(op, runs);
    roomBytes = max(roomBytes,
                    ColumnsPlan::countRoomBytes(shapes.back(), schedule, used));
    if (getRowRange(op.getH()).isAtMost(
            shapes.back().getMaxOrder(schedule.getWarps())))
      break;
  }
  Value room = allocate(min(batch, 1) * roomBytes, b.getI8Type());
  Value changes =
      allocate({batch, b.index(4 * int64_t{schedule.getSteps()}), used},
               getComputeType(op.getH()));
  std::function<void(Span, ArrayRef<ColumnsShape>)> createFirstFit =
      [&](Span steps, ArrayRef<ColumnsShape> rest) {
        if (rest.empty())
          return createPanel(b, op, steps, order, changes);
        b.when(
            ColumnsPlan::forTeams(rest.front(), schedule, batch,
                                  order - steps.offset, roomBytes)
                .fits,
            [&] { createPiece(b, op, steps, order, rest.front().runs, room); },
            [&] { createFirstFit(steps, rest.drop_front()); });
      };
  forEachPiece(b.index(0), count, order, schedule.getSteps(),
               [&](Span steps) { createFirstFit(steps, shapes); });
  deallocate(b, {changes, room});
}

bool expand(Builder &b, CondenseOp op) {
  SharedColumnsAttr schedule = op.getScheduleAttr();
  if (!schedule || schedule.getSteps() == 0)
    return false;
  Int order = getSize(b, op.getH(), 1), count = getSize(b, op.getD(), 1);
  int64_t stride = schedule.getSteps();
  int64_t most =
      ColumnsPlan::getMaxOrderOfBlock(ColumnsShape(op, kLeastRuns), schedule);
  Int tail = b.index(0);
  if (!getRowRange(op.getH()).isAtMost(most)) {
    tail = select(order > most, min(order - most / stride * stride, count), 0);
    createWidePieces(b, op, tail);
  }
  forEachPiece(tail, count, order, stride, [&](Span steps) {
    createPiece(b, op, steps, order, kLeastRuns, /*room=*/Value());
  });
  return true;
}

} // namespace mlir::kx

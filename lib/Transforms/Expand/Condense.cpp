//===- Condense.cpp - A kx.condense in pieces -----------------------------===//

#include "Expansions.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Kernels/Spectral/ColumnsPlan.h"
#include "Tile/Products.h"
#include "Tile/Views.h"

namespace mlir::kx {

/// A thread with more runs has fewer columns in flight.
static constexpr int kLeastRuns = 2;
/// What the addresses of the room and of the exchange take from the columns.
static constexpr int kRegistersOfRoom = 32;

/// The matrix that is left before `steps`.
static Value getRest(CondenseOp op, Span steps, Int order) {
  Span rest = Span::between(steps.offset, order);
  return getWindow(op.getH(), {rest, rest});
}

static Value getSteps(Value vectors, Span steps) {
  return vectors ? getWindow(vectors, steps) : Value();
}

static void createPiece(Builder &b, CondenseOp op, Span steps, Int order,
                        const ColumnsShape &shape, Value room) {
  CondenseOp::create(b, getRest(op, steps, order), getSteps(op.getD(), steps),
                     getSteps(op.getE(), steps), getSteps(op.getTau(), steps),
                     getSteps(op.getRowTau(), steps),
                     shape.meetsInGlobal() ? room : Value(), shape.schedule);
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

/// The kernels for ever larger matrices.
static SmallVector<ColumnsShape> listShapes(CondenseOp op) {
  SharedColumnsAttr limits = op.getScheduleAttr();
  int registers = op.getRowTau() ? 0 : limits.getRegisters();
  SmallVector<ColumnsShape> shapes;
  auto add = [&](int blocks, int cluster, int runs, int kept) {
    int warps = kept ? std::min(limits.getWarps(),
                                SharedColumnsAttr::kWarpsWithRegisters)
                     : limits.getWarps();
    shapes.emplace_back(
        op, SharedColumnsAttr::get(op.getContext(), warps, limits.getShared(),
                                   blocks, /*steps=*/0, runs, cluster, kept));
  };
  add(/*blocks=*/1, /*cluster=*/1, kLeastRuns, /*kept=*/0);
  if (limits.getCluster() > 1 || registers)
    add(/*blocks=*/1, limits.getCluster(), kLeastRuns, registers);
  if (limits.getBlocks() == 1)
    return shapes;
  for (int runs = kLeastRuns; runs <= limits.getRuns(); runs *= 2)
    add(limits.getBlocks(), /*cluster=*/1, runs,
        std::max(registers - kRegistersOfRoom, 0));
  if (shapes.back().schedule.getWarps() < limits.getWarps())
    add(limits.getBlocks(), /*cluster=*/1, limits.getRuns(), /*kept=*/0);
  return shapes;
}

/// Whether `shape` fits every order up to `most` on any card. The last order of
/// each chunk is the hardest.
static bool alwaysFits(Builder &b, const ColumnsShape &shape, int64_t most) {
  for (int64_t order = 0; !shape.meetsInGlobal() && order < most;) {
    order = std::min(order + shape.getChunkRows(), most);
    if (!ColumnsPlan::of(shape, b.index(1), b.index(order), b.index(0))
             .fits.isAlways())
      return false;
  }
  return !shape.meetsInGlobal();
}

/// The largest order up to which `shape` always fits. A workspace's size is
/// exact only if it follows from such a constant, and not from a plan.
static int64_t findSureOrder(Builder &b, const ColumnsShape &shape) {
  return *llvm::partition_point(
      llvm::seq(shape.getMaxOrder()),
      [&](int64_t order) { return alwaysFits(b, shape, order + 1); });
}

/// Drops the shapes that no order up to `most` needs. Returns whether the last
/// one that is left always fits.
static bool dropNeedless(Builder &b, SmallVector<ColumnsShape> &shapes,
                         int64_t most) {
  for (auto [i, shape] : llvm::enumerate(shapes)) {
    bool isSure = alwaysFits(b, shape, most);
    if (isSure || (shape.meetsInGlobal() && most <= shape.getMaxOrder())) {
      shapes.truncate(i + 1);
      return isSure;
    }
  }
  return false;
}

bool expand(Builder &b, CondenseOp op) {
  SharedColumnsAttr schedule = op.getScheduleAttr();
  if (!schedule || schedule.getSteps() == 0)
    return false;
  Int batch = getSize(b, op.getH(), 0), order = getSize(b, op.getH(), 1);
  int64_t stride = schedule.getSteps();
  SmallVector<ColumnsShape> shapes = listShapes(op);
  bool isSure =
      dropNeedless(b, shapes, getRowRange(op.getH()).max.value_or(INT32_MAX));

  Int roomBytes = b.index(0);
  Value room, changes;
  if (!isSure) {
    Int used = select(order > findSureOrder(b, shapes.front()), order, 0);
    for (const ColumnsShape &shape : shapes)
      if (shape.meetsInGlobal())
        roomBytes = max(roomBytes, ColumnsPlan::countRoomBytes(shape, used));
    room = allocate(min(batch, 1) * roomBytes, b.getI8Type());
    changes =
        allocate({batch, b.index(4 * stride), used}, getComputeType(op.getH()));
  }
  std::function<void(Span, ArrayRef<ColumnsShape>)> createFirstFit =
      [&](Span steps, ArrayRef<ColumnsShape> rest) {
        if (rest.empty())
          return createPanel(b, op, steps, order, changes);
        b.when(
            isSure && rest.size() == 1
                ? b.boolean(true)
                : ColumnsPlan::of(rest.front(), batch, order - steps.offset,
                                  roomBytes)
                      .fits,
            [&] { createPiece(b, op, steps, order, rest.front(), room); },
            [&] { createFirstFit(steps, rest.drop_front()); });
      };

  // Each piece leaves a multiple of `stride` rows, which wastes no part of a
  // chunk.
  Int count = getSize(b, op.getD(), 1), lead = roundUp(order, stride) - order;
  b.forRange(
      select(count > 0, ceilDiv(count + lead, stride), 0), [&](Int piece) {
        Int start = piece * stride - lead;
        createFirstFit(Span::between(max(start, 0), min(start + stride, count)),
                       shapes);
      });
  deallocate(b, {changes, room});
  return true;
}

} // namespace mlir::kx

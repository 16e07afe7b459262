//===- ColumnsPlan.cpp - Where kx.condense keeps its columns --------------===//
//
// A round is a sweep, which is bound by shared memory, and a wait for the other
// blocks. So where the matrices fill the card, a multiprocessor gets a *stack*
// of small blocks from different teams, and one sweeps while another waits.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Spectral/ColumnsPlan.h"

#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

/// So many threads keep shared memory busy. More would only repeat the work on
/// the vectors.
static constexpr int64_t kSweepingThreads = 256;
/// The turns that are worth another part, and a block in a stack.
static constexpr int64_t kTurnsOfPart = 2, kTurnsOfBlock = 4;
/// A block that sweeps over fewer bytes ends no sooner.
static constexpr int64_t kLeastSweepBytes = 32 << 10;
/// What the card keeps for itself of each block's shared memory.
static constexpr int64_t kReservedBytes = 1024;

ColumnsShape::ColumnsShape(CondenseOp op, int runs)
    : bytes(getElementBytes(op.getH().getType().getElementType())),
      partBytes(getElementBytes(op.getD().getType().getElementType())),
      runs(runs), copies(op.getRowTau() ? 2 : 1), width(kRunBytes / bytes),
      turn((bytes == 4 ? 8 : 4) / runs) {}

int64_t ColumnsShape::getMaxOrder(int warps) const {
  return int64_t{warps} * kWarpSize / kPartLanes * getChunkRows();
}

/// A thread for each of `rows`, and more parts up to `wanted` threads.
static Int countThreads(const ColumnsShape &shape, Int order, Int own, Int rows,
                        Int wanted) {
  Int column = max(shape.countChunks(order), 1) * ColumnsShape::kPartLanes;
  Int groups = max(min(wanted / column, own / (shape.turn * kTurnsOfPart)), 1);
  return roundUp(max(groups * column, rows), kWarpSize);
}

//===----------------------------------------------------------------------===//
// A block for each matrix
//===----------------------------------------------------------------------===//

template <typename T>
static T countBytesOfBlock(const ColumnsShape &shape, T order) {
  T own = (order + (shape.turn - 1)) / shape.turn * shape.turn;
  return own * (shape.countColumnBytes(order) + shape.countSideBytes(order)) +
         shape.getHeight(order) *
             (int64_t{ColumnsShape::kExchanged} * shape.bytes) +
         shape.countFixedBytes();
}

int64_t ColumnsPlan::getMaxOrderOfBlock(const ColumnsShape &shape,
                                        SharedColumnsAttr schedule) {
  int64_t order = 0;
  while (countBytesOfBlock(shape, order + 1) <= schedule.getShared() &&
         shape.getHeight(order + 1) <= int64_t{schedule.getWarps()} * kWarpSize)
    ++order;
  return order;
}

ColumnsPlan ColumnsPlan::forBlocks(const ColumnsShape &shape,
                                   SharedColumnsAttr schedule, Int batch,
                                   Int order) {
  Builder &b = order.getBuilder();
  int64_t most = int64_t{schedule.getWarps()} * kWarpSize;
  Int own = roundUp(order, shape.turn), bytes = countBytesOfBlock(shape, order);
  Int stack = min(ceilDiv(batch, Int(b, MultiprocessorsOp::create(b))),
                  schedule.getShared() / bytes);
  Int wanted = min(most / max(stack, 1), kSweepingThreads);
  return {.fits = order <= getMaxOrderOfBlock(shape, schedule),
          .teams = batch,
          .blocksOfTeam = b.index(1),
          .threads =
              countThreads(shape, order, own, shape.getHeight(order), wanted),
          .sharedBytes = bytes,
          .own = own,
          .spilled = b.index(0)};
}

//===----------------------------------------------------------------------===//
// Teams
//===----------------------------------------------------------------------===//

namespace {
/// What follows from the number of blocks on a multiprocessor.
struct Stack {
  /// The blocks on the card, and what each can have.
  Int places, threads, bytes;
  /// The columns that fit a block.
  Int held;
  /// The fewest blocks of a team: to exchange the vectors, and to hold all.
  Int least, needed;
  Int waves;
};
} // namespace

static Stack makeStack(const ColumnsShape &shape, SharedColumnsAttr schedule,
                       Int batch, Int order, Int count) {
  Builder &b = order.getBuilder();
  Stack stack;
  stack.places =
      min(Int(b, MultiprocessorsOp::create(b)), schedule.getBlocks()) * count;
  stack.threads = max(schedule.getWarps() / count, 1) * kWarpSize;
  stack.bytes =
      (schedule.getShared() + kReservedBytes) / count - kReservedBytes;
  stack.bytes = max(stack.bytes - shape.countFixedBytes(), 0);
  Int column = shape.countColumnBytes(order) + shape.countSideBytes(order);
  stack.held = stack.bytes / column / shape.turn * shape.turn;
  stack.least = max(
      ceilDiv(shape.getHeight(order),
              min(stack.threads, ColumnsShape::kMaxOfferedBytes / shape.bytes)),
      1);
  stack.needed = max(ceilDiv(order, max(stack.held, 1)), stack.least);
  stack.waves = max(ceilDiv(batch, max(stack.places / stack.needed, 1)), 1);
  return stack;
}

static Bool covers(const ColumnsShape &shape, const Stack &stack, Int order) {
  return (shape.countChunks(order) * ColumnsShape::kPartLanes <=
          stack.threads) &
         (stack.least <= stack.places);
}

ColumnsPlan ColumnsPlan::forTeams(const ColumnsShape &shape,
                                  SharedColumnsAttr schedule, Int batch,
                                  Int order, Int roomBytes) {
  Builder &b = order.getBuilder();
  Int count = b.index(1);
  Stack single = makeStack(shape, schedule, batch, order, count);
  for (int more = 2; more <= std::min(kMaxStack, schedule.getWarps());
       more *= 2) {
    // Small blocks waste more room, which may cost a quarter more waves.
    Stack other = makeStack(shape, schedule, batch, order, b.index(more));
    count =
        select((single.waves > 1) & (other.waves * 4 <= single.waves * 5) &
                   (other.held >= shape.turn * kTurnsOfBlock) &
                   (other.needed <= other.places) & covers(shape, other, order),
               b.index(more), count);
  }
  Stack stack = makeStack(shape, schedule, batch, order, count);

  // The waves are even, and blocks that are left over join the teams.
  Int teams = ceilDiv(batch, stack.waves), height = shape.getHeight(order);
  Int useful =
      max(order * height * shape.bytes / kLeastSweepBytes, stack.needed);
  Int blocks = max(min(stack.places / max(teams, 1), useful), 1);
  Int own = roundUp(max(ceilDiv(order, blocks), 1), shape.turn);
  blocks = max(ceilDiv(order, own), stack.least);

  Int column = shape.countColumnBytes(order);
  Int sides = own * shape.countSideBytes(order);
  Int held =
      min(max(stack.bytes - sides, 0) / column / shape.turn * shape.turn, own);
  return {.fits = covers(shape, stack, order) & (sides <= stack.bytes) &
                  (teams * blocks * (own - held) * column <= roomBytes),
          .teams = teams,
          .blocksOfTeam = blocks,
          .threads = countThreads(shape, order, own, ceilDiv(height, blocks),
                                  min(stack.threads, kSweepingThreads)),
          .sharedBytes = held * column + sides + shape.countFixedBytes(),
          .own = own,
          .spilled = own - held};
}

/// Each block may waste two turns, and a quarter of its shared memory.
Int ColumnsPlan::countRoomBytes(const ColumnsShape &shape,
                                SharedColumnsAttr schedule, Int order) {
  int64_t blocks = schedule.getBlocks();
  order = min(order, shape.getMaxOrder(schedule.getWarps()));
  return max((order + 2 * blocks * shape.turn) * shape.countColumnBytes(order) -
                 blocks * schedule.getShared() * 3 / 4,
             0);
}

} // namespace mlir::kx

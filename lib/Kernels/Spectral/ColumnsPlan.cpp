//===- ColumnsPlan.cpp - Where kx.condense keeps its columns --------------===//
//
// Half of a round is latency. So a large batch goes fastest if the card holds
// as many of its matrices as it can, each in the fewest blocks.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Spectral/ColumnsPlan.h"

#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

/// So many threads keep shared memory busy. More would only repeat the work on
/// the vectors.
static constexpr int64_t kSweepingThreads = 256;
/// The turns that are worth another group.
static constexpr int64_t kTurnsOfGroup = 2;
/// A block that sweeps over fewer bytes ends no sooner.
static constexpr int64_t kLeastSweepBytes = 32 << 10;
/// Clusters of more than two blocks leave one of so many multiprocessors idle.
static constexpr int64_t kIdleShare = 11;

ColumnsShape::ColumnsShape(CondenseOp op, SharedColumnsAttr schedule)
    : schedule(schedule),
      bytes(getElementBytes(op.getH().getType().getElementType())),
      partBytes(getElementBytes(op.getD().getType().getElementType())),
      copies(op.getRowTau() ? 2 : 1), width(kRunBytes / bytes),
      turn((bytes == 4 ? 8 : 4) / schedule.getRuns()),
      kept(op.getRowTau()
               ? 0
               : schedule.getRegisters() * 4 / kRunBytes / schedule.getRuns()) {
}

int64_t ColumnsShape::getMaxOrder() const {
  return int64_t{schedule.getWarps()} * kWarpSize / kPartLanes * getChunkRows();
}

Int ColumnsShape::countKept(Int order) const {
  return int64_t{schedule.getWarps()} * kWarpSize / kPartLanes /
         countChunks(order) * kept;
}

Int ColumnsShape::countExchanged(Int order) const {
  int64_t cluster = schedule.getCluster();
  if (cluster > 1)
    return (getHeight(order) + 2 * cluster) * kExchanged * 2;
  return meetsInGlobal() ? order.constant(0) : getHeight(order) * kExchanged;
}

/// A thread for each of `rows`, and more groups while those pay. `stack` blocks
/// share a multiprocessor.
static Int countThreads(const ColumnsShape &shape, Int order, Int columns,
                        Int rows, Int stack) {
  Int most = order.constant(int64_t{shape.schedule.getWarps()} * kWarpSize);
  if (shape.kept)
    return most;
  Int group = shape.countChunks(order) * ColumnsShape::kPartLanes;
  Int groups = min(min(most / stack, kSweepingThreads) / group,
                   columns / (shape.turn * kTurnsOfGroup));
  return roundUp(max(max(groups, 1) * group, rows), kWarpSize);
}

ColumnsPlan ColumnsPlan::of(const ColumnsShape &shape, Int batch, Int order,
                            Int roomBytes) {
  Builder &b = order.getBuilder();
  SharedColumnsAttr schedule = shape.schedule;
  Int height = shape.getHeight(order), kept = shape.countKept(order);
  Int column = shape.countColumnBytes(order),
      side = shape.countSideBytes(order);
  Int taken = shape.countExchanged(order) * shape.bytes +
              shape.countFixedBytes() + kept * side;
  Int free = max(schedule.getShared() - taken, 0);
  auto getWholeTurns = [&](Int count) {
    return count / shape.turn * shape.turn;
  };

  // The fewest blocks that have a thread for each row, and that hold all.
  int64_t rows = int64_t{schedule.getWarps()} * kWarpSize;
  if (shape.meetsInGlobal())
    rows =
        std::min<int64_t>(rows, ColumnsShape::kMaxOfferedBytes / shape.bytes);
  Int least = ceilDiv(height, rows);
  Int capacity = max(kept + getWholeTurns(free / (column + side)), 1);
  Int needed = max(ceilDiv(order, capacity), least);

  // The waves are even, and multiprocessors that are left over join the teams.
  Int places(b, MultiprocessorsOp::create(b));
  places = shape.meetsInGlobal()
               ? min(places, schedule.getBlocks())
               : places - select(needed > 2, places / kIdleShare, 0);
  Int most = shape.meetsInGlobal() ? places : b.index(schedule.getCluster());
  Int teams = ceilDiv(batch, max(ceilDiv(batch, max(places / needed, 1)), 1));
  Int useful = shape.kept ? ceilDiv(order, max(kept, 1))
                          : order * height * shape.bytes / kLeastSweepBytes;
  Int blocks = min(max(min(places / max(teams, 1), useful), needed), most);
  Int own = roundUp(max(ceilDiv(order, blocks), 1), shape.turn);
  blocks = (most == 1).isAlways() ? most : max(ceilDiv(order, own), least);

  Int stored = max(own - kept, 0);
  Int held = min(getWholeTurns(max(free - stored * side, 0) / column), stored);
  Int bytes = taken + stored * side + held * column;
  Bool holds =
      shape.meetsInGlobal()
          ? (least <= most) & (bytes <= schedule.getShared()) &
                (teams * blocks * (stored - held) * column <= roomBytes)
          : (needed <= most) & (capacity >= shape.turn) &
                (taken <= schedule.getShared());
  Int stack =
      min(ceilDiv(batch * blocks, places), schedule.getShared() / bytes);
  return {.fits = (order <= shape.getMaxOrder()) & holds,
          .teams = teams,
          .blocksOfTeam = blocks,
          .threads =
              countThreads(shape, order, own, ceilDiv(height, blocks),
                           shape.meetsInGlobal() ? b.index(1) : max(stack, 1)),
          .sharedBytes = bytes,
          .stored = stored,
          .spilled = stored - held};
}

/// Each block may waste two turns, and a quarter of its shared memory.
Int ColumnsPlan::countRoomBytes(const ColumnsShape &shape, Int order) {
  int64_t blocks = shape.schedule.getBlocks();
  order = min(order, shape.getMaxOrder());
  return max((order + 2 * blocks * shape.turn) * shape.countColumnBytes(order) -
                 blocks * shape.schedule.getShared() * 3 / 4,
             0);
}

} // namespace mlir::kx

//===- StripFeed.cpp - The copies of a warpgroup update -------------------===//
//
// One thread drives the copy engine, which refills each slot of V as soon as it
// is released. Three warps move strips, of any alignment, between global memory
// and the staging tiles, while the warpgroups update the strip in between.
//
//===----------------------------------------------------------------------===//

#include "StripFeed.h"

#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Layouts/TileCopy.h"
#include "Qr/Wy/SplitForm.h"

namespace mlir::kx {

static constexpr int kTileBytes = kSplitTile * 2;
static constexpr int kSwizzleAlignment = 8 * kRowBytes;
/// With runs of 16 bytes swizzled, neither side meets a bank twice.
static constexpr int kSwizzleUnit = 4;
static constexpr int kStripCopiers = kCopyWarps - 1;

StripFeed::StripFeed(const Team &team, FusedUpdateAttr shape,
                     const StripList &strips)
    : b(strips.rows.getBuilder()), strips(strips), groups(shape.getGroups()),
      turns(shape.getRows() / kChunkRows),
      group(team.getWarp() / shape.getGroupWarps()), begin(b.i32(0)),
      end(strips.rows),
      sharedT(team.allocate(b.getF16Type(), kSplitTile, kSwizzleAlignment)),
      sharedV(team.allocate(b.getF16Type(), static_cast<int>(kSplitRow) *
                                                groups * shape.getRows())),
      staging(team.allocate(b.getF32Type(),
                            groups * shape.getRows() * shape.getColumns()),
              kTileOrder, kTileOrder, kSwizzleUnit),
      mailboxes(team.allocate(b.getI64Type(), 2 + 2 * turns)) {
  if (shape.getBlocks() > 1) {
    Int share = ceilDiv(end, team.getBlocks() * kChunkRows) * kChunkRows;
    begin = team.getRank() * share;
    end = min(begin + share, end);
  }
  // wgmma takes its addresses from uniform registers. ptxas would also compute
  // a plain shared address anew in each step, which is slow.
  myT = makeUniform(sharedT);
  mailboxes = makeUniform(mailboxes);
  myV = makeUniform(sharedV + group * (kChunkRows * kSplitRow));
  b.when(team.getThread() == 0, [&] {
    getStaged().initialize(kStripCopiers * kWarpSize);
    getSwapped().initialize(shape.getWarps() * kWarpSize);
  });
  Int turn = team.getWarp();
  b.when((turn < turns) & (getLaneIndex(b) == 0), [&] {
    getFull(turn).initialize();
    b.when(
        turn == 0,
        [&] { getEmpty(turn).initialize(shape.getWarps() * kWarpSize); },
        [&] { getEmpty(turn).initialize(shape.getWarps()); });
  });
}

/// A turn's rows of one block of V. There is little time between a slot's
/// release and its next use, so all is computed before the wait.
void StripFeed::fetchTurn(const StripOperands &operands, Int block, Int step,
                          int turn) const {
  int64_t turnRows = int64_t{groups} * kChunkRows;
  Int start = begin + turn * turnRows;
  Int first = max(start, block * kSplitWidth & -kChunkRows);
  Int last = min(start + turnRows, roundUp(end, kSplitWidth));
  // A slot that no warpgroup reads gets one row, to spare a branch.
  Bool isUsed = first < last;
  Int bytes = select(isUsed, last - first, 1) * kRowBytes;
  Ptr target = sharedV + (select(isUsed, first, start) - begin) * kSplitRow;
  Ptr source = locateRowsOfV(operands.v, block, first, strips.rows);
  // Stored rows may end in the middle of a chunk. The rest stays zero for good.
  Bool pads = (step == 0) & isUsed & (last % kChunkRows != 0);
  Int total =
      bytes + select(pads, b.i32(kTileBytes), 0) + (turn == 0 ? kTileBytes : 0);
  Ptr t = operands.t.getRow(block);

  if (turn == 0)
    b.when(step == 0, [&] { joinDependentLaunch(b); });
  // A new mailbox counts as past the phase before its first.
  getEmpty(b.i32(turn)).wait((step + 1) & 1);
  b.when(getLaneIndex(b) == 0, [&] {
    Mailbox full = getFull(b.i32(turn));
    full.expect(total);
    full.fetch(target, source, bytes);
    if (turn == 0)
      full.fetch(sharedT, t, b.i32(kTileBytes));
    b.when(pads, [&] {
      full.fetch(sharedV + (last - begin) * kSplitRow, operands.v.data,
                 b.i32(kTileBytes));
    });
  });
}

/// That time is too short for a read from memory, too.
void StripFeed::prefetchStep(const StripOperands &operands, Int step) const {
  Int block = operands.getBlock(step);
  Int first = max(begin, block * kSplitWidth);
  b.when((getLaneIndex(b) == 0) & (first < end), [&] {
    prefetch(locateRowsOfV(operands.v, block, first, strips.rows),
             (end - first) * kRowBytes);
    prefetch(operands.t.getRow(block), b.i32(kTileBytes));
  });
}

void StripFeed::fetchReflectors() const {
  Var<Int> stepsBefore = b.i32(0);
  b.forRange(strips.count, [&](Int strip) {
    StripOperands operands = strips.get(strip);
    b.forRange(operands.blocks, [&](Int step) {
      for (int turn = 0; turn < turns; ++turn)
        fetchTurn(operands, operands.getBlock(step), stepsBefore + step, turn);
      b.when(
          step + 1 < operands.blocks, [&] { prefetchStep(operands, step + 1); },
          [&] {
            b.when(strip + 1 < strips.count,
                   [&] { prefetchStep(strips.get(strip + 1), b.i32(0)); });
          });
    });
    stepsBefore = stepsBefore + operands.blocks;
  });
}

Matrix StripFeed::getMine(const Matrix &strip) const {
  Matrix mine = strip.from(begin, b.i32(0));
  mine.rows = min(mine.rows.toI32(), end - begin);
  mine.columns = min(mine.columns, 2 * kTileOrder).toI32();
  return mine;
}

/// As the staging tiles have it.
Matrix StripFeed::getCorner(const Matrix &mine, Int tile) const {
  return mine.from(tile / 2 * kTileOrder, tile % 2 * kTileOrder)
      .transposedIf(isTurned());
}

void StripFeed::load(Copy copy, const Matrix &mine, Int tile) const {
  b.when(tile % 2 * kTileOrder < mine.columns,
         [&] { copy(staging[tile], getCorner(mine, tile), kWarpSize); });
}

void StripFeed::store(Copy copy, const Matrix &mine, Int tile) const {
  b.when((tile % 2 * kTileOrder < mine.columns) &
             (tile / 2 * kTileOrder < mine.rows),
         [&] { copy(staging[tile], getCorner(mine, tile), kWarpSize); });
}

void StripFeed::finishLoads(const Matrix &mine, Int warp, Int warps) const {
  commitCopies(b);
  waitForCopies(b, 0);
  Matrix first = mine.transposedIf(isTurned());
  b.when((mine.columns > 0) & first.isColumnMajor(), [&] {
    b.forRange(warp, countTiles(), warps, [&](Int tile) {
      finishTileLoad(staging[tile], first, kWarpSize);
    });
  });
}

/// When the warpgroups have taken strip s - 1, s - 2 goes out and s comes in.
void StripFeed::copyStrips(Int copier) const {
  auto countWhole = [&](const Matrix &mine) {
    Bool isPlain = mine.transposedIf(isTurned()).hasRowsAlignedTo(16) &
                   (mine.columns % kTileOrder == 0);
    return select(isPlain | (mine.columns == 0),
                  max(mine.rows, 0) / kTileOrder * 2, 0);
  };
  joinDependentLaunch(b);
  b.forRange(b.i32(1), strips.count + 1, b.i32(1), [&](Int strip) {
    Matrix target = getMine(strips.get(max(strip - 2, 0)).d);
    Matrix source = getMine(
        strips.get(min(strip, strips.count - 1)).getSource(2 * kTileOrder));
    target.columns = select(strip >= 2, target.columns, 0);
    source.columns = select(strip < strips.count, source.columns, 0);
    Var<Int> next = copier;
    auto copyUpTo = [&](Int last, Copy outward, Copy inward) {
      b.forRange(next, last, b.i32(kStripCopiers), [&](Int tile) {
        store(outward, target, tile);
        syncWarp(b);
        load(inward, source, tile);
        next = tile + kStripCopiers;
      });
    };
    getSwapped().wait((strip + 1) & 1);
    copyUpTo(min(countWhole(source), countWhole(target)), storeWholeTile,
             loadWholeTileAsync);
    copyUpTo(countTiles(), storeTileByRows, loadTileAsync);
    finishLoads(source, copier, b.i32(kStripCopiers));
    getStaged().arrive();
  });
}

void StripFeed::run() const {
  Int warp = getWarpIndex(b) % kCopyWarps;
  b.when(
      warp < kStripCopiers,
      [&] { b.when(strips.count > 1, [&] { copyStrips(warp); }); },
      [&] { fetchReflectors(); });
}

void StripFeed::loadFirst(const Team &team) const {
  Matrix source = getMine(strips.get(b.i32(0)).getSource(2 * kTileOrder));
  joinDependentLaunch(b);
  b.forRange(team.getWarp(), countTiles(), team.getWarps(),
             [&](Int tile) { load(loadTileAsync, source, tile); });
  finishLoads(source, team.getWarp(), team.getWarps());
  team.sync();
}

void StripFeed::storeLast(const Team &team) const {
  Matrix target = getMine(strips.get(strips.count - 1).d);
  team.sync();
  b.forRange(team.getWarp(), countTiles(), team.getWarps(),
             [&](Int tile) { store(storeTileByRows, target, tile); });
}

void StripFeed::exchangeStrip(Int strip, function_ref<void()> swap) const {
  b.when((strip > 0) & (strips.count > 1),
         [&] { getStaged().wait((strip + 1) & 1); });
  swap();
  getSwapped().arrive();
}

SharedTile StripFeed::getTile(int turn, int down, Int right) const {
  return staging[(getPlace(b.i32(turn)) * 2 + down) * 2 + right];
}

void StripFeed::awaitV(Int step, int turn) const {
  getFull(b.i32(turn)).wait(step & 1);
}

/// A lane's own loads from any slot come before the first release, so each lane
/// takes part in that one. Afterwards only the tensor cores read.
void StripFeed::releaseV(int turn) const {
  Mailbox empty = getEmpty(b.i32(turn));
  if (turn == 0)
    return empty.arrive();
  empty.arriveAsWarp();
}

Ptr StripFeed::getV(Int turn) const {
  return myV + turn * (groups * kChunkRows * kSplitRow);
}

} // namespace mlir::kx

//===- StoredWy.cpp - V and T of a panel in memory ------------------------===//
//
// Warps take tiles of 32 rows in turn. A tile passes through shared memory,
// from where its rows are stored, and lane i adds up row i of V^T V.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Wy/StoredWy.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "RowOfT.h"
#include "SplitForm.h"

namespace mlir::kx {

static constexpr int kOrder = kSplitWidth;
/// The padding spreads a tile's rows over the banks.
static constexpr int64_t kStride = kOrder + 4;
static constexpr int64_t kTileElements = kOrder * kStride;
/// The entries that a lane splits at a time, and the rows that a warp does.
static constexpr int kLaneRun = 8;

static void loadRows(Ptr tile, const Matrix &h, Int first, Int count) {
  Int lane = getLaneIndex(tile.getBuilder());
  Int rows = select(lane < count, min(h.rows - first, kOrder).toI32(), 0),
      diagonal = lane - min(first, kOrder).toI32();
  Ptr column = h.at(first, lane);
  Numbers entries;
  for (int r = 0; r < kOrder; ++r)
    entries.push_back(
        (column + h.rowStride * r).loadIf((rows > r) & (diagonal < r)));
  for (int r = 0; r < kOrder; ++r)
    (tile + lane + r * kStride)
        .store(select((diagonal != r) | (rows <= r), entries[r], 1));
}

/// Row `lane` of the tile's own V^T V.
static Numbers multiplyTile(Ptr tile) {
  constexpr int kUnrolled = 4;
  Builder &b = tile.getBuilder();
  Registers<Number> sums(kOrder, 1, tile.getZero());
  b.forRange(b.i32(0), b.i32(kOrder), b.i32(kUnrolled), [&](Int first) {
    for (int r = 0; r < kUnrolled; ++r) {
      Ptr row = tile + (first + r) * kStride;
      Number mine = (row + getLaneIndex(b)).load();
      Numbers entries = row.loadVector(kOrder);
      for (int j = 0; j < kOrder; ++j)
        sums(j) = fma(mine, entries[j], sums(j));
    }
  });
  return sums.read();
}

/// V has `height` rows.
static void storeSplitRows(Ptr tile, Ptr target, Int height, bool weighsRows) {
  Int lane = getLaneIndex(tile.getBuilder());
  Int top = lane / (kOrder / kLaneRun),
      position = lane % (kOrder / kLaneRun) * kLaneRun;
  SmallVector<Numbers> rows;
  for (int first = 0; first < kOrder; first += kLaneRun)
    rows.push_back(
        (tile + ((top + first) * kStride + position)).loadVector(kLaneRun));
  storeSplit(needsWideV(rows, height, weighsRows), [&](StoreRun store) {
    for (auto [i, entries] : llvm::enumerate(rows))
      store(target, top + i * kLaneRun, position, entries);
  });
}

static void storePlainRows(Ptr tile, const Matrix &target) {
  Builder &b = tile.getBuilder();
  Int lane = getLaneIndex(b);
  Int rows = select(lane < target.columns, min(target.rows, kOrder).toI32(), 0);
  b.forRange(b.i32(0), b.i32(kOrder), b.i32(kLaneRun), [&](Int first) {
    for (int r = 0; r < kLaneRun; ++r)
      target.at(first + r, lane)
          .storeIf(first + r < rows,
                   (tile + ((first + r) * kStride + lane)).load());
  });
}

/// Takes and returns the first warp's rows of V^T V.
static Numbers addAcrossBlocks(const Team &team, ArrayRef<Number> row) {
  Builder &b = team.getBuilder();
  TeamSum sums(team, {.element = b.getF64Type(),
                      .length = kStoredWySums,
                      .width = 2,
                      .parts = 1});
  Bool isFirst = team.getWarp() == 0;
  Ints vectors;
  for (int i = 0; i < kOrder / 2; ++i)
    vectors.push_back(getLaneIndex(b) * (kOrder / 2) + i);
  b.when(isFirst, [&] {
    sums.post(b.i32(0), vectors.front() * 2, convert(row, b.getF64Type()));
  });
  return convert(sums.combineFor(isFirst, vectors), row.front().getType());
}

void buildStoredWy(const Team &team, WyForm form, const Matrix &h,
                   const Matrix &tau, const Matrix &v, const Matrix &t,
                   bool weighsRows) {
  Builder &b = team.getBuilder();
  Int lane = getLaneIndex(b), warp = team.getWarp();
  Int count = min(h.columns, kOrder).toI32();
  int bytes = h.data.getElementBytes();
  Ptr tiles = team.getArena()
                  .allocateForWarps(team.getMaxWarps(),
                                    static_cast<int>(kTileElements * bytes), 16)
                  .as(h.getElementType());
  Ptr tile = tiles + warp * kTileElements;

  // Only a shared panel can be so tall that f32 would not do for its sums.
  Type sumType = team.getShare() ? b.getF64Type() : h.getElementType();
  Registers<Number> overlaps(kOrder, 1, b.real(sumType, 0));
  Int begin = (team.getRank() * team.getWarps() + warp).toI64() * kOrder;
  Int step = (team.getBlocks() * team.getThreads()).toI64();
  b.forRange(begin, h.rows, step, [&](Int first) {
    loadRows(tile, h, first, count);
    syncWarp(b);
    if (form == WyForm::Split)
      storeSplitRows(tile, v.data + kSplitTile + first * kSplitRow, h.rows,
                     weighsRows);
    else
      storePlainRows(tile, v.from(first, b.i32(0)));
    for (auto [j, term] : llvm::enumerate(multiplyTile(tile)))
      overlaps(j) = overlaps(j) + term.to(sumType);
    syncWarp(b);
  });

  constexpr int kWidth = 4;
  TeamSum sums(team,
               {.element = h.getElementType(),
                .length = kTileElements,
                .width = kWidth,
                .parts = team.getMaxWarps()},
               tiles, kTileElements);
  sums.post(warp, lane * kStride, convert(overlaps.read(), h.getElementType()));
  team.sync();
  Registers<Number> totals(kOrder, 1, tile.getZero());
  b.when(warp == 0, [&] {
    Ints vectors;
    for (int i = 0; i < kOrder / kWidth; ++i)
      vectors.push_back(lane * (kStride / kWidth) + i);
    totals.assign(sums.read(vectors));
  });
  if (team.getShare())
    totals.assign(addAcrossBlocks(team, totals.read()));
  b.when((warp == 0) & (team.getRank() == 0), [&] {
    Ptr mine = tiles + lane * kStride;
    mine.storeVector(totals.read());
    (mine + lane).store(tau[lane].loadIf(lane < count));
    syncWarp(b);
    Numbers row = computeRowOfT(
        kOrder, count, [&](int i, int j) { return tiles + (i * kStride + j); });
    if (form != WyForm::Split)
      return storeRowOfT(t, count, row);
    storeSplit(needsWideT(row, weighsRows), [&](StoreRun store) {
      for (int first = 0; first < kOrder; first += kLaneRun)
        store(t.data, lane, b.i32(first), ArrayRef(row).slice(first, kLaneRun));
    });
    // The last tile has brought the padding after V.
    padSplitV(v.data, b.i32(0), lane, kWarpSize);
  });
}

} // namespace mlir::kx

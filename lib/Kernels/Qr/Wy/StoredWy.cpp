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
static constexpr int kRun = 8;

static void loadRows(Ptr tile, const Matrix &h, Int first, Int count) {
  Int lane = getLaneIndex(tile.getBuilder());
  Int rows = select(lane < count, h.rows.toI32() - first, 0),
      diagonal = lane - first;
  Ptr column = h.at(first, lane);
  Reals entries;
  for (int r = 0; r < kOrder; ++r)
    entries.push_back(
        (column + h.rowStride * r).loadIf((rows > r) & (diagonal < r)));
  for (int r = 0; r < kOrder; ++r)
    (tile + lane + r * kStride)
        .store(select((diagonal != r) | (rows <= r), entries[r], 1));
}

/// Row `lane` of the tile's own V^T V.
static Reals multiplyTile(Ptr tile) {
  constexpr int kUnrolled = 4;
  Builder &b = tile.getBuilder();
  Registers<Real> sums(kOrder, 1, tile.getZero());
  b.forRange(b.i32(0), b.i32(kOrder), b.i32(kUnrolled), [&](Int first) {
    for (int r = 0; r < kUnrolled; ++r) {
      Ptr row = tile + (first + r) * kStride;
      Real mine = (row + getLaneIndex(b)).load();
      Reals entries = row.loadVector(kOrder);
      for (int j = 0; j < kOrder; ++j)
        sums(j) = fma(mine, entries[j], sums(j));
    }
  });
  return sums.read();
}

/// V has `height` rows.
static void storeSplitRows(Ptr tile, Ptr target, Int height) {
  Int lane = getLaneIndex(tile.getBuilder());
  Int top = lane / (kOrder / kRun), position = lane % (kOrder / kRun) * kRun;
  SmallVector<Reals> rows;
  for (int first = 0; first < kOrder; first += kRun)
    rows.push_back(
        (tile + ((top + first) * kStride + position)).loadVector(kRun));
  storeSplit(needsWideV(rows, height), [&](StoreRun store) {
    for (auto [i, entries] : llvm::enumerate(rows))
      store(target, top + i * kRun, position, entries);
  });
}

static void storePlainRows(Ptr tile, const Matrix &target) {
  Builder &b = tile.getBuilder();
  Int lane = getLaneIndex(b);
  Int rows = select(lane < target.columns, min(target.rows, kOrder).toI32(), 0);
  b.forRange(b.i32(0), b.i32(kOrder), b.i32(kRun), [&](Int first) {
    for (int r = 0; r < kRun; ++r)
      target.at(first + r, lane)
          .storeIf(first + r < rows,
                   (tile + ((first + r) * kStride + lane)).load());
  });
}

void buildStoredWy(const Team &team, WyForm form, const Matrix &h,
                   const Matrix &tau, const Matrix &v, const Matrix &t) {
  Builder &b = team.getBuilder();
  Int lane = getLaneIndex(b), warp = team.getWarp();
  Int count = min(h.columns, kOrder).toI32();
  int bytes = h.data.getElementBytes();
  Ptr tiles = team.getArena()
                  .allocateForWarps(team.getMaxWarps(), static_cast<int>(kTileElements * bytes), 16)
                  .as(h.getElementType());
  Ptr tile = tiles + warp * kTileElements;

  Registers<Real> overlaps(kOrder, 1, tile.getZero());
  b.forRange(warp * kOrder, h.rows.toI32(), team.getThreads(), [&](Int first) {
    loadRows(tile, h, first, count);
    syncWarp(b);
    if (form == WyForm::Split)
      storeSplitRows(tile, v.data + kSplitTile + first * kSplitRow, h.rows);
    else
      storePlainRows(tile, v.from(first, b.i32(0)));
    for (auto [j, term] : llvm::enumerate(multiplyTile(tile)))
      overlaps(j) = overlaps(j) + term;
    syncWarp(b);
  });

  constexpr int kWidth = 4;
  TeamSum sums(team,
               {.element = h.getElementType(),
                .length = kTileElements,
                .width = kWidth,
                .parts = team.getMaxWarps()},
               tiles, kTileElements);
  sums.post(warp, lane * kStride, overlaps.read());
  team.sync();
  b.when(warp == 0, [&] {
    Ints vectors;
    for (int i = 0; i < kOrder / kWidth; ++i)
      vectors.push_back(lane * (kStride / kWidth) + i);
    Ptr mine = tiles + lane * kStride;
    mine.storeVector(sums.read(vectors));
    (mine + lane).store(tau[lane].loadIf(lane < count));
    syncWarp(b);
    Reals row = computeRowOfT(
        kOrder, count, [&](int i, int j) { return tiles + (i * kStride + j); });
    if (form == WyForm::Stacked)
      return storeRowOfT(t, count, row);
    storeSplit(needsWideT(row), [&](StoreRun store) {
      for (int first = 0; first < kOrder; first += kRun)
        store(t.data, lane, b.i32(first), ArrayRef(row).slice(first, kRun));
    });
    // The last tile has brought the padding after V.
    padSplitV(v.data, b.i32(0), lane, kWarpSize);
  });
}

} // namespace mlir::kx

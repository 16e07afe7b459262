//===- ResidentWy.cpp - V and T of a tile that has just been factored -----===//

#include "Kx/Kernels/Qr/Panel/ResidentPanel.h"

#include "Kx/Kernels/Hardware/Threads.h"
#include "RowOfT.h"
#include "SplitForm.h"

namespace mlir::kx {

/// Elements in a vector access; also the padding that spreads rows over banks.
static constexpr int kVector = 4;

Overlaps::Overlaps(const TileLayout &layout, Type element) {
  int columns = layout.shape.getMaxColumns();
  stride = static_cast<int>(llvm::alignTo(columns, kVector)) + kVector;
  data = layout.team.allocate(element, columns * stride);
  mine = layout.getRow(0) < layout.getRowStep();
}

/// The split form lists the reflectors thread by thread, so that each thread
/// stores whole vectors.
static void storeSplitV(const Tile &tile, Int rows, Ptr v) {
  const TileLayout &layout = tile.layout;
  Int position = layout.columnLane * tile.getColumns();
  SmallVector<Numbers> entries(tile.getRows());
  for (int r = 0; r < tile.getRows(); ++r)
    for (int c = 0; c < tile.getColumns(); ++c)
      entries[r].push_back(tile(r, c));
  storeSplit(needsWideV(entries, rows), [&](StoreRun store) {
    for (int r = 0; r < tile.getRows(); ++r) {
      // Two registers are eight rows, after which the swizzle repeats.
      Ptr group = v + kSplitTile + int64_t{r / 2} * 8 * kSplitRow;
      layout.getBuilder().when(layout.getRow(r) < rows.toI32(), [&] {
        store(group, layout.getRow(r % 2), position, entries[r]);
      });
    }
  });
}

static void storeSplitT(const TileLayout &layout, ArrayRef<Number> row, Ptr t) {
  int lanes = layout.shape.getColumnLanes();
  int registers = layout.shape.getColumnRegisters();
  Numbers permuted;
  for (int position = 0; position < kSplitWidth; ++position)
    permuted.push_back(
        row[position % registers * lanes + position / registers]);
  Int position = layout.lane % lanes * registers + layout.lane / lanes;
  storeSplit(needsWideT(row), [&](StoreRun store) {
    for (int first = 0; first < kSplitWidth; first += 8)
      store(t, position, position.constant(first),
            ArrayRef(permuted).slice(first, 8));
  });
}

void keepReflectors(Tile &tile, function_ref<Number(int column)> diagonal) {
  const TileLayout &layout = tile.layout;
  for (int c = 0; c < tile.getColumns(); ++c) {
    Number entry = diagonal(c);
    for (int r = 0; r < tile.getRows(); ++r)
      tile(r, c) = select(layout.isBelowDiagonal(r, c), tile(r, c),
                          select(layout.isOnDiagonal(r, c), entry, 0));
  }
}

void storeWy(Tile &tile, Int rows, Int count, const Overlaps &overlaps,
             WyForm form, const Matrix &v, const Matrix &t) {
  const TileLayout &layout = tile.layout;
  Builder &b = layout.getBuilder();
  bool isSplit = form == WyForm::Split;

  Number one = b.real(tile.getElementType(), 1);
  keepReflectors(
      tile, [&](int c) { return select(layout.getColumn(c) < count, one, 0); });
  if (isSplit)
    storeSplitV(tile, rows, v.data);
  else
    tile.store(v);

  b.when(overlaps.isMine(), [&] {
    syncWarp(b);
    Numbers row = computeRowOfT(layout.shape.getMaxColumns(), count,
                                [&](int row, int column) {
                                  return overlaps.at(b.i32(row), b.i32(column));
                                });
    if (isSplit)
      return b.when(rows > 0, [&] {
        padSplitV(v.data, rows, layout.lane, kWarpSize);
        storeSplitT(layout, row, t.data);
      });
    storeRowOfT(t, count, row);
  });
}

} // namespace mlir::kx

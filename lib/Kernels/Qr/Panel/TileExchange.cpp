//===- TileExchange.cpp - How the threads of a tile talk ------------------===//

#include "TileExchange.h"

namespace mlir::kx {

TileExchange::TileExchange(const TileLayout &layout, Type element)
    : layout(layout), b(layout.getBuilder()), round(b.i32(0)) {
  ResidentAttr shape = layout.shape;
  const Team &team = layout.team;
  // A thread's part of a column takes an odd number of 16-byte words, so that
  // the parts of a warp fall in different banks.
  int perWord = 16 / getElementBytes(element);
  int partSize =
      ((shape.getRowRegisters() + perWord - 1) / perWord | 1) * perWord;
  int threads = kWarpSize * shape.getRowWarps();
  columnSize = threads / shape.getColumnLanes() * partSize;
  Int part = team.getThread() % threads / shape.getColumnLanes();
  columnBuffers = team.allocate(element, 2 * columnSize) + part * partSize;
  if (!layout.splitsRows())
    return;
  sums.emplace(team, TeamSum::Shape{.element = element,
                                    .length = shape.getMaxColumns(),
                                    .parts = shape.getRowWarps(),
                                    .alternates = true,
                                    .noticeLength = shape.getMaxColumns()});
  team.open();
}

Numbers TileExchange::shareColumn(ArrayRef<Number> column, Bool isOwner) {
  if (layout.getColumnStep() == 1)
    return Numbers(column);
  Ptr buffer = columnBuffers + (round & 1) * columnSize;
  b.when(isOwner, [&] { buffer.storeVector(column); });
  if (layout.splitsColumns())
    layout.team.sync();
  else
    syncWarp(b);
  round = round + 1;
  return buffer.loadVector(static_cast<int>(column.size()));
}

void TileExchange::reduce(MutableArrayRef<Number> values, Combine combine,
                          MutableArrayRef<Number> row, Int rowIndex) {
  int rowLanes = layout.shape.getRowLanes();
  int columnLanes = layout.shape.getColumnLanes();
  if (!sums) {
    for (Number &value : values)
      value = combineLanes(value, rowLanes, columnLanes, combine);
    if (rowLanes > 1)
      for (Number &entry : row)
        entry = shuffle(
            entry, layout.getLaneAt(rowIndex % rowLanes, layout.columnLane));
    return;
  }

  // Each column's total is the business of some lanes, and one speaks for them.
  int registers = layout.shape.getColumnRegisters();
  int sharers = rowLanes / registers;
  Int first = layout.columnLane * registers;
  Int place = first + layout.rowLane / sharers;
  Ptr myRow = sums->getNotice() + first;
  if (!row.empty())
    b.when(layout.getRow(0) == rowIndex % rowLanes,
           [&] { myRow.storeVector(row); });
  Number ofWarp = scatterLanes(values, rowLanes, columnLanes, combine);
  b.when(layout.rowLane % sharers == 0,
         [&] { sums->post(layout.warp, place, ofWarp); });

  Number total = sums->combine(place, combine, !row.empty()).front();
  for (int c = 0; c < registers; ++c)
    values[c] =
        shuffle(total, layout.getLaneAt(b.i32(c * sharers), layout.columnLane));
  if (!row.empty())
    llvm::copy(myRow.loadVector(registers), row.begin());
}

SmallVector<ColumnScale> equilibrate(Tile &tile, TileExchange &exchange) {
  Numbers largest;
  for (int c = 0; c < tile.getColumns(); ++c)
    largest.push_back(
        reduceTree(llvm::map_to_vector(tile.getColumn(c), absParts), larger));
  exchange.reduce(largest, larger);
  SmallVector<ColumnScale> scales;
  for (int c = 0; c < tile.getColumns(); ++c) {
    scales.push_back(ColumnScale::of(largest[c]));
    for (int r = 0; r < tile.getRows(); ++r)
      tile(r, c) = tile(r, c) * scales[c].forward;
  }
  return scales;
}

} // namespace mlir::kx

//===- Tile.cpp - A matrix dealt out to the registers of a team -----------===//

#include "Kx/Kernels/Layouts/Tile.h"

namespace mlir::kx {

TileLayout::TileLayout(const Team &team, ResidentAttr shape)
    : shape(shape), team(team), lane(getLaneIndex(team.getBuilder())),
      warp(team.getWarp()) {
  int lanes = kWarpSize / countMatrices(shape);
  matrix = lanes == kWarpSize ? lane.constant(0) : lane / lanes;
  firstLane = matrix * lanes;
  rowLane = lane / shape.getColumnLanes() % shape.getRowLanes();
  columnLane = lane % shape.getColumnLanes();
  firstRow = rowLane;
  firstColumn = columnLane;
  if (splitsRows()) {
    Int warpsAbove = team.getRank() * team.getWarps() + warp;
    firstRow = firstRow + warpsAbove * shape.getRowsPerWarp();
  }
  if (splitsColumns())
    firstColumn = firstColumn + warp * shape.getColumnLanes();
}

Bool TileLayout::isBelowDiagonal(int r, int c) const {
  if (r * getRowStep() >= (c + 1) * getColumnStep())
    return getBuilder().boolean(true);
  if (!splitsRows() && (r + 1) * getRowStep() <= c * getColumnStep())
    return getBuilder().boolean(false);
  return getRow(r) > getColumn(c);
}

Bool TileLayout::isOnDiagonal(int r, int c) const {
  // Only the first warp's rows reach the diagonal.
  if (r * getRowStep() >= (c + 1) * getColumnStep() ||
      (r + 1) * getRowStep() <= c * getColumnStep())
    return getBuilder().boolean(false);
  return getRow(r) == getColumn(c);
}

void Tile::forEachElement(const Matrix &matrix,
                          function_ref<void(int, int, Ptr, Bool)> visit) const {
  Matrix mine = matrix.from(layout.getRow(0), layout.getColumn(0));
  Int rows = mine.rows.toI32(), columns = mine.columns.toI32();
  Int down = mine.rowStride * layout.getRowStep();
  Int right = mine.columnStride * layout.getColumnStep();
  Ptr row = mine.data;
  for (int r = 0; r < getRows(); ++r, row = row + down) {
    Bool hasRow = rows > int64_t{r} * layout.getRowStep();
    for (int c = 0; c < getColumns(); ++c)
      visit(r, c, row + right * c,
            hasRow & (columns > c * layout.getColumnStep()));
  }
}

Tile::Tile(const TileLayout &layout, const Matrix &source)
    : Registers(layout.shape.getRowRegisters(),
                layout.shape.getColumnRegisters(),
                layout.getBuilder().real(source.getElementType(), 0)),
      layout(layout) {
  forEachElement(source, [&](int r, int c, Ptr address, Bool valid) {
    (*this)(r, c) = address.loadIf(valid);
  });
}

void Tile::store(const Matrix &target) const {
  forEachElement(target, [&](int r, int c, Ptr address, Bool valid) {
    address.storeIf(valid, (*this)(r, c));
  });
}

Numbers Tile::getColumn(int c, int first) const {
  Numbers column;
  for (int r = first; r < getRows(); ++r)
    column.push_back((*this)(r, c));
  return column;
}

} // namespace mlir::kx

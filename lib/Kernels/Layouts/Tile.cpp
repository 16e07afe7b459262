//===- Tile.cpp - A matrix dealt out to the registers of a team -----------===//

#include "Kx/Kernels/Layouts/Tile.h"

#include "Kx/Kernels/Hardware/Cluster.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

/// One for each of a multiprocessor's schedulers.
static constexpr int kIndependentWarps = 4;

static int getTeamLanes(ResidentAttr shape) {
  return shape.getRowLanes() * shape.getColumnLanes();
}

int TileLayout::getTeamsPerBlock(ResidentAttr shape) {
  if (shape.getOwner() > Owner::Warp)
    return 1;
  return kIndependentWarps * kWarpSize / getTeamLanes(shape);
}

int TileLayout::getMaxThreads(ResidentAttr shape) {
  return getTeamsPerBlock(shape) * getTeamLanes(shape) * shape.getRowWarps() *
         shape.getColumnWarps();
}

TileLayout::TileLayout(Builder &b, ResidentAttr shape)
    : shape(shape), lane(getLaneIndex(b)), warp(getWarpIndex(b)) {
  bool isCluster = shape.getBlocks() > 1;
  block = isCluster ? getClusterRank(b) : b.i32(0);
  blocks = isCluster ? getClusterSize(b) : b.i32(1);

  int lanes = getTeamLanes(shape);
  int teams = getTeamsPerBlock(shape);
  team = (getBlockIndex(b) / blocks).toI64() * teams;
  if (teams > 1)
    team = team + getThreadIndex(b) / lanes;

  firstLane = lanes == kWarpSize ? b.i32(0) : lane & -lanes;
  rowLane = lane / shape.getColumnLanes() % shape.getRowLanes();
  columnLane = lane % shape.getColumnLanes();
  firstRow = rowLane;
  firstColumn = columnLane;
  if (splitsRows()) {
    Int warpsAbove = block * (getBlockSize(b) / kWarpSize) + warp;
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
  Int step = mine.rowStride * layout.getRowStep();
  Ptr row = mine.data;
  for (int r = 0; r < getRows(); ++r, row = row + step) {
    Bool hasRow = rows > int64_t{r} * layout.getRowStep();
    for (int c = 0; c < getColumns(); ++c) {
      int offset = c * layout.getColumnStep();
      visit(r, c, row + offset, hasRow & (columns > offset));
    }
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

Reals Tile::getColumn(int c, int first) const {
  Reals column;
  for (int r = first; r < getRows(); ++r)
    column.push_back((*this)(r, c));
  return column;
}

} // namespace mlir::kx

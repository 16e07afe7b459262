//===- Tile.h - A matrix dealt out to the registers of a team ---*- C++ -*-===//
//
// A #kx.resident schedule gives a matrix part of a warp, or a whole team.
// Columns are dealt out in turn, and so are rows within a warp, so that every
// thread keeps some work as a factorization moves down the diagonal.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_LAYOUTS_TILE_H
#define KX_KERNELS_LAYOUTS_TILE_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// Which elements this thread holds: register (r, c) is the element at
/// (getRow(r), getColumn(c)). Indices are i32.
class TileLayout {
public:
  TileLayout(const Team &team, ResidentAttr shape);

  /// The matrices that one team holds: several if each has part of a warp.
  static int countMatrices(ResidentAttr shape) {
    return kWarpSize / (shape.getRowLanes() * shape.getColumnLanes());
  }
  static bool splitsRows(ResidentAttr shape) {
    return shape.getRowWarps() * shape.getBlocks() > 1;
  }

  Builder &getBuilder() const { return lane.getBuilder(); }
  bool splitsRows() const { return splitsRows(shape); }
  bool splitsColumns() const { return shape.getColumnWarps() > 1; }

  /// How far apart a thread's rows, and its columns, are.
  int getRowStep() const { return shape.getRowLanes(); }
  int getColumnStep() const {
    return shape.getColumnLanes() * shape.getColumnWarps();
  }
  Int getRow(int r) const { return firstRow + int64_t{r} * getRowStep(); }
  Int getColumn(int c) const {
    return firstColumn + int64_t{c} * getColumnStep();
  }

  /// Where register (r, c) lies. Both fold wherever all threads agree.
  Bool isBelowDiagonal(int r, int c) const;
  Bool isOnDiagonal(int r, int c) const;

  /// The lane of this matrix and warp at a place in the grid of lanes.
  Int getLaneAt(Int row, Int column) const {
    return firstLane + row * shape.getColumnLanes() + column;
  }

  ResidentAttr shape;
  Team team;
  /// Which of the team's matrices the thread has.
  Int matrix;
  Int lane, warp, rowLane, columnLane;

private:
  Int firstLane, firstRow, firstColumn;
};

class Tile : public Registers<Number> {
public:
  /// Loads `source`, padded with zeros.
  Tile(const TileLayout &layout, const Matrix &source);

  /// Stores the part that `target` has room for.
  void store(const Matrix &target) const;

  /// Registers `first` and up of column register `c`.
  Numbers getColumn(int c, int first = 0) const;
  Type getElementType() const { return (*this)(0, 0).getType(); }

  const TileLayout &layout;

private:
  void forEachElement(const Matrix &matrix,
                      function_ref<void(int, int, Ptr, Bool)> visit) const;
};

} // namespace mlir::kx

#endif // KX_KERNELS_LAYOUTS_TILE_H

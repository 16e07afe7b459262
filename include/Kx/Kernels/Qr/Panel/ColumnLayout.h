//===- ColumnLayout.h - Threads that each own part of a column --*- C++ -*-===//

#ifndef KX_KERNELS_QR_PANEL_COLUMNLAYOUT_H
#define KX_KERNELS_QR_PANEL_COLUMNLAYOUT_H

#include "Kx/Kernels/Collectives/TeamSum.h"

namespace mlir::kx {

/// Thread i of a block works on column i % columns, so a row lies across
/// neighbouring lanes.
class ColumnLayout {
public:
  /// It combines numbers of the type `wide`, whose parts are f64.
  ColumnLayout(const Team &team, int columns, Type wide);

  int getColumns() const { return columns; }
  int getRowsPerWarp() const { return kWarpSize / columns; }
  int getRowsPerBlock() const { return team.getMaxWarps() * getRowsPerWarp(); }

  Int getColumn() const { return thread % columns; }
  Int getRowInWarp() const { return thread % kWarpSize / columns; }
  Int getRowInBlock() const { return thread / columns; }

  Bool isFirstBlock() const { return team.getRank() == 0; }
  /// Over all the blocks.
  Int getWarp() const { return team.getRank() * team.getMaxWarps() + warp; }
  Int getWarpCount() const { return team.getBlocks() * team.getMaxWarps(); }

  /// Reserves `count` elements of shared memory for each warp.
  Ptr allocateForWarp(Type element, int count) const {
    return team.allocate(element, team.getMaxWarps() * count) + warp * count;
  }

  /// The `value` of the lane that has `column` of the same row.
  Number getFromColumn(Number value, Int column) const {
    return shuffle(value, (thread & (kWarpSize - columns)) + column);
  }

  /// Combines `value` over the threads of each column. It is a barrier
  /// too.
  Number allReduce(Number value, Combine combine = add);

  Team team;

private:
  int columns;
  Int thread, warp;
  TeamSum sums;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_PANEL_COLUMNLAYOUT_H

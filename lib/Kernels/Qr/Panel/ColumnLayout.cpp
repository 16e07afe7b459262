//===- ColumnLayout.cpp - Threads that each own part of a column ----------===//

#include "Kx/Kernels/Qr/Panel/ColumnLayout.h"

namespace mlir::kx {

ColumnLayout::ColumnLayout(const Team &team, int columns, Type wide)
    : team(team), columns(columns), thread(team.getThread()),
      warp(team.getWarp()), sums(team, {.element = wide,
                                        .length = columns,
                                        .parts = team.getMaxWarps(),
                                        .alternates = true}) {}

Number ColumnLayout::allReduce(Number value, Combine combine) {
  Number ofWarp = combineLanes(value, getRowsPerWarp(), columns, combine);
  team.getBuilder().when(getRowInWarp() == 0,
                         [&] { sums.post(warp, getColumn(), ofWarp); });
  return sums.combine(getColumn(), combine).front();
}

} // namespace mlir::kx

//===- TileExchange.h - How the threads of a tile talk ----------*- C++ -*-===//
//
// A factorization is a chain of rounds, and each round has exactly one barrier
// for each level (warp, block, cluster) that it crosses. Rounds use two sets of
// buffers in turn, so that none needs a second barrier to protect its reads.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_KERNELS_QR_PANEL_TILEEXCHANGE_H
#define KX_LIB_KERNELS_QR_PANEL_TILEEXCHANGE_H

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Layouts/Tile.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"

namespace mlir::kx {

class TileExchange {
public:
  /// Sets up the shared memory. This overlaps with a tile's loads in flight.
  TileExchange(const TileLayout &layout, Type element);

  /// Gives every thread the `column` of the thread in its rows that `isOwner`.
  Numbers shareColumn(ArrayRef<Number> column, Bool isOwner);

  /// Combines each of `values` over the threads that hold the same columns.
  /// With rows split among warps there is one value for each column register.
  ///
  /// Each of `row`, if given, is replaced by that of the thread that holds row
  /// `rowIndex` of the tile in the same columns.
  void reduce(MutableArrayRef<Number> values, Combine combine = add,
              MutableArrayRef<Number> row = {}, Int rowIndex = {});

private:
  const TileLayout &layout;
  Builder &b;
  int columnSize;
  Ptr columnBuffers;
  /// The columns that have been shared.
  Var<Int> round;
  /// Where rows are split among warps. A column's place in it is columnLane *
  /// registers + register.
  std::optional<TeamSum> sums;
};

/// Scales each column of `tile` to a largest entry near 1, so that no sum
/// overflows. It takes one round.
SmallVector<ColumnScale> equilibrate(Tile &tile, TileExchange &exchange);

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_PANEL_TILEEXCHANGE_H

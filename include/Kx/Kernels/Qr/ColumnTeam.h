//===- ColumnTeam.h - Threads that each own part of a column ----*- C++ -*-===//
//
// Thread i of a block works on column i % columns, so a row lies across
// neighbouring lanes. One block or several share a matrix.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_QR_COLUMNTEAM_H
#define KX_KERNELS_QR_COLUMNTEAM_H

#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

/// The `count` blocks that share a matrix, of which this one is `rank`. If
/// there are several, the launch is cooperative.
struct Sharers {
  Int rank, count;
  /// An i32 in global memory that starts at zero.
  Ptr counter;
  /// Global memory for `count` * `getPartialsPerBlock` f64 values.
  Ptr partials;

  /// `array` is the count of `ColumnTeam::sumArray`, if that is called.
  static int getPartialsPerBlock(int columns, int array) {
    return 2 * (columns + array);
  }
};

class ColumnTeam {
public:
  using Combine = function_ref<Real(Real, Real)>;

  ColumnTeam(Builder &b, int columns, int warps, const Sharers &sharers);

  int getColumns() const { return columns; }
  int getRowsPerWarp() const { return kWarpSize / columns; }
  int getRowsPerBlock() const { return warps * getRowsPerWarp(); }
  Int getColumn() const { return thread % columns; }
  Int getRowInWarp() const { return thread % kWarpSize / columns; }
  Int getRowInBlock() const { return thread / columns; }
  const Sharers &getSharers() const { return sharers; }
  Bool isFirstBlock() const { return sharers.rank == 0; }
  /// Over all the blocks.
  Int getWarp() const { return sharers.rank * warps + warp; }
  Int getWarpCount() const { return sharers.count * warps; }

  /// Reserves `count` elements of shared memory for each warp.
  Ptr allocateForWarp(Type element, int count) const {
    return allocateShared(b, element, warps * count) + warp * count;
  }

  /// The `value` of the lane that has `column` of the same row.
  Real getFromColumn(Real value, Int column) const {
    return shuffle(value, (thread & (kWarpSize - columns)) + column);
  }

  /// Combines an f64 `value` over the threads of each column, in a fixed order,
  /// so that all get the same bits. Zero must be neutral. It is a barrier too.
  Real allReduce(Real value, Combine combine);

  /// Sums `count` f64 values in `shared` over the blocks, in place. It is
  /// called at most once, between block barriers.
  void sumArray(Ptr shared, int count);

private:
  Real reduceInWarp(Real value, Combine combine) const;
  Real reduceInBlock(Real value, Combine combine) const;
  Real reduceAcrossBlocks(Real value, Combine combine);

  Builder &b;
  int columns, warps;
  Sharers sharers;
  Int thread, warp;
  Ptr warpResults, blockResults;
  Var<Int> round;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_COLUMNTEAM_H

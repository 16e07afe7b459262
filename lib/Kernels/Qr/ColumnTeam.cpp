//===- ColumnTeam.cpp - Threads that each own part of a column ------------===//

#include "Kx/Kernels/Qr/ColumnTeam.h"

namespace mlir::kx {

/// The partial results that a thread loads before it waits for any.
static constexpr int kLoadsInFlight = 4;

ColumnTeam::ColumnTeam(Builder &b, int columns, int warps,
                       const Sharers &sharers)
    : b(b), columns(columns), warps(warps), sharers(sharers),
      thread(getThreadIndex(b)), warp(getWarpIndex(b)),
      warpResults(allocateShared(b, b.getF64Type(), warps * columns)),
      blockResults(allocateShared(b, b.getF64Type(), columns)),
      round(b.i32(0)) {}

Real ColumnTeam::reduceInWarp(Real value, Combine combine) const {
  for (int distance = columns; distance < kWarpSize; distance *= 2)
    value = combine(value, shuffleXor(value, distance));
  return value;
}

Real ColumnTeam::reduceInBlock(Real value, Combine combine) const {
  Real ofWarp = reduceInWarp(value, combine);
  (warpResults + (warp * columns + getColumn()))
      .storeIf(getRowInWarp() == 0, ofWarp);
  syncBlock(b);
  b.when(warp == 0, [&] {
    Reals parts;
    int count = warps * columns;
    for (int first = 0; first < count; first += kWarpSize)
      parts.push_back(
          (warpResults + thread + first).loadIf(thread < count - first));
    Real ofBlock = reduceInWarp(reduceTree(parts, combine), combine);
    (blockResults + thread).storeIf(thread < columns, ofBlock);
  });
  syncBlock(b);
  return (blockResults + getColumn()).load();
}

Real ColumnTeam::reduceAcrossBlocks(Real value, Combine combine) {
  // Rounds alternate between two buffers: a block may be one ahead of another.
  Int count = sharers.count * columns;
  Ptr partials = sharers.partials + round % 2 * count;
  (partials + (sharers.rank * columns + thread))
      .storeIf(thread < columns, value);
  round = round + 1;
  syncBlocks(sharers.counter, sharers.count, round);

  int threads = warps * kWarpSize;
  Var<Real> result = value.constant(0);
  b.forRange(thread, count, b.i32(kLoadsInFlight * threads), [&](Int first) {
    Reals parts;
    for (int i = 0; i < kLoadsInFlight; ++i) {
      Int index = first + i * threads;
      parts.push_back((partials + index).loadIf(index < count));
    }
    result = combine(result, reduceTree(parts, combine));
  });
  return reduceInBlock(result, combine);
}

Real ColumnTeam::allReduce(Real value, Combine combine) {
  Var<Real> result = reduceInBlock(value, combine);
  b.when(sharers.count > 1,
         [&] { result = reduceAcrossBlocks(result, combine); });
  return result;
}

} // namespace mlir::kx

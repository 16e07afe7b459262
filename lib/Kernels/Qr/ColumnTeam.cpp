//===- ColumnTeam.cpp - Threads that each own part of a column ------------===//

#include "Kx/Kernels/Qr/ColumnTeam.h"

namespace mlir::kx {

/// The partial results that a thread loads before it waits for any.
static constexpr int kLoadsInFlight = 8;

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

/// Combines every `step`th of `values`, from `begin` and below `end`.
static Real combineEvery(Ptr values, Int begin, Int end, int64_t step,
                         ColumnTeam::Combine combine) {
  Builder &b = values.getBuilder();
  Var<Real> result = b.real(values.getElementType(), 0);
  b.forRange(begin, end, b.i32(kLoadsInFlight * step), [&](Int first) {
    Reals parts;
    for (int i = 0; i < kLoadsInFlight; ++i) {
      Int index = first + i * step;
      parts.push_back((values + index).loadIf(index < end));
    }
    result = combine(result, reduceTree(parts, combine));
  });
  return result;
}

Real ColumnTeam::reduceAcrossBlocks(Real value, Combine combine) {
  // Rounds alternate between two buffers: a block may be one ahead of another.
  Int count = sharers.count * columns;
  Ptr partials = sharers.partials + round % 2 * count;
  (partials + (sharers.rank * columns + thread))
      .storeIf(thread < columns, value);
  round = round + 1;
  syncBlocks(sharers.counter, sharers.count, round);

  return reduceInBlock(combineEvery(partials, thread, count,
                                    int64_t{warps} * kWarpSize, combine),
                       combine);
}

void ColumnTeam::sumArray(Ptr shared, int count) {
  Int threads = b.i32(int64_t{warps} * kWarpSize), end = b.i32(count);
  Ptr totals = sharers.partials + sharers.count * (int64_t{2} * columns);
  Ptr partials = totals + count;
  b.when(sharers.count > 1, [&] {
    b.forRange(thread, end, threads, [&](Int i) {
      (partials + (sharers.rank * count + i)).store((shared + i).load());
    });
    round = round + 1;
    syncBlocks(sharers.counter, sharers.count, round);
    b.forRange(sharers.rank * threads + thread, end, sharers.count * threads,
               [&](Int i) {
                 (totals + i)
                     .store(combineEvery(partials, i, sharers.count * count,
                                         count, std::plus<>()));
               });
    round = round + 1;
    syncBlocks(sharers.counter, sharers.count, round);
    b.forRange(thread, end, threads,
               [&](Int i) { (shared + i).store((totals + i).load()); });
  });
}

Real ColumnTeam::allReduce(Real value, Combine combine) {
  Var<Real> result = reduceInBlock(value, combine);
  b.when(sharers.count > 1,
         [&] { result = reduceAcrossBlocks(result, combine); });
  return result;
}

} // namespace mlir::kx

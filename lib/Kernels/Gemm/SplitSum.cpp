//===- SplitSum.cpp - Adds the partial sums of a split k ------------------===//

#include "Kx/Kernels/Gemm/Gemm.h"

namespace mlir::kx {

/// A thread has this many loads in flight.
static constexpr int kUnroll = 8;

/// Adds the ranges `way`, `way + ways`, ... `first` is in range 0.
static void addRanges(Registers<Number> &sums, Ptr first, Int rangeStride,
                      Int ranges, Int way, Int ways) {
  Builder &b = first.getBuilder();
  b.forRange(way, ranges, ways * kUnroll, [&](Int start) {
    Numbers terms[kSplitSumColumns];
    for (int i = 0; i < kUnroll; ++i) {
      Int range = start + ways * i;
      Bool exists = range < ranges;
      Numbers loaded = (first + select(exists, range, start) * rangeStride)
                           .loadVector(kSplitSumColumns);
      for (int j = 0; j < kSplitSumColumns; ++j)
        terms[j].push_back(select(exists, loaded[j], 0));
    }
    for (int j = 0; j < kSplitSumColumns; ++j)
      sums(j) = sums(j) + sum(terms[j]);
  });
}

void emitSplitSum(Builder &b, const GemmSplit &split, Int ways,
                  const GemmOutput &output) {
  // Neighbouring lanes take neighbouring groups, and the ways lie above them.
  ways = ways.toI32();
  Int groupsInWarp = kWarpSize / ways;
  Int lane = getLaneIndex(b), way = lane / groupsInWarp;
  Int warp = getBlockIndex(b) * (kSplitSumThreads / kWarpSize) +
             getThreadIndex(b) / kWarpSize;
  Int group = warp * groupsInWarp + lane % groupsInWarp;

  Int rows = output.d.first.rows.toI32();
  Int columns = output.d.first.columns.toI32();
  Int groupsInRow = ceilDiv(columns, kSplitSumColumns);
  Int column = group % groupsInRow * kSplitSumColumns;
  Int row = group / groupsInRow % rows, matrix = group / groupsInRow / rows;
  Bool isInside = (matrix < output.d.size) & output.selection.contains(matrix);
  if (split.isUpper)
    isInside = isInside & (row < column + kSplitSumColumns);

  Type sumType = split.partials.first.getElementType();
  Registers<Number> sums(kSplitSumColumns, 1, b.real(sumType, 0));
  addRanges(sums, split.partials[matrix].at(row, column),
            output.d.size * split.partials.stride,
            select(isInside, split.count.toI32(), 0), way, ways);
  for (int mask = kWarpSize / 2; mask > 0; mask /= 2)
    b.when(groupsInWarp <= mask, [&] {
      for (int j = 0; j < kSplitSumColumns; ++j)
        sums(j) = sums(j) + shuffleXor(sums(j), mask);
    });

  b.when(isInside & (way == 0),
         [&] { storeRun(output, matrix, row, column, sums.read()); });
}

} // namespace mlir::kx

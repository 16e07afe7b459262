//===- SplitForm.cpp - The split form of V and T, stored ------------------===//
//
// A row of A that is r times lighter than a reflector's own row has an entry
// near 1 / r in that reflector, and needs all its digits. Chance makes single
// entries as small, and the update is slower on wide rows. So only a run of
// small entries counts, along a row or down a column.
//
//===----------------------------------------------------------------------===//

#include "SplitForm.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

static constexpr int64_t kPiece = 8;

static constexpr size_t kSplitRun = 4;
/// In a V of fewer rows the small entries may not make up a run, so each
/// counts.
static constexpr int kMinHeightForRuns = 3 * kSplitWidth;

/// Lower than V's limit, as it holds for the least of all entries.
static constexpr double kSmallestOfT = 0x1p-23;

Bool isAnyBelow(ArrayRef<Number> magnitudes, double limit) {
  // The sum wraps around, which orders the bits as before but with zero last.
  auto getRank = [](Number x) { return x.getBits() + INT32_MAX; };
  Int least = getRank(magnitudes.front());
  for (Number magnitude : magnitudes.drop_front())
    least = min(least, getRank(magnitude));
  return least < getRank(magnitudes.front().constant(limit));
}

static Numbers getMagnitudes(ArrayRef<Number> entries) {
  return llvm::map_to_vector(entries, [](Number x) { return abs(x); });
}

Number getLargestMagnitude(ArrayRef<Number> entries) {
  return reduceTree(getMagnitudes(entries),
                    [](Number x, Number y) { return max(x, y); });
}

Bool needsWideV(ArrayRef<Numbers> rows, Int height, bool weighsRows) {
  Numbers entries, runs;
  for (const Numbers &row : rows) {
    entries.append(row);
    runs.push_back(getLargestMagnitude(row));
  }
  Number largest = getLargestMagnitude(runs);
  if (!weighsRows)
    return anyLane(largest > kLargestNarrow);
  for (size_t top = 0; top + kSplitRun <= rows.size(); top += kSplitRun)
    for (size_t column = 0; column < rows.front().size(); ++column)
      runs.push_back(getLargestMagnitude(llvm::map_to_vector(
          rows.slice(top, kSplitRun),
          [&](const Numbers &row) { return row[column]; })));

  Var<Bool> isTiny = isAnyBelow(runs, kSmallestOfV);
  height.getBuilder().when(height < kMinHeightForRuns, [&] {
    isTiny = isAnyBelow(getMagnitudes(entries), kSmallestOfV);
  });
  return anyLane(isTiny | (largest > kLargestNarrow));
}

Bool needsWideT(ArrayRef<Number> entries, bool weighsRows) {
  Bool isLarge = getLargestMagnitude(entries) > kLargestNarrow;
  return anyLane(weighsRows ? isAnyBelow(getMagnitudes(entries), kSmallestOfT) |
                                  isLarge
                            : isLarge);
}

/// The upper halves of two f32 values as `high`, and the lower ones as `low`.
static SplitPair cutPair(Number first, Number second) {
  constexpr int kHalfBits = 16, kLowerHalf = (1 << kHalfBits) - 1;
  Int x = first.getBits(), y = second.getBits();
  return {x >> kHalfBits | (y & ~kLowerHalf),
          (x & kLowerHalf) | y << kHalfBits};
}

template <bool IsWide>
static void storeRun(Ptr rows, Int row, Int position,
                     ArrayRef<Number> entries) {
  Ints high, low;
  for (size_t i = 0; i < entries.size(); i += 2) {
    SplitPair pair = (IsWide ? cutPair : splitPair)(
        entries[i] * kSplitScale, entries[i + 1] * kSplitScale);
    high.push_back(pair.high);
    low.push_back(pair.low);
  }
  Int mark = select(position == 0, low[0].constant(kWideMark), 0);
  low[0] = IsWide ? low[0] | mark : low[0] & (mark ^ -1);
  Type word = high.front().getType();
  Int offset = row * kSplitRow + (position ^ (row & 7) * kPiece);
  (rows + offset).as(word).storeVector(high);
  (rows + (offset ^ kSplitWidth)).as(word).storeVector(low);
}

void storeSplit(Bool isWide, function_ref<void(StoreRun)> storeAll) {
  storeAll(storeRun<false>);
  isWide.getBuilder().when(isWide, [&] { storeAll(storeRun<true>); });
}

void padSplitV(Ptr v, Int rows, Int thread, int threads) {
  Builder &b = v.getBuilder();
  auto clear = [&](Ptr first, Int elements) {
    b.forRange(thread * kPiece, elements, b.i32(threads * kPiece), [&](Int i) {
      (first + i).as(b.getI32Type()).storeVector(Ints(4, b.i32(0)));
    });
  };
  clear(v, b.i32(kSplitTile));
  clear(v + kSplitTile + rows * kSplitRow,
        ((0 - rows) & (kSplitWidth - 1)).toI32() * kSplitRow);
}

Ptr locateRowsOfV(const Matrix &v, Int block, Int first, Int rows) {
  Int stored = max(first + kSplitWidth - block * kSplitWidth, 0);
  return v.getRow(block) + select(first < rows, stored, 0) * kSplitRow;
}

} // namespace mlir::kx

//===- SplitHalves.cpp - A plain V as two matrices of f16 -----------------===//

#include "Kx/Kernels/Qr/Update/Halves.h"

#include "SplitForm.h"

namespace mlir::kx {

/// A thread has a square of this order, in which it looks for light rows.
static constexpr int kThreadOrder = 4;

void splitHalves(const Team &team, const Matrix &v, const Matrix &high,
                 const Matrix &low, Ptr light, Int height, bool weighsRows) {
  constexpr int kAcross = kSplitHalvesOrder / kThreadOrder;
  Builder &b = team.getBuilder();
  Int row = team.getThread() / kAcross * kThreadOrder;
  Int column = team.getThread() % kAcross * kThreadOrder;
  Matrix mine = v.from(row, column);
  SmallVector<Numbers> rows(kThreadOrder);
  for (int i = 0; i < kThreadOrder; ++i)
    for (int j = 0; j < kThreadOrder; ++j)
      rows[i].push_back(mine.at(b.i32(i), b.i32(j))
                            .loadIf((mine.rows > i) & (mine.columns > j)));

  for (int i = 0; i < kThreadOrder; ++i) {
    Ints highs, lows;
    for (int j = 0; j < kThreadOrder; j += 2) {
      SplitPair pair =
          splitPair(rows[i][j] * kSplitScale, rows[i][j + 1] * kSplitScale);
      highs.push_back(pair.high);
      lows.push_back(pair.low);
    }
    auto store = [&](const Matrix &half, ArrayRef<Int> pairs) {
      Ptr first = half.getRow(row + i) + column;
      b.when(
          mine.columns >= kThreadOrder,
          [&] { first.as(b.getI32Type()).storeVector(pairs); },
          [&] {
            for (int j = 0; j < kThreadOrder - 1; ++j)
              (first + j).storeIf(
                  mine.columns > j,
                  unpackVector(pairs[j / 2], b.getF16Type(), 2)[j % 2]);
          });
    };
    b.when(mine.rows > i, [&] {
      store(high, highs);
      store(low, lows);
    });
  }
  Bool isLight = needsWideV(rows, height, weighsRows);
  light.storeIf(isLight & (getLaneIndex(b) == 0), b.i32(1));
}

} // namespace mlir::kx

//===- SplitForm.cpp - The split form of V and T, stored ------------------===//

#include "SplitForm.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/Mma.h"

namespace mlir::kx {

static constexpr int64_t kPiece = 8;

void storeSplit(Ptr rows, Int row, Int position, ArrayRef<Real> entries) {
  Ints high, low;
  for (size_t i = 0; i < entries.size(); i += 2) {
    SplitPair pair =
        splitPair(entries[i] * kSplitScale, entries[i + 1] * kSplitScale);
    high.push_back(pair.high);
    low.push_back(pair.low);
  }
  Type word = high.front().getType();
  Int offset = row * kSplitRow + (position ^ (row & 7) * kPiece);
  (rows + offset).as(word).storeVector(high);
  (rows + (offset ^ kSplitWidth)).as(word).storeVector(low);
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

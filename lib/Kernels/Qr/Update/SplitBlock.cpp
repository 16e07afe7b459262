//===- SplitBlock.cpp - Products with 32 x 32 blocks of V and T -----------===//

#include "SplitBlock.h"

#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Math.h"
#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Hardware/Threads.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::kx {

Fragment removeScale(Fragment product) {
  product.forEach(
      [](int, int, Number &entry) { entry = entry * (1 / kSplitScale); });
  return product;
}

Number subtractScaled(Number entry, Number product) {
  return fma(product, product.constant(-1 / kSplitScale), entry);
}

ColumnScale getStripScale(Number largest, Int rows) {
  // The norm's bound, with a margin, goes to under 2^15. A strip has at most
  // 2^13 rows, so the factor is under 1 and the product finite.
  Builder &b = rows.getBuilder();
  Number count(
      b, b.emit<arith::SIToFPOp>(largest.getType(), max(rows, 1).getValue()));
  Number factor = count * estimateInverseRoot(count) * (1.01 * 0x1p-7);
  return ColumnScale::of(largest * factor, /*exponent=*/7);
}

SplitFragment SplitFragment::from(const Fragment &fragment) {
  SplitFragment split;
  Numbers entries = fragment.read();
  for (size_t i = 0; i < entries.size(); i += 2) {
    SplitPair pair = splitPair(entries[i], entries[i + 1]);
    split.high.push_back(pair.high);
    split.low.push_back(pair.low);
  }
  return split;
}

Fragment SplitFragment::toWords(int rows) const {
  Numbers words;
  for (size_t i = 0; i < 2 * high.size(); ++i) {
    Int word = (i % 8 < 4 ? high : low)[i / 8 * 4 + i % 4];
    words.push_back(Number::fromBits(word, word.getBuilder().getF32Type()));
  }
  return {rows, words};
}

SplitFragment SplitFragment::fromWords(const Fragment &words) {
  SplitFragment split;
  for (auto [i, word] : llvm::enumerate(words.read()))
    (i % 8 < 4 ? split.high : split.low).push_back(word.getBits());
  return split;
}

void SplitBlock::copyFrom(Ptr source, Int thread, Int threads) const {
  shared.getBuilder().forRange(
      thread * kPieceElements, thread.constant(kElements),
      threads * kPieceElements,
      [&](Int i) { copyAsync(shared + i, source + i, 16); });
}

void SplitBlock::copyInWarp(Ptr source) const {
  Int first = getLaneIndex(shared.getBuilder()) * kPieceElements;
  for (int i = 0; i < kElements; i += kWarpSize * kPieceElements)
    copyAsync(shared + first + i, source + first + i, 16);
}

Fragment SplitBlock::multiply(const SplitFragment &left, bool transpose,
                              int terms) const {
  Builder &b = shared.getBuilder();
  Int lane = getLaneIndex(b);
  auto loadTile = [&](int tile, int firstPiece) {
    if (!transpose)
      return loadMatrices(getPiece(lane, b.i32(firstPiece + tile)), 4,
                          /*transpose=*/true);
    return loadMatrices(getPiece(lane % 8, lane / 8 + firstPiece) +
                            int64_t{tile} * 8 * kPieces * kPieceElements,
                        4, /*transpose=*/false);
  };

  // Tensor cores round toward zero. So each sum starts from zero and takes the
  // small products first, and the caller adds it to anything larger.
  int rows = 2 * static_cast<int>(left.high.size());
  Fragment product(rows, kSplitWidth, b.f32(0));
  for (int tile = 0; tile < kTiles; ++tile) {
    Ints high = loadTile(tile, 0);
    auto accumulate = [&](ArrayRef<Int> part, ArrayRef<Int> right) {
      for (size_t step = 0; step < 2; ++step)
        for (int row = 0; row < rows; row += kMmaRows)
          product.accumulate(
              {row, 8 * tile, kMmaRows, 8}, [&](ArrayRef<Number> sums) {
                return mma(MmaType::F16, part.slice(row / 2 + 4 * step, 4),
                           right.slice(2 * step, 2), sums);
              });
    };
    if (terms > 1) {
      accumulate(left.low, high);
      accumulate(left.high, loadTile(tile, kLowPiece));
    }
    accumulate(left.high, high);
  }
  return product;
}

Int SplitBlock::loadMark(Int row) const {
  Builder &b = shared.getBuilder();
  return getPiece(row, b.i32(kLowPiece)).as(b.getF32Type()).load().getBits();
}

} // namespace mlir::kx

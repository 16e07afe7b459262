//===- SplitBlock.cpp - Products with 32 x 32 blocks of V and T -----------===//

#include "SplitBlock.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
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

Number SplitBlock::loadEntry(Int row, Int position) const {
  Builder &b = shared.getBuilder();
  Type single = b.getF32Type();
  Int piece = position / kPieceElements, place = position % kPieceElements;
  Number high = (getPiece(row, piece) + place).load();
  Number low = (getPiece(row, piece + kLowPiece) + place).load();
  return select(isWide(loadMark(row)),
                Number(b, packVector({low, high}, single)),
                high.to(single) + low.to(single));
}

namespace {
/// An operand of a TF32 mma, as its rounding and the rest.
struct Tf32Parts {
  explicit Tf32Parts(ArrayRef<Number> entries) {
    constexpr int kUnit = 1 << 13;
    // A NaN may lose its high part to the carry, but keeps its low part.
    for (Number entry : entries) {
      high.push_back((entry.getBits() + kUnit / 2) & -kUnit);
      Number kept = Number::fromBits(high.back(), entry.getType());
      low.push_back((entry - kept).getBits());
    }
  }
  Ints high, low;
};
} // namespace

Fragment SplitBlock::multiplyWide(const Fragment &left, bool transpose) const {
  Builder &b = shared.getBuilder();
  Int lane = pinHere(getLaneIndex(b)) % kWarpSize;
  FragmentVar product(left.getHeight(), kSplitWidth, b.f32(0));
  b.forRange(b.i32(kTiles), [&](Int step) {
    Fragment run = left.pick(step, 8);
    SmallVector<Tf32Parts> lefts;
    for (int row = 0; row < left.getHeight(); row += kMmaRows)
      lefts.emplace_back(run.getAsLeft(row, 0));
    for (int tile = 0; tile < kTiles; ++tile) {
      Int term = step * 8 + lane % 4 * 2, column = lane / 4 + tile * 8;
      auto load = [&](Int k) {
        return transpose ? loadEntry(column, k) : loadEntry(k, column);
      };
      Tf32Parts right(Numbers{load(term), load(term + 1)});
      for (auto [band, parts] : llvm::enumerate(lefts)) {
        Numbers sums(4, b.f32(0));
        sums = mma(MmaType::TF32, parts.low, right.high, sums);
        sums = mma(MmaType::TF32, parts.high, right.low, sums);
        sums = mma(MmaType::TF32, parts.high, right.high, sums);
        product.update(kMmaRows * static_cast<int>(band), 8 * tile,
                       {kMmaRows, sums}, add);
      }
    }
  });
  return product.get();
}

} // namespace mlir::kx

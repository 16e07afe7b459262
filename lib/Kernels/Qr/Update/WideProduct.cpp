//===- WideProduct.cpp - Products with V and T in f32's range -------------===//

#include "WideProduct.h"

#include "Kx/Kernels/Collectives/TeamSum.h"

namespace mlir::kx {

static constexpr int kHalfBlock = kSplitWidth / 2;

namespace {

/// An operand of TF32 mmas, as its rounding and the rest.
struct Tf32Parts {
  Ints high, low;

  static Tf32Parts of(ArrayRef<Number> entries);
};

/// Decodes the entries of a 16 x 16 square from words of two high and two low
/// parts, for two instructions on 8 columns and then for the other two.
using Decode =
    function_ref<Tf32Parts(int top, ArrayRef<Int> high, ArrayRef<Int> low)>;

} // namespace

Tf32Parts Tf32Parts::of(ArrayRef<Number> entries) {
  constexpr int kUnit = 1 << 13;
  Tf32Parts parts;
  // A NaN may lose its high part to the carry, but keeps its low part.
  for (Number entry : entries) {
    parts.high.push_back((entry.getBits() + kUnit / 2) & -kUnit);
    Number kept = Number::fromBits(parts.high.back(), entry.getType());
    parts.low.push_back((entry - kept).getBits());
  }
  return parts;
}

static Numbers unpackHalves(ArrayRef<Int> words) {
  Numbers halves;
  for (Int word : words)
    halves.append(unpackVector(word, word.getBuilder().getF16Type(), 2));
  return halves;
}

static Tf32Parts decodeWide(int, ArrayRef<Int> high, ArrayRef<Int> low) {
  Builder &b = high.front().getBuilder();
  Numbers entries;
  for (auto [upper, lower] :
       llvm::zip_equal(unpackHalves(high), unpackHalves(low)))
    entries.emplace_back(b, packVector({lower, upper}, b.getF32Type()));
  return Tf32Parts::of(entries);
}

/// These parts are TF32 numbers as they are.
static Tf32Parts decodeNarrow(int, ArrayRef<Int> high, ArrayRef<Int> low) {
  auto widen = [](ArrayRef<Int> words) {
    return llvm::map_to_vector(unpackHalves(words), [](Number part) {
      return part.to(part.getBuilder().getF32Type()).getBits();
    });
  };
  return {widen(high), widen(low)};
}

/// Tensor cores round toward zero, so the small products come first.
static Fragment multiplySquare(const Fragment &left, const Tf32Parts &right) {
  Builder &b = right.high.front().getBuilder();
  Fragment product(left.getHeight(), kHalfBlock, b.f32(0));
  for (int row = 0; row < left.getHeight(); row += kMmaRows) {
    std::array lefts{Tf32Parts::of(left.getAsLeft(row, 0)),
                     Tf32Parts::of(left.getAsLeft(row, 8))};
    auto addTerms = [&](Ints Tf32Parts::*ofLeft, ArrayRef<Int> ofRight) {
      for (auto [step, parts] : llvm::enumerate(lefts))
        for (int column = 0; column < kHalfBlock; column += 8)
          product.accumulate(
              {row, column, kMmaRows, 8}, [&](ArrayRef<Number> sums) {
                return mma(MmaType::TF32, parts.*ofLeft,
                           ofRight.slice(column / 2 + 2 * step, 2), sums);
              });
    };
    addTerms(&Tf32Parts::low, right.high);
    addTerms(&Tf32Parts::high, right.low);
    addTerms(&Tf32Parts::high, right.high);
  }
  return product;
}

Int pinLane(Builder &b) { return pinHere(getLaneIndex(b)) % kWarpSize; }

/// Rows mostly come in one kind, and each kind has code of its own with no
/// branch in it. Its four squares then hide each other's latency.
Fragment multiplyWide(const Fragment &left, const SplitBlock &block,
                      bool transpose, Int lane) {
  Builder &b = lane.getBuilder();
  Int step = lane / 8 % 2, tile = lane / 16;
  auto isWide = [&](Int row) {
    return SplitBlock::isWide(block.loadMark(row));
  };
  int height = left.getHeight();
  FragmentVar product(height, kSplitWidth, b.f32(0));
  auto multiplyAll = [&](Decode decode) {
    for (int top = 0; top < kSplitWidth; top += kHalfBlock)
      for (int first = 0; first < kSplitWidth; first += kHalfBlock) {
        auto load = [&](int firstPiece) {
          return loadMatrices(
              block.getPiece((transpose ? tile : step) * 8 + lane % 8 + top,
                             (transpose ? step : tile) +
                                 (first / 8 + firstPiece)),
              4, !transpose);
        };
        Ints high = load(0), low = load(SplitBlock::kLowPiece);
        int depth = transpose ? first : top;
        product.update(
            0, transpose ? top : first,
            multiplySquare(left.get({0, depth, height, kHalfBlock}),
                           decode(top, high, low)),
            [&](Number sum, Number part) { return depth ? sum + part : part; });
      }
  };
  auto decodeMixed = [&](int top, ArrayRef<Int> upper, ArrayRef<Int> lower) {
    Tf32Parts parts = decodeWide(top, upper, lower),
              narrow = decodeNarrow(top, upper, lower);
    for (int64_t i = 0; i < std::ssize(parts.high); ++i) {
      Bool stays =
          isWide(transpose ? lane / 4 + (top + i / 4 * 8)
                           : lane % 4 * 2 + (top + i / 2 % 2 * 8 + i % 2));
      parts.high[i] = select(stays, parts.high[i], narrow.high[i]);
      parts.low[i] = select(stays, parts.low[i], narrow.low[i]);
    }
    return parts;
  };
  Bool isOwnWide = isWide(lane);
  b.when(
      anyLane(isOwnWide),
      [&] {
        b.when(
            anyLane(!isOwnWide), [&] { multiplyAll(decodeMixed); },
            [&] { multiplyAll(decodeWide); });
      },
      [&] { multiplyAll(decodeNarrow); });
  return product.get();
}

Fragment multiplyWide(const Fragment &left, const SplitBlock &block,
                      bool transpose) {
  return multiplyWide(left, block, transpose, pinLane(left(0, 0).getBuilder()));
}

} // namespace mlir::kx

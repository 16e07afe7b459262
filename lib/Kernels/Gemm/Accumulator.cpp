//===- Accumulator.cpp - A warp's sums of products ------------------------===//

#include "Kx/Kernels/Gemm/Accumulator.h"

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Hardware/PartsScale.h"

namespace mlir::kx {

/// Tensor cores ignore this many low bits of an f32.
static constexpr int kIgnoredBits = 13;
static constexpr int kHalfUnit = 1 << (kIgnoredBits - 1);
/// The largest finite TF32 number.
static constexpr double kLargestTf32 = 0x1.ffcp127;
/// Each step of a short sum may lose a unit in the last place.
static constexpr int kMaxUnsettledSteps = 4;

/// A NaN may lose its high part to the carry, but keeps its low part.
static std::pair<Int, Int> split(Int bits) {
  Type f32 = bits.getBuilder().getF32Type();
  Number scaled = Number::fromBits(bits, f32) * kPartsScale;
  Int high = (scaled.getBits() + kHalfUnit) & -(1 << kIgnoredBits);
  return {high, (scaled - Number::fromBits(high, f32)).getBits()};
}

/// Makes the tensor cores' truncation round to nearest, short of overflow.
static Int roundToTf32(Int bits) {
  Number value = Number::fromBits(bits, bits.getBuilder().getF32Type());
  return select(abs(value) < kLargestTf32, bits + kHalfUnit, bits);
}

static void negate(MutableArrayRef<Int> registers) {
  for (Int &bits : registers)
    bits = bits ^
           (bits.constant(1) << (bits.getType().getIntOrFloatBitWidth() - 1));
}

Accumulator::Accumulator(Builder &b, const MmaShape &shape, Type sumType,
                         int products, bool compensates, bool widens, int rows,
                         int columns)
    : b(b), shape(shape), splitsOperands(products > 1),
      takesLowTimesLow(products == 4), compensates(compensates), widens(widens),
      sumType(sumType) {
  Number zero = b.real(widens ? b.getF64Type() : getPartType(sumType), 0);
  parts.assign(countParts(sumType),
               {{rows, columns, zero},
                {compensates ? rows : 0, columns, zero},
                {splitsOperands ? rows : 0, columns, zero}});
}

void Accumulator::multiply(FragmentVar &into, ArrayRef<Int> lhs,
                           ArrayRef<Int> rhs) const {
  for (int row = 0; row < into.getHeight(); row += shape.rows) {
    ArrayRef<Int> left =
        lhs.slice(row / shape.rows * shape.lhsRegisters, shape.lhsRegisters);
    for (int column = 0; column < into.getWidth(); column += 8) {
      ArrayRef<Int> right =
          rhs.slice(column / 8 * shape.rhsRegisters, shape.rhsRegisters);
      into.accumulate({row, column, shape.rows, 8}, [&](ArrayRef<Number> sums) {
        return mma(widens ? MmaType::WideF64 : shape.type, left, right, sums);
      });
    }
  }
}

SmallVector<Accumulator::Factor, 2>
Accumulator::prepare(ArrayRef<Int> fragments) const {
  SmallVector<Factor, 2> factors(parts.size());
  for (auto [i, bits] : llvm::enumerate(fragments)) {
    Factor &factor = factors[i % parts.size()];
    if (splitsOperands)
      std::tie(factor.high.emplace_back(), factor.low.emplace_back()) =
          split(bits);
    else if (widens)
      factor.high.push_back(
          Number::fromBits(bits, b.getF32Type()).widen().getBits());
    else
      factor.high.push_back(shape.type == MmaType::TF32 ? roundToTf32(bits)
                                                        : bits);
  }
  return factors;
}

void Accumulator::add(Sums &sums, const Factor &lhs, const Factor &rhs) const {
  if (!splitsOperands)
    return multiply(compensates ? sums.high : sums.total, lhs.high, rhs.high);
  multiply(sums.low, lhs.low, rhs.high);
  multiply(sums.high, lhs.high, rhs.high);
  multiply(sums.low, lhs.high, rhs.low);
  if (takesLowTimesLow)
    multiply(sums.low, lhs.low, rhs.low);
}

void Accumulator::add(ArrayRef<Int> lhs, ArrayRef<Int> rhs) {
  SmallVector<Factor, 2> left = prepare(lhs), right = prepare(rhs);
  for (auto [sums, factor] : llvm::zip_equal(parts, right))
    add(sums, left[0], factor);
  if (parts.size() == 2) {
    add(parts[1], left[1], right[0]);
    negate(right[1].high);
    negate(right[1].low);
    add(parts[0], left[1], right[1]);
  }
  if (compensates)
    unsettledSteps += static_cast<int>(parts.size());
  if (splitsOperands && unsettledSteps == kMaxUnsettledSteps)
    settle();
}

void Accumulator::settle(Sums &sums) const {
  auto &[total, high, low] = sums;
  for (int i = 0; i < high.getRows(); ++i)
    for (int j = 0; j < high.getColumns(); ++j) {
      Number before = total(i, j);
      Number term = high(i, j);
      if (splitsOperands)
        term = low(i, j) + term;
      total(i, j) = before + term;
      Number carry = term - (total(i, j) - before);
      // The carry of an infinite total is NaN. Split sums are then redone.
      high(i, j) =
          splitsOperands ? carry : select(abs(carry) < INFINITY, carry, 0);
      if (splitsOperands)
        low(i, j) = b.f32(0);
    }
}

void Accumulator::settle() {
  if (std::exchange(unsettledSteps, 0) == 0)
    return;
  for (Sums &sums : parts)
    settle(sums);
}

FragmentVar Accumulator::finish() {
  FragmentVar result = parts.front().total;
  result.forEach([&](int i, int j, Var<Number> &entry) {
    entry =
        fromParts(llvm::map_to_vector(parts, [&](const Sums &sums) -> Number {
          if (!compensates)
            return sums.total(i, j);
          Number sum = sums.total(i, j) + sums.high(i, j);
          return splitsOperands ? sum * kPartsSumScale : sum;
        })).to(sumType);
  });
  return result;
}

} // namespace mlir::kx

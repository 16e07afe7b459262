//===- Activation.cpp - kx.activate in a matmul's kernel ------------------===//
//
// All but ReLU are x times a distribution function that is symmetric about 0.
// That is max(x, 0) - |x| tail(|x|), where nothing cancels, and where |x| can
// be bounded, so that an infinity is never multiplied by 0.
//
// A thread evaluates up to 128 of these in one unrolled block. libclc's exp and
// erfc have branches, tables and divisions, and are several times as long.
//
//===----------------------------------------------------------------------===//

#include "Activation.h"

#include "Kx/Kernels/Hardware/Math.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numbers>

namespace mlir::kx {

/// `coefficients` start with the highest power's.
static Number evaluate(ArrayRef<double> coefficients, Number x) {
  Number value = x.constant(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    value = fma(value, x, x.constant(coefficient));
  return value;
}

/// exp(-scale x). An f64 must not be negative, and gives 2^n exp(r) with a
/// small r.
static Number decay(double scale, Number x) {
  if (x.getType().isF32())
    return estimatePowerOfTwo(x * (-scale * std::numbers::log2e));
  x = x * scale;
  constexpr double kLargest = 700, kShifter = 0x1.8p52;
  constexpr double kLn2Low = 0x1.abc9e3b39803fp-56;
  constexpr int kDegree = 13;
  Number shifted =
      fma(x, x.constant(-std::numbers::log2e), x.constant(kShifter));
  Number n = shifted - kShifter;
  Number r =
      fma(n, x.constant(-kLn2Low), fma(n, x.constant(-std::numbers::ln2), -x));
  SmallVector<double> taylor{1};
  for (int power = 1; power <= kDegree; ++power)
    taylor.insert(taylor.begin(), taylor.front() / power);
  Number twoToN =
      Number::fromBits((shifted.getBits() + 1023) << 52, x.getType());
  return select(x < kLargest, evaluate(taylor, r) * twoToN, 0);
}

namespace {
/// Two numbers whose product is x tail(x). It may be subnormal, and so may the
/// tail, which the card's estimates would flush to 0. Neither factor is.
struct Factors {
  Number first, second;
};
} // namespace

/// For the standard normal distribution, with an error in the tail of 2e-8.
static Factors getShortNormalTail(Number x) {
  // The minimax fit of the tail's base-2 logarithm. It keeps falling beyond the
  // fitted range.
  static constexpr double kLogarithm[] = {
      -2.10637791e-06, 3.18043167e-05, -0.000155393383,
      -0.00019941348,  0.00713035744,  -0.0525329113,
      -0.459199071,    -1.15110588,    -1};
  return {x, estimatePowerOfTwo(evaluate(kLogarithm, x))};
}

/// The same with a small relative error, however small the tail.
static Factors getNormalTail(Number x) {
  // The tail times exp(x^2 / 2), as a function of (x - 4) / (x + 4). For f32 it
  // is the minimax fit up to x = 15, with a relative error of eps (1 + x^2 /
  // 4).
  static constexpr double kScaledF32[] = {
      0.000750627031, 0.000431210834, -0.0085665808, 0.0308692947,
      -0.0716948331,  0.124379908,    -0.170398224,  0.0944106222};
  // For f64 it is the Chebyshev interpolant up to 40, with an error of 1.2e-16.
  static constexpr double kScaledF64[] = {
      1.154392537959033e-09,  6.845951543412793e-09,  4.7152148573768176e-09,
      -4.707128652303342e-08, -8.689416517817889e-08, 2.0261048389718322e-07,
      6.554752868018959e-07,  -8.284376790826747e-07, -4.300575970089448e-06,
      4.63152105939213e-06,   2.8647434603618564e-05, -4.5554951668740724e-05,
      -0.0001871840998720925, 0.000638813868000293,   0.0005075620567878014,
      -0.008492095483938896,  0.03086480410732217,    -0.0717074073376541,
      0.12437925533924184,    -0.17039772154845645,   0.09441064130196901};
  Number scaled =
      evaluate(x.getType().isF32() ? ArrayRef<double>(kScaledF32) : kScaledF64,
               (x - 4) * estimateReciprocal(x + 4));
  Number root = decay(0.25, x * x);
  return {x * root, root * scaled};
}

/// SiLU and the tanh form of GELU are x / (1 + odds). This is odds^power.
static Number getOdds(Activation function, Number x, double power) {
  if (function == Activation::Silu)
    return decay(power, x);
  // (1 + tanh(u)) / 2 is 1 / (1 + exp(-2 u)).
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return decay(power * kSlope, x * evaluate({0.044715, 1}, x * x));
}

static Factors getLogisticTail(Activation function, Number x) {
  Number root = getOdds(function, x, 0.5);
  return {x * root, root * estimateReciprocal(fma(root, root, x.constant(1)))};
}

Number activate(Activation function, Number x, Type result) {
  Builder &b = x.getBuilder();
  auto atLeast = [&](double bound) {
    return Number(b, arith::MaximumFOp::create(b, x.getValue(),
                                               x.constant(bound).getValue()));
  };
  if (function == Activation::Relu)
    return atLeast(0);

  // From here on, x tail(x) is 0 even in f64.
  constexpr double kFar = 1000;
  // Rounding to these types hides the far tail, so shorter forms will do.
  bool isShort = x.getType().isF32() &&
                 (result.isF16() || result.getIntOrFloatBitWidth() < 16);
  if (isShort && function != Activation::Gelu) {
    Number near = atLeast(-kFar);
    return near * estimateReciprocal(1 + getOdds(function, near, 1));
  }
  Number size(b, arith::MinNumFOp::create(b, abs(x).getValue(),
                                          x.constant(kFar).getValue()));
  auto [first, second] = function != Activation::Gelu
                             ? getLogisticTail(function, size)
                         : isShort ? getShortNormalTail(size)
                                   : getNormalTail(size);
  return fma(-first, second, atLeast(-0.0));
}

} // namespace mlir::kx

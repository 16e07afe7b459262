//===- Activation.cpp - kx.activate without a math library ----------------===//
//
// All but ReLU are x times a weight from 0 to 1, so the weight needs only a
// small absolute error. Upstream's approximations aim at a relative one, take
// three times the instructions, and do not cover f64.
//
//===----------------------------------------------------------------------===//

#include "Activation.h"

#include "Kx/Kernels/Hardware/Math.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numbers>

namespace mlir::kx {

/// `coefficients` start with the highest power's.
static Real evaluate(ArrayRef<double> coefficients, Real x) {
  Real value = x.constant(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    value = fma(value, x, x.constant(coefficient));
  return value;
}

/// exp(-x) for an f64 that is not negative, as 2^n exp(r) with a small r.
static Real decay(Real x) {
  constexpr double kLargest = 700, kShifter = 0x1.8p52;
  constexpr double kLn2Low = 0x1.abc9e3b39803fp-56;
  constexpr int kDegree = 13;
  Real shifted = fma(x, x.constant(-std::numbers::log2e), x.constant(kShifter));
  Real n = shifted - kShifter;
  Real r =
      fma(n, x.constant(-kLn2Low), fma(n, x.constant(-std::numbers::ln2), -x));
  SmallVector<double> taylor{1};
  for (int power = 1; power <= kDegree; ++power)
    taylor.insert(taylor.begin(), taylor.front() / power);
  Real scale = Real::fromBits((shifted.getBits() + 1023) << 52, x.getType());
  return select(x < kLargest, evaluate(taylor, r) * scale, 0);
}

/// The probability that a standard normal number exceeds `x`, from 0 up.
static Real getNormalTail(Real x) {
  // Its base-2 logarithm: the minimax fit, with an error in the tail of 2e-8.
  // It keeps falling beyond the fitted range.
  static constexpr double kLogarithm[] = {
      -2.10637791e-06, 3.18043167e-05, -0.000155393383,
      -0.00019941348,  0.00713035744,  -0.0525329113,
      -0.459199071,    -1.15110588,    -1};
  // The tail times exp(x^2 / 2), as a function of (x - 4) / (x + 4) for x up to
  // 40: the Chebyshev interpolant, with an error of 1.2e-16.
  static constexpr double kScaled[] = {
      1.154392537959033e-09,  6.845951543412793e-09,  4.7152148573768176e-09,
      -4.707128652303342e-08, -8.689416517817889e-08, 2.0261048389718322e-07,
      6.554752868018959e-07,  -8.284376790826747e-07, -4.300575970089448e-06,
      4.63152105939213e-06,   2.8647434603618564e-05, -4.5554951668740724e-05,
      -0.0001871840998720925, 0.000638813868000293,   0.0005075620567878014,
      -0.008492095483938896,  0.03086480410732217,    -0.0717074073376541,
      0.12437925533924184,    -0.17039772154845645,   0.09441064130196901};
  if (x.getType().isF32())
    return estimatePowerOfTwo(evaluate(kLogarithm, x));
  x = select(x < 40, x, 40);
  return decay(x * x * 0.5) *
         evaluate(kScaled, (x - 4) * estimateReciprocal(x + 4));
}

/// 1 / (1 + exp(-x)), where `x` is `scaled` times ln 2.
static Real getLogistic(Real scaled) {
  if (scaled.getType().isF32())
    return estimateReciprocal(1 + estimatePowerOfTwo(-scaled));
  Real small = decay(abs(scaled) * std::numbers::ln2);
  return select(scaled < 0, small, 1) * estimateReciprocal(1 + small);
}

Real activate(Activation function, Real x) {
  Builder &b = x.getBuilder();
  switch (function) {
  case Activation::Relu:
    return {b, arith::MaximumFOp::create(b, x.getValue(),
                                         x.constant(0).getValue())};
  case Activation::Gelu: {
    Real tail = getNormalTail(abs(x));
    return x * select(x < 0, tail, 1 - tail);
  }
  case Activation::GeluTanh: {
    // (1 + tanh(u)) / 2 is the logistic function of 2 u.
    constexpr double kSlope = 2 * std::numbers::sqrt2 *
                              std::numbers::inv_sqrtpi * std::numbers::log2e;
    return x * getLogistic(x * evaluate({0.044715 * kSlope, kSlope}, x * x));
  }
  case Activation::Silu:
    return x * getLogistic(x * std::numbers::log2e);
  }
  llvm_unreachable("unknown activation");
}

} // namespace mlir::kx

//===- Reflector.cpp - LAPACK's larfg on a scaled column ------------------===//

#include "Kx/Kernels/Qr/Panel/Reflector.h"

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Hardware/Math.h"

namespace mlir::kx {

/// It is about 2^(2 digits) above the subnormal numbers.
double getSafeSquares(Type type) {
  const KxElement &element = getElement(type);
  return std::ldexp(element.getSmallestNormal(), 2 * (element.digits - 1));
}

/// Twice lifts the smallest subnormal's square above `getSafeSquares`.
double getBoost(Type type) {
  const KxElement &element = getElement(type);
  return std::ldexp(1.0, (element.bias + 4 * element.digits) / 4 + 1);
}

ColumnScale ColumnScale::of(Number largest, int exponent) {
  if (largest.isComplex())
    largest = getLargerPart(largest);
  Type type = largest.getType();
  int fractionBits = getElement(type).digits - 1;
  int64_t twiceBias = 2 * int64_t{getElement(type).bias};
  Int biased = (largest.getBits() >> fractionBits) - exponent;
  biased = min(max(biased, 1), twiceBias - 1);
  return {Number::fromBits((twiceBias - biased) << fractionBits, type),
          Number::fromBits(biased << fractionBits, type)};
}

Number getSquaresFloor(ArrayRef<Number> x) {
  Numbers parts;
  for (Number entry : x)
    parts.append(getParts(entry));
  Int bits = parts.front().getBits();
  for (Number part : llvm::drop_begin(parts))
    bits = bits | part.getBits();
  Number floor =
      x.front().constant(getElement(x.front().getType()).getSmallestNormal());
  // The shift drops the sign.
  return select((bits << 1) != 0, floor, 0);
}

Bool needsReflector(Number alpha, Number squares) {
  return (squares != 0) | hasImaginaryPart(alpha);
}

Bool needsBoost(Number alpha, Number squares) {
  Bool isSmall = addSquare(squares, alpha) < getSafeSquares(alpha.getType());
  return isSmall & needsReflector(alpha, squares);
}

/// With the `squares` below the diagonal, tau matches V.
static Reflector findReflector(Number first, Number total, Bool active,
                               std::optional<Number> squares) {
  // Both estimates start before either is refined: this is the critical path.
  Number alpha = getRealPart(first);
  Number roughInverseNorm = estimateInverseRoot(total);
  Number roughNorm = total * roughInverseNorm;
  Number roughScale = estimateReciprocal(abs(alpha) + roughNorm);

  Number excess = fma(-roughNorm, roughNorm, total);
  Number norm = fma(excess, roughInverseNorm * 0.5, roughNorm);
  Number head = abs(alpha) + norm;
  Number inverseNorm = refineReciprocal(roughInverseNorm, norm);
  Number scale = refineReciprocal(roughScale, head);
  Number roughTau = head * inverseNorm;
  Number tau = fma(fma(-roughTau, norm, head), inverseNorm, roughTau);
  if (squares && !first.isComplex()) {
    // One step of Newton's method for tau = 2 / (1 + squares scale^2). A tau of
    // 1 gives Q an exact zero on its diagonal, and must stay.
    Number half = roughTau * -0.5;
    Number defect = fma(half * (*squares * scale), scale, half + 1);
    tau =
        select(head == norm, head.constant(1), fma(defect, roughTau, roughTau));
  }

  Reflector h{.beta = -copySign(norm, alpha),
              .tau = tau,
              .head = copySign(head, alpha),
              .scale = copySign(scale, alpha),
              .weight = -copySign(inverseNorm, alpha)};
  if (first.isComplex()) {
    Number imaginary = getParts(first)[1];
    h.tau = fromParts({tau, imaginary * -h.weight});
    h.head = fromParts({h.head, imaginary});
    Number size = abs2(h.head);
    h.scale = conj(h.head) * refineReciprocal(estimateReciprocal(size), size);
    h.weight = -conj(h.tau) * h.scale;
  }
  h.beta = select(active, h.beta, alpha);
  for (Number *field : {&h.tau, &h.head, &h.scale, &h.weight})
    *field = select(active, *field, 0);
  return h;
}

Reflector Reflector::from(Number first, Number squares, Bool active,
                          bool matchesV) {
  return findReflector(first, addSquare(squares, first), active,
                       matchesV ? std::optional(squares) : std::nullopt);
}

Reflector Reflector::fromTotal(Number first, Number total, Bool active) {
  return findReflector(first, total, active, std::nullopt);
}

} // namespace mlir::kx

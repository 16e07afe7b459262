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

ColumnScale ColumnScale::of(Real largest, int exponent) {
  Type type = largest.getType();
  int fractionBits = getElement(type).digits - 1;
  int64_t twiceBias = 2 * int64_t{getElement(type).bias};
  Int biased = (largest.getBits() >> fractionBits) - exponent;
  biased = min(max(biased, 1), twiceBias - 1);
  return {Real::fromBits((twiceBias - biased) << fractionBits, type),
          Real::fromBits(biased << fractionBits, type)};
}

Real getSquaresFloor(ArrayRef<Real> x) {
  Int bits = x.front().getBits();
  for (Real entry : x.drop_front())
    bits = bits | entry.getBits();
  Real floor =
      x.front().constant(getElement(x.front().getType()).getSmallestNormal());
  // The shift drops the sign.
  return select((bits << 1) != 0, floor, 0);
}

Bool needsBoost(Real alpha, Real squares) {
  Bool isSmall = fma(alpha, alpha, squares) < getSafeSquares(alpha.getType());
  return isSmall & (squares != 0);
}

Reflector Reflector::from(Real alpha, Real squares, Bool active,
                          bool matchesV) {
  // Both estimates start before either is refined: this is the critical path.
  Real total = fma(alpha, alpha, squares);
  Real roughInverseNorm = estimateInverseRoot(total);
  Real roughNorm = total * roughInverseNorm;
  Real roughScale = estimateReciprocal(abs(alpha) + roughNorm);

  Real excess = fma(-roughNorm, roughNorm, total);
  Real norm = fma(excess, roughInverseNorm * 0.5, roughNorm);
  Real head = abs(alpha) + norm;
  Real inverseNorm = refineReciprocal(roughInverseNorm, norm);
  Real scale = refineReciprocal(roughScale, head);
  Real roughTau = head * inverseNorm;
  Real tau = fma(fma(-roughTau, norm, head), inverseNorm, roughTau);
  if (matchesV) {
    // One step of Newton's method for tau = 2 / (1 + squares scale^2). A tau of
    // 1 gives Q an exact zero on its diagonal, and must stay.
    Real half = roughTau * -0.5;
    Real defect = fma(half * (squares * scale), scale, half + 1);
    tau =
        select(head == norm, head.constant(1), fma(defect, roughTau, roughTau));
  }

  Reflector reflector;
  reflector.beta = select(active, -copySign(norm, alpha), alpha);
  reflector.tau = select(active, tau, 0);
  reflector.head = select(active, copySign(head, alpha), 0);
  reflector.scale = select(active, copySign(scale, alpha), 0);
  reflector.inverseBeta = select(active, -copySign(inverseNorm, alpha), 0);
  return reflector;
}

} // namespace mlir::kx

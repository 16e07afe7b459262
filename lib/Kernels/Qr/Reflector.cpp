//===- Reflector.cpp - LAPACK's larfg on a scaled column ------------------===//

#include "Kx/Kernels/Qr/Reflector.h"

#include "Kx/Kernels/Hardware/Math.h"

namespace mlir::kx {

namespace {
struct Format {
  int fractionBits, bias;
  /// A squared norm from here up has lost nothing that matters to underflow.
  double safeSquares;
  /// Twice lifts the smallest subnormal's square above `safeSquares`.
  double boost;
  double smallestNormal;
};
} // namespace

static Format getFormat(Type type) {
  return type.isF32() ? Format{23, 127, 0x1p-80, 0x1p56, 0x1p-126}
                      : Format{52, 1023, 0x1p-800, 0x1p340, 0x1p-1022};
}

ColumnScale ColumnScale::of(Real largest, int exponent) {
  Type type = largest.getType();
  Format format = getFormat(type);
  int64_t twiceBias = 2 * int64_t{format.bias};
  Int biased = (largest.getBits() >> format.fractionBits) - exponent;
  biased = min(max(biased, 1), twiceBias - 1);
  return {Real::fromBits((twiceBias - biased) << format.fractionBits, type),
          Real::fromBits(biased << format.fractionBits, type)};
}

Real getSquaresFloor(ArrayRef<Real> x) {
  Int bits = x.front().getBits();
  for (Real entry : x.drop_front())
    bits = bits | entry.getBits();
  Real floor =
      x.front().constant(getFormat(x.front().getType()).smallestNormal);
  // The shift drops the sign.
  return select((bits << 1) != 0, floor, 0);
}

Bool needsBoost(Real alpha, Real squares) {
  Bool isSmall =
      fma(alpha, alpha, squares) < getFormat(alpha.getType()).safeSquares;
  return isSmall & (squares != 0);
}

double getBoost(Type type) { return getFormat(type).boost; }

Reflector Reflector::from(Real alpha, Real squares, Bool active) {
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

  Reflector reflector;
  reflector.beta = select(active, -copySign(norm, alpha), alpha);
  reflector.tau = select(active, tau, 0);
  reflector.head = select(active, copySign(head, alpha), 0);
  reflector.scale = select(active, copySign(scale, alpha), 0);
  reflector.inverseBeta = select(active, -copySign(inverseNorm, alpha), 0);
  return reflector;
}

} // namespace mlir::kx

//===- Crew.cpp - The sweeps that every crew has --------------------------===//

#include "Kx/Kernels/Crew/Crew.h"

#include "Kx/Kernels/Collectives/TeamSum.h"

namespace mlir::kx::loops {

static Real getMagnitude(Real x) { return select(x == x, abs(x), INFINITY); }

void Crew::assign(Range range, const Vector &target, Entries value) {
  forEach(range,
          [&](Int i) { return [&, i, x = value(i)] { target.store(i, x); }; });
}

Real Crew::findLargest(Range range, Entries entry) {
  Var<Real> largest = getNumber(0);
  forEach(range, [&](Int i) {
    return [&, x = entry(i)] { largest = max(largest, getMagnitude(x)); };
  });
  return combine(largest, larger);
}

Int Crew::findPlaceOfLargest(Range range, Entries entry) {
  Var<Real> largest = getNumber(-1);
  Var<Int> place = range.end;
  forEach(range, [&](Int i) {
    return [&, i, x = entry(i)] {
      Real size = getMagnitude(x);
      place = select(size > largest, i, place);
      largest = max(largest, size);
    };
  });
  // The distance from the end travels in the bits of an f64.
  Int distance =
      select(largest == combine(largest, larger), range.end - place, 0);
  Real farthest = combine(
      Real::fromBits(distance.toI64(), b.getF64Type()), [](Real x, Real y) {
        return Real::fromBits(max(x.getBits(), y.getBits()), x.getType());
      });
  return range.end - farthest.getBits().to(range.end.getType());
}

} // namespace mlir::kx::loops

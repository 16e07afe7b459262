//===- HeavyRows.cpp - Rows that outweigh most others ---------------------===//
//
// A row's weight is its largest entry.
//
//===----------------------------------------------------------------------===//

#include "HeavyRows.h"

#include "Kx/Kernels/Qr/Panel/Reflector.h"

namespace mlir::kx::loops {

/// A row is heavy from this multiple of the median row on.
static constexpr double kHeavy = 256;

/// The power of two below the median of the rows that are not zero, by
/// bisecting its exponent.
static Number findMedian(Crew &crew, Range rows, const Vector &weights) {
  const KxElement &element = getElement(crew.getType());
  Var<Number> below = crew.getReal(element.getSmallestNormal());
  Var<Number> step = crew.getReal(std::ldexp(1.0, (element.bias + 1) / 2));
  crew.getBuilder().doWhile([&] {
    Number guess = below * step;
    Number majority = crew.sum(rows, guess.getType(), [&](Int i) {
      Number weight = weights(i);
      return select(weight >= guess, crew.getReal(1),
                    select(weight > 0, crew.getReal(-1), 0));
    });
    Bool rises = (majority > 0) & (guess < INFINITY);
    below = select(rises, guess, below);
    step = select(rises, step, sqrt(step));
    return step >= 2;
  });
  return below;
}

HeavyRows HeavyRows::find(Crew &crew, const Matrix &a, const Vector &weights) {
  Range rows = upTo(a.rows);
  crew.divide(rows, a.columns, [&](Crew &part, Int i) {
    Number weight = part.findLargest(upTo(a.columns), a.getRow(i));
    part.once([&] { weights.store(i, weight); });
  });
  // Mostly no row is light enough to make the largest a heavy one.
  Number largest = crew.findLargest(rows, weights);
  Number lightRows = crew.sum(rows, largest.getType(), [&](Int i) {
    Number weight = weights(i);
    return select(weight * (kHeavy / 2) < largest, weight, 0);
  });
  Var<Number> found = largest;
  crew.getBuilder().when(lightRows > 0,
                         [&] { found = findMedian(crew, rows, weights); });

  // Powers of two leave every dependence exact. No row is scaled up, which
  // would blow up its rounding errors.
  auto lighten = [=, median = Number(found)](Int i, Int j) {
    Number weight = weights(i), entry = a(i, j);
    return select(weight > median * kHeavy,
                  entry * ColumnScale::of(weight).forward * median, entry);
  };
  return {largest > found * kHeavy, {a.rows, a.columns, lighten, {}}};
}

} // namespace mlir::kx::loops

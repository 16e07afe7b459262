//===- Products.cpp - Reference sums and matrix products ------------------===//

#include "Products.h"

namespace mlir::kx::loops {

/// Terms are added in groups, and then the groups. One running sum would lose
/// more digits of a tall f64 column than LAPACK does.
static constexpr int64_t kGroupSize = 128;

/// The columns whose sums are kept on the stack at once.
static constexpr int64_t kStripWidth = 128;

Scalar sum(LoopBuilder &b, Range range, function_ref<Scalar(Scalar)> term) {
  auto addTerm = [&](Scalar i, Scalar partial) { return partial + term(i); };
  auto addGroup = [&](Scalar first, Scalar total) {
    Range group{first, min(first + b.index(kGroupSize), range.end)};
    return total + b.reduce(group, b.real(0), addTerm);
  };
  return b.reduce(range, b.real(0), addGroup, kGroupSize);
}

void combineRows(LoopBuilder &b, const Vector &x, const Matrix &a,
                 function_ref<void(Range, const Vector &)> consume) {
  Vector totals = b.stackVector(kStripWidth);
  Vector partials = b.stackVector(kStripWidth);
  b.forEachPiece(b.upTo(a.columns), kStripWidth, [&](Range strip) {
    Range slots = b.upTo(strip.end - strip.begin);
    b.forEach(slots, [&](Scalar s) { totals.store(s, b.real(0)); });
    b.forEachPiece(b.upTo(a.rows), kGroupSize, [&](Range group) {
      b.forEach(slots, [&](Scalar s) { partials.store(s, b.real(0)); });
      b.forEach(group, [&](Scalar i) {
        Scalar weight = x(i);
        b.forEach(slots, [&](Scalar s) {
          Scalar term = weight * a(i, strip.begin + s);
          partials.store(s, partials(s) + term);
        });
      });
      b.forEach(slots,
                [&](Scalar s) { totals.store(s, totals(s) + partials(s)); });
    });
    consume(strip, {[&](Scalar j) { return totals(j - strip.begin); }});
  });
}

void multiply(LoopBuilder &b, const Matrix &lhs, const Matrix &rhs,
              ElementFn consume) {
  b.forEach(b.upTo(lhs.rows), [&](Scalar i) {
    Vector row{[&](Scalar k) { return lhs(i, k); }};
    combineRows(b, row, rhs, [&](Range strip, const Vector &product) {
      b.forEach(strip, [&](Scalar j) { consume(i, j, product(j)); });
    });
  });
}

void multiplyByTranspose(LoopBuilder &b, const Matrix &lhs, const Matrix &rhs,
                         ElementFn consume) {
  b.forEach(b.upTo(lhs.rows), [&](Scalar i) {
    b.forEach(b.upTo(rhs.rows), [&](Scalar j) {
      consume(i, j, sum(b, b.upTo(lhs.columns), [&](Scalar k) {
                return lhs(i, k) * rhs(j, k);
              }));
    });
  });
}

void copy(LoopBuilder &b, const Matrix &source, const Matrix &target) {
  b.forEachElement(
      source, [&](Scalar i, Scalar j) { target.store(i, j, source(i, j)); });
}

} // namespace mlir::kx::loops

//===- Secular.cpp - The roots of a secular equation ----------------------===//

#include "Secular.h"

namespace mlir::kx::loops {

/// No root is nearer to a pole, given the least weight and nudge of a merge.
static constexpr double kLeastOffset = 0x1p-600;
/// After so many steps, every second one halves the bracket. 64 of those leave
/// no number in it.
static constexpr int kTrustedSteps = 8;

namespace {

/// The terms on one side of a root, and their derivative.
struct Side {
  Number sum, slope;
};

} // namespace

Number SecularEquation::subtract(const Pole &p, const Pole &q) const {
  Number gap = (p.value - q.value) + (p.nudge - q.nudge);
  return isSquared ? gap * ((p.value + p.nudge) + (q.value + q.nudge)) : gap;
}

/// `place` maps the turns to the terms.
static Side addTerms(const SecularEquation &equation, const Lanes &lanes,
                     const Root &x, Range turns, function_ref<Int(Int)> place) {
  Var<Number> sum = x.offset.constant(0), slope = sum;
  lanes.sweep(turns, [&](Int turn) {
    Int k = place(turn);
    Number z = equation.z(k);
    Number ratio =
        z * equation.crew.invert(equation.getDistance(equation.getPole(k), x));
    sum = fma(ratio, z, sum);
    slope = fma(ratio, ratio, slope);
  });
  return {sum, slope};
}

/// The zero in (0, gap) of c - p / x + q / (gap - x). At `t` that has the value
/// `f`, and its two terms have the magnitudes `near` and `far`.
static Number solveModel(Number t, Number gap, Number f, Number near,
                         Number far) {
  Number rest = gap - t, c = f + (near - far), p = near * t, q = far * rest;
  Number root = sqrt(abs2(c * gap - p + q) + p * q * 4);
  // A short step is best found as such, and a long one by where it ends.
  Number ofStep = c * (rest - t) + p + q, ofEnd = c * gap + p + q;
  Number change = f * t * rest * 2;
  Bool isShort = (ofStep > 0) & (abs(change) * 4 < (ofStep + root) * t);
  Bool isPositive = ofEnd > 0;
  Number quotient =
      select(isShort, change, select(isPositive, p * gap * 2, ofEnd - root)) /
      select(isShort, ofStep + root, select(isPositive, ofEnd + root, c * 2));
  return select(isShort, t - quotient, quotient);
}

/// The number that has as many f64 between itself and `low` as `high`.
static Number findMiddle(Number low, Number high) {
  return Number::fromBits(
      low.getBits() + ((high.getBits() - low.getBits()) >> 1), low.getType());
}

/// Each step replaces the terms on either side by one at the nearest pole, with
/// their sum and slope, and solves that model (Li's "middle way"). The first
/// step, halfway between the poles, also tells which of them is nearer.
Root SecularEquation::findRoot(const Lanes &lanes, Int i, Number reach,
                               double tolerance) const {
  Builder &b = crew.getBuilder();
  Bool isLast = i + 1 == terms.end;
  Pole left = getPole(i), right = getPole(min(i + 1, terms.end - 1));
  Number gap = select(isLast, reach * 2, subtract(right, left));

  // The root is at the distance t from its origin, between low and high.
  Var<Bool> isFromRight = b.boolean(false);
  Var<Number> t = gap * 0.5, low = gap.constant(kLeastOffset), high = gap;
  auto getRoot = [&] {
    return Root{{select(isFromRight, right.value, left.value),
                 select(isFromRight, right.nudge, left.nudge)},
                select(isFromRight, -t, t)};
  };
  Var<Int> step = b.i32(0);
  b.doWhile([&] {
    // Both sums start with their far terms, which are the small ones.
    Root x = getRoot();
    Side before =
        addTerms(*this, lanes, x, {terms.begin, i + 1}, std::identity());
    Side after = addTerms(*this, lanes, x, upTo(terms.end - 1 - i),
                          [&](Int turn) { return terms.end - 1 - turn; });
    Numbers totals =
        lanes.add({before.sum, before.slope, after.sum, after.slope});
    before = {totals[0], totals[1]};
    after = {totals[2], totals[3]};
    Number f = (before.sum + after.sum) + constant;
    Number noise = (after.sum - before.sum + constant) * tolerance;
    isFromRight = isFromRight | ((step == 0) & !isLast & (f < 0));

    // From here on f rises with t.
    f = select(isFromRight, -f, f);
    low = select(f < 0, t, low);
    high = select(f < 0, high, t);
    Number near = select(isFromRight, after.slope, before.slope) * t;
    Number far = select(isFromRight, before.slope, after.slope) * (gap - t);
    Number next = solveModel(t, gap, f, near, far);

    // A short step shrinks f by at least its own relative length.
    Bool isInside = (next >= low) & (next <= high) & (next < gap);
    Number length = abs(next - t);
    Bool lands = isInside & (length * 2 < t) & (abs(f) * length <= noise * t);
    Number middle = findMiddle(low, high);
    Bool stays = !(abs(f) > noise) | !(middle > low);
    Bool trusts = isInside & ((step < kTrustedSteps) | ((step & 1) == 0));
    t = select(lands, next, select(stays, t, select(trusts, next, middle)));
    step = step + 1;
    return !(lands | stays);
  });
  return getRoot();
}

Number SecularEquation::recomputeWeight(const Lanes &lanes, Int i,
                                        function_ref<Root(Int)> roots) const {
  Pole own = getPole(i);
  Var<Number> square = own.value.constant(1);
  lanes.sweep(terms, [&](Int k) {
    Number gap = select(k != i, subtract(own, getPole(k)), -1);
    Number ratio = getDistance(own, roots(k)) * crew.invert(gap);
    square = square * ratio;
  });
  return sqrt(lanes.combine({square}, std::multiplies()).front());
}

} // namespace mlir::kx::loops

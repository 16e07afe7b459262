//===- Merge.cpp - One level of divide and conquer ------------------------===//

#include "Merge.h"

#include "Kx/Dialect/Kx.h"

#include <cmath>

namespace mlir::kx::loops {

/// Beside the matrix's entries of about 1 these are nothing, and they keep the
/// secular equation within f64's range: the step between two nudges, the least
/// scale of a pair, and the least weight of a joining row.
static constexpr double kNudge = 0x1p-100, kLeastScale = 0x1p-100,
                        kLeastWeight = 0x1p-160;
/// A singular value below this is the work of those three.
static constexpr double kLeastSingularValue = 0x1p-80;

Merge::Merge(Crew &crew, const Condensed &matrix, const Matrix &terms, Int half)
    : crew(crew), b(crew.getBuilder()), matrix(matrix), half(half) {
  std::array vectors{&couplings, &poles,  &nudges,       &z,
                     &first,     &last,   &originValues, &originNudges,
                     &offsets,   &values, &rightScales,  &leftScales,
                     &keys};
  std::array lists{&slots, &termsEnd, &sources};
  static_assert(vectors.size() + lists.size() == kTermRows);
  int row = 0;
  for (Vector *vector : vectors)
    *vector = terms.getRow(half.constant(row++));
  for (Indices *list : lists) {
    Vector bits = terms.getRow(half.constant(row++));
    *list = {[=](Int i) { return bits(i).getBits().to(half.getType()); },
             [=, f64 = b.getF64Type()](Int i, Int x) {
               bits.store(i, Number::fromBits(x.toI64(), f64));
             }};
  }
}

Merge::Pair Merge::getPair(Int column) const {
  Int begin = column - column % (half * 2);
  return {begin, min(begin + half, matrix.order),
          min(begin + half * 2, matrix.order)};
}

std::pair<Number, Number> Merge::getJoints(const Pair &pair) const {
  Bool joins = pair.middle < pair.end;
  Number beside = select(joins, matrix.e(pair.middle - 1).widen(), 0);
  if (!matrix.isBidiagonal)
    return {abs(beside), beside};
  return {select(joins, matrix.d(pair.middle - 1).widen(), 0), beside};
}

Bool Merge::takesRow(const Pair &pair, Int column) const {
  return b.boolean(matrix.isBidiagonal) & (pair.middle < pair.end) &
         (column + 1 == pair.middle);
}

Bool Merge::staysNull(const Pair &pair, Int column) const {
  return b.boolean(matrix.isBidiagonal) & (pair.end < matrix.extent) &
         (column + 1 == pair.end);
}

Merge::Rotation Merge::getRotation(const Pair &pair) const {
  Number own = couplings(pair.middle - 1);
  Number other = select(pair.end < matrix.extent, couplings(pair.end - 1), 0);
  // The scale keeps the digits of couplings that are subnormal.
  Number boosted = fromParts({own, other}) * 0x1p200, length = abs(boosted);
  Numbers direction = getParts(select(length > 0, boosted / length, 1));
  return {length * 0x1p-200, direction[0], direction[1]};
}

SecularEquation Merge::getEquation(const Pair &pair, Int slot) const {
  // A tridiagonal pair is D + z z^T / c, where c is the joint's magnitude.
  Number constant =
      matrix.isBidiagonal ? b.real(b.getF64Type(), 1) : getJoints(pair).first;
  return {crew, {pair.begin, termsEnd(slot)}, constant, poles, nudges,
          z,    matrix.isBidiagonal};
}

Number Merge::getEntry(const SecularEquation &equation, const Root &root,
                       Int slot, bool isLeft) const {
  Pole pole = equation.getPole(slot);
  Number inverse = crew.invert(equation.getDistance(pole, root));
  Number entry = z(slot) * inverse;
  return isLeft ? select(slot != equation.terms.begin,
                         entry * (pole.value + pole.nudge), -1)
                : entry;
}

Int Merge::count(const Lanes &lanes, const Pair &pair,
                 function_ref<Bool(Number, Int)> test) const {
  Var<Int> own = b.i32(0);
  lanes.sweep({pair.begin, pair.end},
              [&](Int k) { own = select(test(keys(k), k), own + 1, own); });
  // The counts travel in the bits of an f32.
  auto addBits = [](Number x, Number y) {
    return Number::fromBits(x.getBits() + y.getBits(), x.getType());
  };
  Numbers total = lanes.combine(Number::fromBits(own, b.getF32Type()), addBits);
  return total.front().getBits().to(half.getType());
}

Int Merge::sort(const Lanes &lanes, const Pair &pair, Int index) const {
  Number own = keys(index);
  return pair.begin + count(lanes, pair, [&](Number key, Int k) {
           return (key < own) | ((key == own) & (k < index));
         });
}

//===----------------------------------------------------------------------===//
// The values
//===----------------------------------------------------------------------===//

/// Finds how strongly an old column is tied to the other block.
void Merge::weigh(Int column) {
  Pair pair = getPair(column);
  auto [before, after] = getJoints(pair);
  Number scale = max(max(abs(before), abs(after)), kLeastScale);
  for (Int end : {pair.begin, pair.middle - 1, min(pair.middle, pair.end - 1),
                  pair.end - 1})
    scale = max(scale, abs(matrix.values(end)));
  Number bottom = matrix.last(column), top = matrix.first(column);
  Number coupling = select(column < pair.middle, before * bottom, after * top);
  couplings.store(column, coupling);

  Number value = matrix.values(column);
  Bool isLive = (abs(coupling) > scale * (matrix.epsilon / 2)) &
                (abs(value) < INFINITY) & !staysNull(pair, column);
  keys.store(column, select(!takesRow(pair, column),
                            select(isLive, value, INFINITY), -1));
}

void Merge::assignSlot(const Lanes &lanes, Int column) {
  Pair pair = getPair(column);
  Int slot = sort(lanes, pair, column);
  Int terms =
      count(lanes, pair, [](Number key, Int) { return key < INFINITY; });
  Bool joins = pair.middle < pair.end;
  Number pole = matrix.values(column), weight = couplings(column);
  Number top = select(column < pair.middle, matrix.first(column), 0);
  Number bottom =
      select((column >= pair.middle) | !joins, matrix.last(column), 0);

  // An equation of one term is solved at once, and exactly.
  Bool isAlone = (terms == 1) & (slot == pair.begin);
  if (matrix.isBidiagonal) {
    auto [length, cosine, sine] = getRotation(pair);
    Bool isRow = takesRow(pair, column);
    Bool isNull = joins & staysNull(pair, column);
    Number above = matrix.first(pair.middle - 1);
    Number below = matrix.last(pair.end - 1);
    top = select(isRow, cosine * above, select(isNull, -sine * above, top));
    bottom =
        select(isRow, sine * below, select(isNull, cosine * below, bottom));
    weight = select(isRow, max(length, kLeastWeight), weight);
    pole = select(isAlone, length, pole);
  } else {
    Number joint = select(isAlone, getJoints(pair).first, 1);
    pole = select(isAlone, pole + weight * (weight / joint), pole);
  }
  lanes.once([&] {
    slots.store(column, slot);
    termsEnd.store(slot, pair.begin + select(terms > 1, terms, 0));
    poles.store(slot, pole);
    nudges.store(slot, (slot - pair.begin).toF64() * kNudge);
    z.store(slot, weight);
    first.store(slot, top);
    last.store(slot, bottom);
  });
}

void Merge::findValue(const Lanes &lanes, Int slot) {
  Pair pair = getPair(slot);
  SecularEquation equation = getEquation(pair, slot);
  Pole pole = equation.getPole(slot);
  Var<Number> origin = pole.value, nudge = pole.nudge, value = pole.value;
  Var<Number> offset = pole.value.constant(1);
  b.when(slot < equation.terms.end, [&] {
    auto [before, after] = getJoints(pair);
    // The vectors of an f32 matrix need a few more bits than they keep.
    Root root = equation.findRoot(
        lanes, slot,
        matrix.isBidiagonal ? abs2(before) + abs2(after) : before * 2,
        std::max(matrix.epsilon * 0x1p-11, 0x1p-53));
    origin = root.origin.value;
    nudge = root.origin.nudge;
    offset = root.offset;
    value = origin + offset;
    if (matrix.isBidiagonal) {
      Number size = sqrt(addSquare(offset, origin + nudge));
      value = select(size >= kLeastSingularValue, size, 0);
    }
  });
  Number key = select(value == value, matrix.isBidiagonal ? -value : value, 0);
  Bool isNull = staysNull(pair, pair.end - 1) & (slot == slots(pair.end - 1));
  lanes.once([&] {
    originValues.store(slot, origin);
    originNudges.store(slot, nudge);
    offsets.store(slot, offset);
    values.store(slot, value);
    keys.store(slot, select(!isNull, key, INFINITY));
  });
}

void Merge::reweigh(const Lanes &lanes, Int slot) {
  SecularEquation equation = getEquation(getPair(slot), slot);
  b.when(slot < equation.terms.end, [&] {
    Number weight = equation.recomputeWeight(lanes, slot,
                                             [&](Int k) { return getRoot(k); });
    lanes.once([&] { z.store(slot, copySign(weight, z(slot))); });
  });
}

/// Normalizes the vectors of a slot, and gives it its new column.
void Merge::finish(const Lanes &lanes, Int slot) {
  Pair pair = getPair(slot);
  SecularEquation equation = getEquation(pair, slot);
  Var<Number> top = first(slot), bottom = last(slot);
  Var<Number> rightScale = top.constant(1), leftScale = rightScale;
  b.when(slot < equation.terms.end, [&] {
    Root root = getRoot(slot);
    Var<Number> rightSquares = top.constant(0), leftSquares = rightSquares;
    top = bottom = rightSquares;
    lanes.sweep(equation.terms, [&](Int k) {
      Number entry = getEntry(equation, root, k, /*isLeft=*/false);
      rightSquares = addSquare(rightSquares, entry);
      top = fma(first(k), entry, top);
      bottom = fma(last(k), entry, bottom);
      if (matrix.isBidiagonal)
        leftSquares = addSquare(leftSquares,
                                getEntry(equation, root, k, /*isLeft=*/true));
    });
    Numbers totals = lanes.add({top, bottom, rightSquares, leftSquares});
    rightScale = 1 / sqrt(totals[2]);
    if (matrix.isBidiagonal)
      leftScale = 1 / sqrt(totals[3]);
    top = totals[0] * rightScale;
    bottom = totals[1] * rightScale;
  });
  Int column = sort(lanes, pair, slot);
  lanes.once([&] {
    rightScales.store(slot, rightScale);
    leftScales.store(slot, leftScale);
    sources.store(column, slot);
    matrix.values.store(column, values(slot));
    matrix.first.store(column, top);
    matrix.last.store(column, bottom);
  });
}

void Merge::findValues() {
  crew.deal(upTo(matrix.order), [&](Int column) { weigh(column); });
  crew.sync();
  for (auto phase : {&Merge::assignSlot, &Merge::findValue, &Merge::reweigh,
                     &Merge::finish}) {
    crew.dealToLanes(
        upTo(matrix.order), half * 2,
        [&](const Lanes &lanes, Int i) { (this->*phase)(lanes, i); });
    crew.sync();
  }
}

//===----------------------------------------------------------------------===//
// The vectors
//===----------------------------------------------------------------------===//

Vector Merge::getFactor(Int column, bool isLeft) const {
  Pair pair = getPair(column);
  Int own = sources(column);
  SecularEquation equation = getEquation(pair, own);
  Root root = getRoot(own);
  Number scale = (isLeft ? leftScales : rightScales)(own);
  auto getPlain = [=, this](Int row) {
    Int slot = slots(row);
    return select(max(slot, own) < equation.terms.end,
                  getEntry(equation, root, slot, isLeft) * scale,
                  select(slot == own, scale.constant(1), 0));
  };
  if (!matrix.isBidiagonal || isLeft)
    return {getPlain, {}};

  // The rows of the two null vectors undo their rotation.
  auto [length, cosine, sine] = getRotation(pair);
  Number x = getPlain(pair.middle - 1), y = getPlain(pair.end - 1);
  Number ofRow = cosine * x - sine * y, ofNull = sine * x + cosine * y;
  return {[=, this](Int row) {
            return select(
                takesRow(pair, row), ofRow,
                select((pair.middle < pair.end) & staysNull(pair, row), ofNull,
                       getPlain(row)));
          },
          {}};
}

} // namespace mlir::kx::loops

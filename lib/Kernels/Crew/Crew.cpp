//===- Crew.cpp - The sweeps that every crew has --------------------------===//

#include "Kx/Kernels/Crew/Crew.h"

#include "Kx/Kernels/Collectives/TeamSum.h"

namespace mlir::kx::loops {

static Number getMagnitude(Number x) {
  return select(x == x, getLargerPart(x), INFINITY);
}

/// Several indices in each turn of a loop let their loads and arithmetic
/// overlap.
void Lanes::sweep(Range range, function_ref<void(Int)> body) const {
  constexpr int64_t kTurn = 4;
  Builder &b = index.getBuilder();
  Var<Int> next = range.begin + ((index - range.begin) & (count - 1));
  b.forRange(next, range.end - count * (kTurn - 1), count * kTurn,
             [&](Int first) {
               for (int i = 0; i < kTurn; ++i)
                 body(first + count * i);
               next = first + count * kTurn;
             });
  b.forRange(next, range.end, count, body);
}

Numbers Lanes::add(ArrayRef<Number> values) const {
  return combine(values, kx::add);
}

void Crew::assign(Range range, const Vector &target, Entries value) {
  forEach(range,
          [&](Int i) { return [&, i, x = value(i)] { target.store(i, x); }; });
}

Number Crew::dot(Range range, const Vector &x, const Vector &y) {
  return sum(range, type, [&](Int i) {
    Number left = conj(x(i));
    return left * y(i);
  });
}

Number Crew::sumSquares(Range range, Entries entry) {
  return sum(range, getPartType(type), [&](Int i) { return abs2(entry(i)); });
}

Number Crew::findLargest(Range range, Entries entry) {
  Var<Number> largest = getReal(0);
  forEach(range, [&](Int i) {
    return [&, x = entry(i)] { largest = max(largest, getMagnitude(x)); };
  });
  return combine(largest, larger);
}

Int Crew::findPlaceOfLargest(Range range, Entries entry) {
  Var<Number> largest = getReal(-1);
  Var<Int> place = range.end;
  forEach(range, [&](Int i) {
    return [&, i, x = entry(i)] {
      Number size = getMagnitude(x);
      place = select(size > largest, i, place);
      largest = max(largest, size);
    };
  });
  // The distance from the end travels in the bits of an f64.
  Int distance =
      select(largest == combine(largest, larger), range.end - place, 0);
  Number farthest =
      combine(Number::fromBits(distance.toI64(), b.getF64Type()), largerByBits);
  return range.end - farthest.getBits().to(range.end.getType());
}

Vector CrewMemory::getRoomForReals(Int byte) {
  Vector room = getRoom(byte);
  return {[=](Int i) { return getRealPart(room(i)); }, room.store};
}

Int getColumnStride(Int rows) {
  auto getOddMultiple = [&](int64_t lanes) {
    return roundUp(rows + lanes, 2 * lanes) - lanes;
  };
  return select(rows <= kShortColumn, getOddMultiple(kShortLanes),
                getOddMultiple(kLeastLanes));
}

} // namespace mlir::kx::loops

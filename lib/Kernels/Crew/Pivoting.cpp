//===- Pivoting.cpp - Householder QR with pivots, for a crew --------------===//
//
// In each step one part of the crew swaps the largest column to the front and
// finds its reflector. Then the parts divide the other columns. The sweep that
// reflects a column also sums its new norm, so no norm is ever downdated.
//
//===----------------------------------------------------------------------===//

#include "Pivoting.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"

namespace mlir::kx::loops {

/// For each column, beside its entries.
static constexpr int kIndexLists = 2, kVectors = 4;

Int Pivoted::countBytes(Int rows, Int columns, int elementBytes) {
  return columns * ((getColumnStride(rows) + kVectors) * elementBytes +
                    int64_t{kIndexLists} * CrewMemory::kIndexBytes);
}

Pivoted::Pivoted(CrewMemory &memory, Int byte, int elementBytes, Int maxColumns,
                 Int rows, Int columns)
    : rows(rows), columns(columns), stride(getColumnStride(rows)) {
  for (Indices *list : {&order, &swaps}) {
    *list = memory.getIndexRoom(byte);
    byte = byte + maxColumns * CrewMemory::kIndexBytes;
  }
  for (Vector *vector : {&units, &diagonal, &keys}) {
    *vector = memory.getRoomForReals(byte);
    byte = byte + maxColumns * elementBytes;
  }
  tau = memory.getRoom(byte);
  entries = memory.getRoom(byte + maxColumns * elementBytes);
}

Vector Pivoted::operator[](Int j) const {
  Int start = j * stride;
  return {[=, load = entries.load](Int i) { return load(start + i); },
          [=, store = entries.store](Int i, Number x) { store(start + i, x); }};
}

void Pivoted::load(Crew &crew, function_ref<Number(Int, Int)> entry) const {
  crew.divide(upTo(columns), rows, [&](Crew &part, Int j) {
    part.assign(upTo(rows), (*this)[j], [&](Int i) { return entry(i, j); });
  });
}

//===----------------------------------------------------------------------===//
// The factorization
//===----------------------------------------------------------------------===//

template <typename T>
static void swapEntries(const List<T> &list, Int i, Int j) {
  T first = list(i), second = list(j);
  list.store(i, second);
  list.store(j, first);
}

static Number sumSquares(Crew &crew, Range range, const Vector &x,
                         Number scale) {
  return crew.sumSquares(range, [&](Int i) { return x(i) * scale; });
}

/// A power of two changes no digit, and keeps every later sum in range.
void Pivoted::scaleColumn(Crew &crew, Int j, Bool normalizes) const {
  Vector column = (*this)[j];
  ColumnScale scale = ColumnScale::of(crew.findLargest(upTo(rows), column));
  Number norm = sqrt(sumSquares(crew, upTo(rows), column, scale.forward));
  Number inverse = select(normalizes & (norm != 0), 1 / norm, 1);
  crew.assign(upTo(rows), column,
              [&](Int i) { return column(i) * scale.forward * inverse; });
  crew.once([&] {
    Number own = norm * scale.backward;
    order.store(j, j);
    units.store(j, select(normalizes, own, scale.backward));
    keys.store(j, select(normalizes, norm * inverse, own));
  });
}

void Pivoted::scale(Crew &crew, Bool normalizes) const {
  crew.divide(upTo(columns), rows,
              [&](Crew &part, Int j) { scaleColumn(part, j, normalizes); });
}

void Pivoted::choosePivot(Crew &crew, Int j, const Options &options) const {
  Builder &b = crew.getBuilder();
  Var<Int> column = j, row = j;
  b.when(options.pivotsColumns,
         [&] { column = crew.findPlaceOfLargest({j, columns}, keys); });
  Vector front = (*this)[j], chosen = (*this)[column];
  b.when(column != j, [&] {
    crew.forEach(upTo(rows), [&](Int i) {
      Number first = front(i), second = chosen(i);
      return [&, i, first, second] {
        front.store(i, second);
        chosen.store(i, first);
      };
    });
    crew.once([&] {
      swapEntries(order, j, column);
      swapEntries(units, j, column);
    });
    crew.sync();
  });
  b.when(options.pivotsRows, [&] {
    row = crew.findPlaceOfLargest({j, rows}, front);
    crew.sync();
    crew.once([&] { swapEntries(front, j, row); });
    crew.sync();
  });
  crew.once([&] { swaps.store(j, row); });
}

/// LAPACK's larfg.
void Pivoted::makeReflector(Crew &crew, Int j) const {
  Vector column = (*this)[j];
  Range below{j + 1, rows};
  Number first = column(j);
  Var<Number> beta = getRealPart(first),
              weight = crew.getBuilder().real(crew.getType(), 0);
  Number largest = crew.findLargest(below, column);
  crew.getBuilder().when((largest != 0) | hasImaginaryPart(first), [&] {
    ColumnScale scale = ColumnScale::of(max(largest, getLargerPart(first)));
    Number alpha = first * scale.forward;
    Number squares = sumSquares(crew, below, column, scale.forward);
    Number norm = copySign(sqrt(addSquare(squares, alpha)), getRealPart(alpha));
    Number head = alpha + norm;
    crew.assign(below, column,
                [&](Int i) { return column(i) * scale.forward / head; });
    weight = head / norm;
    beta = -norm * scale.backward;
  });
  crew.sync();
  crew.once([&] {
    column.store(j, crew.getReal(1));
    diagonal.store(j, beta);
    tau.store(j, weight);
  });
}

void Pivoted::swapRows(Crew &crew, Int j, const Vector &c) const {
  Int other = swaps(j);
  crew.getBuilder().when(other != j, [&] {
    crew.once([&] { swapEntries(c, j, other); });
    crew.sync();
  });
}

/// Takes step j, or its `inverse`. Returns this thread's share of the squares
/// that are left below row j.
Number Pivoted::reflect(Crew &crew, Int j, const Vector &c,
                        bool inverse) const {
  Vector v = (*this)[j];
  Number weight = -conjIf(!inverse, tau(j));
  weight = weight * crew.dot({j, rows}, v, c);
  Var<Number> squares = crew.getReal(0);
  crew.forEach({j, rows}, [&](Int i) {
    Number direction = v(i), x = fma(weight, direction, c(i));
    return [&, i, x] {
      c.store(i, x);
      squares = select(i > j, addSquare(squares, x), squares);
    };
  });
  return squares;
}

Int Pivoted::factor(Crew &crew, const Options &options) const {
  Builder &b = crew.getBuilder();
  auto update = [&](Crew &part, Int j, Int column) {
    Vector c = (*this)[column];
    b.when(options.pivotsRows, [&] { swapRows(part, j, c); });
    Number squares = part.combine(reflect(part, j, c), add);
    Var<Number> norm = sqrt(squares);
    b.when(squares < getSafeSquares(squares.getType()), [&] {
      // Then no entry is so large that its boosted square overflows.
      double boost = getBoost(squares.getType());
      part.sync();
      norm = sqrt(sumSquares(part, {j + 1, rows}, c, part.getReal(boost))) *
             (1 / boost);
    });
    part.once([&] {
      keys.store(column,
                 select(options.normalizes, norm, norm * units(column)));
    });
  };

  Var<Int> steps = min(rows, columns), j = steps.constant(0);
  b.when(steps > 0, [&] {
    b.doWhile([&] {
      crew.divide({j, j + 1}, max(rows, columns - j), [&](Crew &part, Int) {
        choosePivot(part, j, options);
        makeReflector(part, j);
      });
      steps = select(abs(diagonal(j)) <= options.floor, j, steps);
      crew.divide({j + 1, select(j < steps, columns, j + 1)}, rows - j,
                  [&](Crew &part, Int column) { update(part, j, column); });
      j = j + 1;
      return j < steps;
    });
  });
  return steps;
}

//===----------------------------------------------------------------------===//
// Its uses
//===----------------------------------------------------------------------===//

void Pivoted::applySteps(Crew &crew, Int count, const Vector &c) const {
  crew.getBuilder().forRange(count, [&](Int j) {
    swapRows(crew, j, c);
    reflect(crew, j, c);
    crew.sync();
  });
}

void Pivoted::undoSteps(Crew &crew, Int count, const Vector &c) const {
  crew.getBuilder().forRange(count, [&](Int step) {
    Int j = count - 1 - step;
    reflect(crew, j, c, /*inverse=*/true);
    crew.sync();
    swapRows(crew, j, c);
  });
}

/// Every thread finds a band's unknowns for itself, so they take one `sync`.
void Pivoted::solve(Crew &crew, Int count, const Vector &c) const {
  Builder &b = crew.getBuilder();
  int band = getBand(crew.getType());
  b.forRange(ceilDiv(count, band), [&](Int step) {
    Int end = count - step * band;
    Ints places;
    Numbers unknowns;
    auto getRest = [&](Int i) {
      Number rest = c(i);
      for (auto [j, unknown] : llvm::zip(places, unknowns))
        rest = fma(-unknown, (*this)[j](i), rest);
      return rest;
    };
    for (int k = 1; k <= band; ++k) {
      Int j = max(end - k, 0);
      Number rest = getRest(j);
      unknowns.push_back(rest / diagonal(j));
      places.push_back(j);
    }
    crew.assign(upTo(end - band), c, getRest);
    crew.sync();
    // Backwards, as the places beyond the first row repeat it.
    crew.once([&] {
      for (auto [j, unknown] : llvm::reverse(llvm::zip(places, unknowns)))
        c.store(j, unknown);
    });
  });
  crew.sync();
}

void Pivoted::solveTransposed(Crew &crew, Int count, const Vector &c) const {
  crew.getBuilder().forRange(count, [&](Int j) {
    Vector column = (*this)[j];
    Number known = crew.dot(upTo(j), column, c);
    crew.once([&] {
      Number rest = c(j) - known;
      c.store(j, rest / diagonal(j));
    });
    crew.sync();
  });
}

} // namespace mlir::kx::loops

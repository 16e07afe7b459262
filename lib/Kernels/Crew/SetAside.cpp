//===- SetAside.cpp - Takes columns out of a triangle ---------------------===//
//
// The rows move as the columns do. The columns that are kept then have a
// triangle, and below it a *spare* row for each of the others. A rotation with
// row k of the triangle clears entry k of a spare row.
//
// A spare row passes a *band* of the triangle's rows in each step, and the next
// one follows a band behind it. So the steps are far fewer than the columns.
//
//===----------------------------------------------------------------------===//

#include "SetAside.h"

namespace mlir::kx::loops {
namespace {

struct Rotation {
  /// The cosine is real.
  Number cosine, sine;

  void apply(Number &upper, Number &lower) const {
    Number rotated = fma(conj(sine), lower, upper * cosine);
    lower = fma(-sine, upper, lower * cosine);
    upper = rotated;
  }
};

/// One spare row, where it meets a band.
class Crossing {
public:
  Crossing(const Pivoted &f, Int kept, Int spare, Int band, int height,
           const Pivoted &cosines)
      : f(f), kept(kept), row(kept + spare), top(band * height),
        cosines(cosines[spare]) {
    for (int i = 0; i < height; ++i)
      rows.push_back(min(top + i, kept - 1));
  }

  /// Rotates the band's own columns. The sines replace the cleared entries.
  void findRotations() const;
  void rotate(const Vector &column) const;
  Bool precedes(Int column) const { return rows.back() < column; }

private:
  /// The last band may be short. Its other `rows` repeat the last one.
  Bool has(int64_t i) const {
    return i == 0 ? top.getBuilder().boolean(true) : top + i < kept;
  }

  const Pivoted &f;
  Int kept, row, top;
  Ints rows;
  Vector cosines;
};

} // namespace

void Crossing::findRotations() const {
  // All loads come first, as a store would hold up those after it.
  SmallVector<Numbers> triangle;
  Numbers spare;
  for (auto [j, column] : llvm::enumerate(rows)) {
    triangle.push_back(
        llvm::map_to_vector(ArrayRef(rows).take_front(j + 1), f[column]));
    spare.push_back(f[column](row));
  }
  SmallVector<Rotation> rotations;
  for (auto [j, column] : llvm::enumerate(rows)) {
    Numbers &entries = triangle[j];
    for (auto [rotation, entry] : llvm::zip(rotations, entries))
      rotation.apply(entry, spare[j]);
    Number diagonal = getRealPart(entries.back());
    entries.back() =
        copySign(sqrt(addSquare(abs2(diagonal), spare[j])), diagonal);
    Rotation own{diagonal / entries.back(), spare[j] / entries.back()};
    rotations.push_back(own);
    top.getBuilder().when(has(j), [&] {
      for (auto [i, entry] : llvm::zip(rows, entries))
        f[column].store(i, entry);
      f[column].store(row, own.sine);
      cosines.store(column, own.cosine);
    });
  }
}

void Crossing::rotate(const Vector &column) const {
  Number spare = column(row);
  Numbers entries = llvm::map_to_vector(rows, column);
  for (auto [i, k] : llvm::enumerate(rows)) {
    Number cosine = select(has(i), getRealPart(cosines(k)), 1);
    Rotation{cosine, select(has(i), f[k](row), 0)}.apply(entries[i], spare);
  }
  for (auto [i, k] : llvm::enumerate(rows))
    top.getBuilder().when(has(i), [&] { column.store(k, entries[i]); });
  column.store(row, spare);
}

/// Sets `f.order`, and returns the number of columns that are kept.
static Int sortColumns(Crew &crew, const Pivoted &triangle, Number limit,
                       const Pivoted &f) {
  Builder &b = crew.getBuilder();
  const Vector &isAside = triangle.keys;
  crew.assign(upTo(f.columns), isAside, [&](Int j) {
    return select(abs(triangle[j](j)) <= limit, crew.getReal(1), 0);
  });
  crew.sync();
  crew.deal(upTo(f.columns), [&](Int j) {
    Number own = isAside(j);
    Var<Int> place = j.constant(0);
    b.forRange(f.columns, [&](Int i) {
      Number other = isAside(i);
      place =
          select((other < own) | ((other == own) & (i < j)), place + 1, place);
    });
    f.order.store(place, j);
  });
  crew.sync();
  Int first = crew.findPlaceOfLargest(
      upTo(f.columns), [&](Int j) { return isAside(f.order(j)); });
  return select(isAside(f.order(first)) != 0, first, f.columns);
}

static void clearSpareRows(Crew &crew, const Pivoted &f, Int kept,
                           const Matrix &sides, const Pivoted &cosines) {
  Builder &b = crew.getBuilder();
  int height = Pivoted::getBand(crew.getType());
  // A row is zero before its diagonal, so not all bands and rows need work.
  Int first = f.order(kept) / height, bands = ceilDiv(kept, height);
  Int spares = f.order(kept - 1) + 1 - kept;
  Int end = select(spares > 0, bands + spares - 1, first);
  b.forRange(first, end, end.constant(1), [&](Int step) {
    Range busy{max(step + 1 - bands, 0), min(step + 1 - first, spares)};
    auto cross = [&](Int spare) {
      return Crossing(f, kept, spare, step - spare, height, cosines);
    };
    crew.deal(busy, [&](Int spare) { cross(spare).findRotations(); });
    crew.sync();
    Int columns = f.columns + sides.columns;
    crew.deal({busy.begin * columns, busy.end * columns}, [&](Int item) {
      Crossing at = cross(item / columns);
      Int j = item % columns;
      b.when(
          j >= f.columns, [&] { at.rotate(sides.getColumn(j - f.columns)); },
          [&] { b.when(at.precedes(j), [&] { at.rotate(f[j]); }); });
    });
    crew.sync();
  });
}

Int setAside(Crew &crew, const System &system, Number limit, const Pivoted &f,
             const Matrix &rotated) {
  const Pivoted &triangle = system.triangle;
  Int kept = sortColumns(crew, triangle, limit, f);
  crew.deal(upTo(f.columns * rotated.columns), [&](Int item) {
    Int i = item / rotated.columns, side = item % rotated.columns;
    rotated.store(i, side, system.sides(f.order(i), side));
  });
  f.load(crew, [&](Int i, Int j) { return triangle[f.order(j)](f.order(i)); });
  crew.getBuilder().when((kept > 0) & (kept < f.columns), [&] {
    clearSpareRows(crew, f, kept, rotated, /*cosines=*/triangle);
  });
  crew.deal(upTo(f.columns), [&](Int j) {
    f.diagonal.store(j, getRealPart(f[j](j)));
    f.units.store(j, triangle.units(f.order(j)));
  });
  crew.sync();
  return kept;
}

} // namespace mlir::kx::loops

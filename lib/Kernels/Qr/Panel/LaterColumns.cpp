//===- LaterColumns.cpp - An update within a streamed kernel --------------===//
//
// It needs no room for V or T. The columns go 32 at a time, in two sweeps on
// the f64 tensor cores: one for V^T C, and one for C - V Y. V^T V stands in for
// T.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Panel/LaterColumns.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Layouts/Fragments.h"

namespace mlir::kx {

namespace {

class LaterColumns {
public:
  LaterColumns(const Team &team, bool hasWideMma, const Matrix &h)
      : b(team.getBuilder()), team(team), hasWideMma(hasWideMma), h(h),
        lane(getLaneIndex(b)), sums(team, {.element = b.getF64Type(),
                                           .length = kLaterColumnsSums,
                                           .width = kShare,
                                           .parts = kGramWarps}),
        gram(team.allocate(b.getF64Type(), kWidth * kStride)),
        y(team.allocate(b.getF64Type(), kWidth * kStride)) {}

  void run(const Matrix &tau, const Matrix &c, const Matrix &d);

private:
  static constexpr int kWidth = kGramColumns, kStride = kWidth + 2;
  /// The columns of a product that each warp gets.
  static constexpr int kShare = kWidth / kGramWarps;

  /// Visits the first row of each of the warp's runs of 32.
  void forEachRun(function_ref<void(Int)> visit) const;
  /// The entries of the run from `top` on, at (row, column) plus constants. If
  /// `matrix` `isH`, they are those of V.
  auto getLoader(const Matrix &matrix, Bool isH, Int top, Int row,
                 Int column) const {
    Matrix mine = matrix.from(top + row, column);
    Int rows = min(mine.rows, kWidth).toI32();
    Int columns = min(mine.columns, kWidth).toI32();
    Int depth = select(isH & (top == 0), row - column, 2 * kWidth);
    return [=](int i, int j) {
      Bool exists = (rows > i) & (columns > j);
      Number entry = (mine.data + mine.rowStride * i + mine.columnStride * j)
                         .loadIf(exists & (depth > j - i));
      return select((!exists) | (depth != j - i), entry, 1).widen();
    };
  }
  Numbers project(const Matrix &x, Bool isH);
  Numbers substitute(ArrayRef<Number> w, const Matrix &tau) const;
  void subtract(const Matrix &c, const Matrix &d) const;

  Builder &b;
  const Team &team;
  bool hasWideMma;
  const Matrix &h;
  Int lane;
  TeamSum sums;
  /// V^T V, and -Y.
  Ptr gram, y;
};

} // namespace

void LaterColumns::forEachRun(function_ref<void(Int)> visit) const {
  Int first = team.getWarp() * team.getBlocks() + team.getRank();
  b.forRange(first.toI64() * kWidth, h.rows,
             (team.getBlocks() * kGramWarps).toI64() * kWidth, visit);
}

/// Returns the warp's columns of V^T X. A lane has the row with its own number.
Numbers LaterColumns::project(const Matrix &x, Bool isH) {
  FragmentVar w(kWidth, kWidth, b.real(b.getF64Type(), 0));
  forEachRun([&](Int top) {
    auto getV = getLoader(h, b.boolean(true), top, lane % 4, lane / 4);
    auto getX = getLoader(x, isH, top, lane % 4, lane / 4);
    SmallVector<Numbers> lefts, rights;
    for (int k = 0; k < kWidth; k += 8) {
      for (int i = 0; i < kWidth; i += 16)
        lefts.push_back(
            {getV(k, i), getV(k, i + 8), getV(k + 4, i), getV(k + 4, i + 8)});
      for (int j = 0; j < kWidth; j += 8)
        rights.push_back({getX(k, j), getX(k + 4, j)});
    }
    for (int k = 0; k < kWidth / 8; ++k)
      for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 4; ++j)
          w.accumulate({16 * i, 8 * j, 16, 8}, [&](ArrayRef<Number> addend) {
            return mmaF64(hasWideMma, lefts[2 * k + i], rights[4 * k + j],
                          addend);
          });
  });
  SumLayout layout(b);
  for (int i = 0; i < w.getRows(); ++i)
    for (int j = 0; j < w.getColumns(); j += 2)
      sums.post(team.getWarp(), layout.getRow(i) * kWidth + layout.getColumn(j),
                {w(i, j), w(i, j + 1)});
  return sums.combine({lane * kGramWarps + team.getWarp()});
}

/// Turns what `project` returns into -Y, as the reflectors would one by one.
Numbers LaterColumns::substitute(ArrayRef<Number> w, const Matrix &tau) const {
  Number factor = -tau[lane].loadIf(lane < h.rows).widen();
  Registers<Number> entries(kShare, 1, factor);
  entries.assign(w);
  b.forRange(b.i32(kWidth), [&](Int earlier) {
    Number overlap = (gram + (earlier * kStride + lane)).load();
    for (int j = 0; j < kShare; ++j) {
      Number known = shuffle(entries(j) * factor, earlier);
      entries(j) =
          select(lane > earlier, fma(overlap, known, entries(j)), entries(j));
    }
  });
  return llvm::map_to_vector(entries.read(),
                             [&](Number x) { return x * factor; });
}

void LaterColumns::subtract(const Matrix &c, const Matrix &d) const {
  SumLayout layout(b);
  Ptr mine = y + (layout.column * kStride + layout.row);
  forEachRun([&](Int top) {
    auto load = [&](const Matrix &matrix, bool isH) {
      auto get =
          getLoader(matrix, b.boolean(isH), top, layout.row, layout.column);
      Fragment run(kWidth, kWidth, y.getZero());
      run.forEach([&](int i, int j, Number &entry) {
        entry = get(SumLayout::getDown(i), SumLayout::getRight(j));
      });
      return run;
    };
    Fragment v = load(h, /*isH=*/true), run = load(c, /*isH=*/false);
    for (int k = 0; k < kWidth; k += 8)
      for (int j = 0; j < kWidth; j += 8) {
        Ptr pair = mine + (k * kStride + j);
        Numbers right{pair.load(), (pair + kStride).load()};
        for (int i = 0; i < kWidth; i += 16)
          run.accumulate({i, j, 16, 8}, [&](ArrayRef<Number> addend) {
            return mmaF64(hasWideMma, v.getAsLeft(i, k), right, addend);
          });
      }
    Matrix target = d.from(top + layout.row, layout.column);
    run.forEach([&](int i, int j, Number &entry) {
      int down = SumLayout::getDown(i), right = SumLayout::getRight(j);
      target.at(b.i32(down), b.i32(right))
          .storeIf((target.rows > down) & (target.columns > right),
                   entry.to(d.getElementType()));
    });
  });
}

/// V itself is the first to be projected.
void LaterColumns::run(const Matrix &tau, const Matrix &c, const Matrix &d) {
  Int place = lane * kStride + team.getWarp() * kShare;
  b.forRange(b.i32(-kWidth), c.columns.toI32(), b.i32(kWidth), [&](Int first) {
    Bool isH = first < 0;
    Matrix source = c.from(b.i32(0), first);
    Numbers w = project(select(!isH, source, h), isH);
    b.when(
        isH, [&] { (gram + place).storeVector(w); },
        [&] { (y + place).storeVector(substitute(w, tau)); });
    team.sync();
    b.when(!isH, [&] { subtract(source, d.from(b.i32(0), first)); });
  });
}

void reflectLaterColumns(const Team &team, bool hasWideMma, const Matrix &h,
                         const Matrix &tau, const Matrix &c, const Matrix &d) {
  LaterColumns(team, hasWideMma, h).run(tau, c, d);
}

} // namespace mlir::kx

//===- Solves.cpp - Reference triangular solves and rank tests ------------===//

#include "Solves.h"

#include "Kx/Dialect/Probes.h"
#include "Products.h"

namespace mlir::kx::loops {

void substitute(LoopBuilder &b, const Matrix &a, const Matrix &rhs,
                const Matrix &x, bool forward, bool unitDiagonal) {
  auto solveRow = [&](Int i) {
    Range solved = forward ? upTo(i) : Range{i + 1, a.rows};
    Vector row{[&](Int k) { return a(i, solved.begin + k); }};
    combineRows(b, row, x.block(solved, upTo(x.columns)),
                [&](Range strip, const Vector &known) {
                  b.forEach(strip, [&](Int j) {
                    Number given = rhs(i, j), rest = given - known(j);
                    x.store(i, j, unitDiagonal ? rest : rest / a(i, i));
                  });
                });
  };
  Range all = upTo(a.rows);
  forward ? b.forEach(all, solveRow) : b.forEachBackward(all, solveRow);
}

void probeRank(LoopBuilder &b, const Matrix &r, const Matrix &u,
               const Matrix &g) {
  b.forRange(r.columns, [&](Int j) {
    Range rows = upTo(j + 1);
    Number scale =
        getSafeScale(findLargest(b, rows, [&](Int i) { return r(i, j); }));
    Number norm =
        sqrt(sumSquares(b, rows, [&](Int i) { return r(i, j) * scale; }));
    b.forEach(rows, [&](Int i) { u.store(i, j, r(i, j) * scale / norm); });
  });

  // A uniform range of width w has the variance w^2 / 12.
  Number spread = sqrt(12 / g.columns.toF64());
  b.forEachElement(g, [&](Int i, Int j) {
    Number random =
        (hashProbe(i * g.columns + j).toF64() / kProbeModulus - 0.5) * spread;
    g.store(i, j, select(i < g.columns, select(i == j, b.f64(1), 0), random));
  });
}

Int reportRank(LoopBuilder &b, const Matrix &r, const Matrix &z,
               const Matrix &x, Number rcond) {
  Int order = r.rows;
  Var<Int> first = order;
  b.forEachBackward(upTo(order), [&](Int j) {
    Number squares = sumSquares(b, upTo(z.columns),
                                [&](Int probe) { return z(j, probe) * rcond; });
    // The quotient is NaN for a zero, an infinity and a NaN.
    Number diagonal = abs(r(j, j));
    Bool isSound =
        (select(rcond > 0, squares, 0) < 1) & (diagonal / diagonal == 1);
    first = select(isSound, first, j);
  });
  b.when(first < order, [&] {
    b.forEachElement(x,
                     [&](Int i, Int j) { x.store(i, j, b.getZero() * NAN); });
  });
  Number zeroIfFinite = sum(b, upTo(select(x.rows > 0, x.columns, 0)),
                            [&](Int j) { return x(b.index(0), j) * 0; });
  return select(first < order, first + 1,
                select(zeroIfFinite != 0, b.index(-1), 0));
}

} // namespace mlir::kx::loops

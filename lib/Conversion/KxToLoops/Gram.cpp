//===- Gram.cpp - The reference of a wide Gram panel ----------------------===//

#include "Gram.h"

#include "Kx/Kernels/Qr/Gram/Limits.h"
#include "Products.h"
#include "Solves.h"

namespace mlir::kx::loops {

static void factorCholesky(LoopBuilder &b, const Matrix &g, const Matrix &r) {
  b.forEachElement(r, [&](Int i, Int j) {
    r.store(i, j, b.getZero());
    b.when(i <= j, [&] {
      Number known =
          sum(b, upTo(i), [&](Int k) { return conj(r(k, i)) * r(k, j); });
      Number rest = g(i, j) - known;
      r.store(i, j,
              select(i == j, sqrt(getRealPart(rest)).to(rest.getType()),
                     rest / getRealPart(r(i, i))));
    });
  });
}

static void invertUpper(LoopBuilder &b, const Matrix &u,
                        const Matrix &inverse) {
  Matrix identity{u.rows, u.columns,
                  [&](Int i, Int j) { return select(i != j, b.getZero(), 1); },
                  nullptr};
  substitute(b, u, identity, inverse, /*forward=*/false,
             /*unitDiagonal=*/false);
}

/// Turns `x` into V1 and K, where x - R = V1 K, and gives R larfg's signs.
static Bool factorTop(LoopBuilder &b, const Matrix &x, const Matrix &r) {
  Var<Bool> passes = b.boolean(true);
  b.forEach(upTo(x.rows), [&](Int j) {
    Number alpha = getRealPart(x(j, j)), sign = -copySign(b.f64(1), alpha);
    passes = passes & isClearOfDiagonal(alpha / getRealPart(r(j, j)));
    b.forEach({j, x.columns}, [&](Int c) {
      r.store(j, c, r(j, c) * sign);
      x.store(j, c, x(j, c) - r(j, c));
    });
    b.forEach({j + 1, x.rows}, [&](Int i) {
      x.store(i, j, x(i, j) / x(j, j));
      b.forEach({j + 1, x.columns},
                [&](Int c) { x.store(i, c, x(i, c) - x(i, j) * x(j, c)); });
    });
  });
  return passes;
}

FirstTry::FirstTry(const Matrix &all)
    : p(all.block(upTo(all.columns), upTo(all.columns))),
      inverse(all.block({all.columns, 2 * all.columns}, upTo(all.columns))),
      nudges(all.getRow(2 * all.columns)) {}

Matrix FirstTry::nudge(const Matrix &a, Type element) const {
  auto load = [=, nudges = nudges](Int i, Int j) {
    return select(i == j, addNudge(a(i, j), nudges(j), element).widen(),
                  a(i, j));
  };
  return {a.rows, a.columns, load, nullptr};
}

void formGram(LoopBuilder &b, const GramOperands &operands) {
  const auto &[most, element, a, g, first] = operands;
  Vector row = b.stackMatrix(1, most).getRow(b.index(0));
  b.forEachElement(g, [&](Int i, Int j) { g.store(i, j, b.getZero()); });
  b.forEach(upTo(a.rows), [&](Int k) {
    b.forEach(upTo(a.columns), [&](Int j) {
      auto getTerm = [&](Int i) {
        return first->nudge(a, element)(k, i) * first->p(i, j);
      };
      row.store(j, first ? sum(b, upTo(j + 1), getTerm) : a(k, j));
    });
    b.forEach(upTo(a.columns), [&](Int i) {
      b.forEach({i, a.columns},
                [&](Int j) { g.store(i, j, g(i, j) + conj(row(i)) * row(j)); });
    });
  });
}

/// Writes G's Cholesky factor `r` and its inverse `x`, and returns whether they
/// pass.
static Bool invertCholesky(LoopBuilder &b, Type element, const Matrix &g,
                           bool isSecond, const Matrix &r, const Matrix &x) {
  factorCholesky(b, g, r);
  invertUpper(b, r, x);
  Var<Bool> passes = b.boolean(true);
  b.forEach(upTo(g.rows), [&](Int i) {
    Number squares =
        sumSquares(b, upTo(g.rows), [&](Int j) { return x(i, j); });
    passes = passes & (isSecond ? passesSecondTry(squares)
                                : isWellConditioned(getRealPart(g(i, i)),
                                                    squares, element));
  });
  return passes;
}

Bool prepareSecondTry(LoopBuilder &b, const GramOperands &operands) {
  const auto &[most, element, a, g, first] = operands;
  Range all = upTo(a.columns);
  Var<Bool> again = !invertCholesky(b, element, g, /*isSecond=*/false,
                                    first->inverse, first->p);
  b.forEach(all, [&](Int j) {
    again = again &
            allowsSecondTry(getRealPart(g(j, j)),
                            sumSquares(b, all, [&](Int i) { return a(i, j); }));
  });
  b.forEach(all, [&](Int j) {
    first->nudges.store(j, select(again, getNudge(getRealPart(g(j, j))), 0));
  });
  Matrix shifted = g;
  shifted.load = [&](Int i, Int j) {
    return select(i == j, g(i, j) * kGramShift, g(i, j));
  };
  b.when(again, [&] {
    factorCholesky(b, shifted, first->inverse);
    invertUpper(b, first->inverse, first->p);
  });
  return again;
}

Bool factorGram(LoopBuilder &b, const GramOperands &operands, const Matrix &h,
                const std::optional<Vector> &tau, bool positive) {
  const auto &[most, element, a, g, first] = operands;
  Range all = upTo(a.columns);
  Matrix r = b.stackMatrix(most, most).block(all, all);
  Matrix x = b.stackMatrix(most, most).block(all, all);
  Bool passes = invertCholesky(b, element, g, first.has_value(), r, x);
  if (first) {
    copy(b, r, x);
    multiply(b, x, first->inverse, r.store);
  }
  if (!positive) {
    copy(b, first ? first->nudge(a, element) : a, x);
    passes = passes & factorTop(b, x, r);
  }
  b.when(passes, [&] {
    invertUpper(b, tau ? x : r, g);
    b.forEachElement(h, [&](Int i, Int j) {
      h.store(i, j, tau ? select(i <= j, r(i, j), x(i, j)) : r(i, j));
    });
    if (tau)
      b.forEach(all,
                [&](Int j) { tau->store(j, -x(j, j) / getRealPart(r(j, j))); });
  });
  return passes;
}

} // namespace mlir::kx::loops

//===- Gram.cpp - The reference of kx.factor_gram -------------------------===//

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

Bool factorGram(LoopBuilder &b, int most, Type element, const Matrix &a,
                const Matrix &g, const Matrix &h,
                const std::optional<Vector> &tau, bool positive) {
  Range all = upTo(a.columns);
  Matrix r = b.stackMatrix(most, most).block(all, all);
  Matrix x = b.stackMatrix(most, most).block(all, all);
  factorCholesky(b, g, r);
  invertUpper(b, r, x);
  Var<Bool> passes = b.boolean(true);
  b.forEach(all, [&](Int i) {
    Number squares = sumSquares(b, all, [&](Int j) { return x(i, j); });
    passes = passes & isWellConditioned(getRealPart(g(i, i)), squares, element);
  });
  if (!positive) {
    copy(b, a, x);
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

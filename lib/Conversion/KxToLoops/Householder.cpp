//===- Householder.cpp - Reference QR stages, for one matrix --------------===//

#include "Householder.h"

#include "Products.h"

namespace mlir::kx::loops {

//===----------------------------------------------------------------------===//
// Panels
//===----------------------------------------------------------------------===//

/// LAPACK's larfg, on column `j` from the diagonal down.
static void makeReflector(LoopBuilder &b, const Matrix &h, const Vector &tau,
                          Int j) {
  Range below{j + 1, h.rows};
  Number largest = findLargest(b, below, [&](Int i) { return h(i, j); });
  tau.store(j, b.f64(0));
  b.when((largest != 0) | hasImaginaryPart(h(j, j)), [&] {
    Number scale = getSafeScale(maximum(largest, getLargerPart(h(j, j))));
    Number alpha = h(j, j) * scale;
    Number squares =
        sumSquares(b, below, [&](Int i) { return h(i, j) * scale; });
    Number beta = -copySign(sqrt(abs2(alpha) + squares), getRealPart(alpha));
    Number pivot = alpha - beta;
    tau.store(j, -pivot / beta);
    h.store(j, j, beta / scale);
    b.forEach(below, [&](Int i) { h.store(i, j, h(i, j) * scale / pivot); });
  });
}

/// Applies reflector `j` of `h` to `c`, which has all of its rows. The change
/// to a column may have twice its norm, so half of it is taken from half of
/// each entry: then nothing overflows.
static void applyReflector(LoopBuilder &b, const Matrix &h, Int j, Number tau,
                           const Matrix &c) {
  Matrix reflectors = getReflectors(b, h);
  Matrix lower = c.block({j, h.rows}, upTo(c.columns));
  Vector halfV{[&](Int i) { return conj(reflectors(j + i, j)) * 0.5; }};
  combineRows(b, halfV, lower, [&](Range strip, const Vector &dots) {
    b.forRange(lower.rows, [&](Int i) {
      Number weight = tau * reflectors(j + i, j);
      b.forEach(strip, [&](Int column) {
        Number change = weight * dots(column);
        Number halved = lower(i, column) * 0.5 - change;
        lower.store(i, column, halved + halved);
      });
    });
  });
}

void factor(LoopBuilder &b, const Matrix &h, const Vector &tau) {
  b.forRange(min(h.rows, h.columns), [&](Int j) {
    makeReflector(b, h, tau, j);
    b.when(tau(j) != 0, [&] {
      applyReflector(b, h, j, conj(tau(j)),
                     h.block(upTo(h.rows), {j + 1, h.columns}));
    });
  });
}

void condense(LoopBuilder &b, const Matrix &h, Int steps, const Vector &d,
              const Vector &e, const Vector &tau, const Vector *rowTau) {
  Int order = h.rows;
  // Clears column j of `a` below its diagonal, and returns what is left on it.
  auto clear = [&](const Matrix &a, const Vector &weights, Int j) {
    makeReflector(b, a, weights, j);
    applyReflector(b, a, j, conj(weights(j)),
                   a.block(upTo(a.rows), {j + 1, order}));
    return getRealPart(a(j, j));
  };
  Range lower{order.constant(1), order};
  Matrix below = (rowTau ? h.transposed() : h).block(lower, upTo(order));
  const Vector &belowTau = rowTau ? *rowTau : tau;
  b.forRange(steps, [&](Int j) {
    d.store(j, rowTau ? clear(h, tau, j) : getRealPart(h(j, j)));
    e.store(j, b.f64(0));
    belowTau.store(j, b.f64(0));
    b.when(j + 1 < order, [&] {
      e.store(j, clear(below, belowTau, j));
      if (!rowTau)
        applyReflector(b, below, j, conj(tau(j)),
                       h.adjoint().block(lower, {j + 1, order}));
    });
  });
}

Matrix getReflectors(LoopBuilder &b, const Matrix &h) {
  return {h.rows, h.columns, [&b, h](Int i, Int j) {
            return select(j < i, h(i, j), select(i == j, b.f64(1), 0));
          }};
}

//===----------------------------------------------------------------------===//
// R and Q
//===----------------------------------------------------------------------===//

static Number matchSign(Number entry, Number diagonal) {
  return select(getRealPart(diagonal) < 0, -entry, entry);
}

void extractR(LoopBuilder &b, const Matrix &h, const Matrix &r, bool positive) {
  b.forEachElement(r, [&](Int i, Int j) {
    Number entry = h(i, j);
    Int row = min(i, j);
    if (positive)
      entry = matchSign(entry, h(row, row));
    r.store(i, j, select(j < i, b.f64(0), entry));
  });
}

void flipColumns(LoopBuilder &b, const Matrix &h, const Matrix &q) {
  b.forEachElement(
      q.block(upTo(q.rows), upTo(min(h.rows, h.columns))),
      [&](Int i, Int j) { q.store(i, j, matchSign(q(i, j), h(j, j))); });
}

void setIdentity(LoopBuilder &b, const Matrix &q, Int order) {
  b.forEachElement(q, [&](Int i, Int j) {
    b.when(min(i, j) < order,
           [&] { q.store(i, j, select(i == j, b.f64(1), 0)); });
  });
}

void formQ(LoopBuilder &b, const Matrix &h, const Vector &tau,
           const Matrix &q) {
  setIdentity(b, q, q.rows);
  b.forEachBackward(upTo(min(h.rows, h.columns)), [&](Int j) {
    applyReflector(b, h, j, tau(j), q.block(upTo(q.rows), {j, q.columns}));
  });
}

void applyQ(LoopBuilder &b, const Matrix &h, const Vector &tau, const Matrix &c,
            bool transpose) {
  Range all = upTo(min(h.rows, h.columns));
  auto reflect = [&](Int j) {
    applyReflector(b, h, j, conjIf(transpose, tau(j)), c);
  };
  transpose ? b.forEach(all, reflect) : b.forEachBackward(all, reflect);
}

//===----------------------------------------------------------------------===//
// The plain WY form
//===----------------------------------------------------------------------===//

void buildT(LoopBuilder &b, const Vector &tau, const Matrix &t) {
  b.forRange(t.columns, [&](Int j) {
    // Row i reads column j only from row i on, which is still V^H V.
    b.forRange(j, [&](Int i) {
      Number dot = sum(b, {i, j}, [&](Int k) { return t(i, k) * t(k, j); });
      t.store(i, j, -tau(j) * dot);
    });
    t.store(j, j, tau(j));
    b.forRange(j, [&](Int k) { t.store(j, k, b.f64(0)); });
  });
}

void buildPlainWy(LoopBuilder &b, const Matrix &h, const Vector &tau,
                  const Matrix &v, const Matrix &t) {
  copy(b, getReflectors(b, h), v);
  multiply(b, v.adjoint(), v, t.store);
  buildT(b, tau, t);
}

void applyPlainWy(LoopBuilder &b, const Matrix &v, const Matrix &t,
                  const Matrix &c, const Matrix &d, const Matrix &work,
                  bool inverse) {
  Int k = v.columns;
  Range columns = upTo(c.columns);
  Matrix projected = work.block(upTo(k), columns);
  Matrix weights = work.block({k, k + k}, columns);
  multiply(b, v.adjoint(), c, projected.store);
  multiply(b, inverse ? t : t.adjoint(), projected, weights.store);
  multiply(b, v, weights, [&](Int i, Int j, Number change) {
    d.store(i, j, c(i, j) - change);
  });
}

} // namespace mlir::kx::loops

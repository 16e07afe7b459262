//===- Householder.cpp - Reference QR stages, for one matrix --------------===//

#include "Householder.h"

#include "Kx/Dialect/Kx.h"
#include "Products.h"

namespace mlir::kx::loops {

//===----------------------------------------------------------------------===//
// Panels
//===----------------------------------------------------------------------===//

/// Returns a power of two that brings `largest` to within 2^-500 and 2^500,
/// where a sum of squares neither overflows nor underflows.
static Scalar getSafeScale(LoopBuilder &b, Scalar largest) {
  Scalar up = select(largest < b.real(0x1p-400), b.real(0x1p600), b.real(1));
  return select(b.real(0x1p400) < largest, b.real(0x1p-600), up);
}

/// LAPACK's larfg, on column `j` from the diagonal down.
static void makeReflector(LoopBuilder &b, const Matrix &h, const Vector &tau,
                          Scalar j) {
  Range below{j + b.index(1), h.rows};
  Scalar largest = b.reduce(below, b.real(0), [&](Scalar i, Scalar soFar) {
    return max(soFar, abs(h(i, j)));
  });
  tau.store(j, b.real(0));
  b.when(largest.isNot(b.real(0)), [&] {
    Scalar scale = getSafeScale(b, max(largest, abs(h(j, j))));
    Scalar alpha = h(j, j) * scale;
    Scalar squares = sum(b, below, [&](Scalar i) {
      Scalar x = h(i, j) * scale;
      return x * x;
    });
    Scalar beta = -copySign(sqrt(alpha * alpha + squares), alpha);
    Scalar pivot = alpha - beta;
    tau.store(j, -pivot / beta);
    h.store(j, j, beta / scale);
    b.forEach(below, [&](Scalar i) { h.store(i, j, h(i, j) * scale / pivot); });
  });
}

/// C -= tau v (v^T C).
static void applyReflector(LoopBuilder &b, const Vector &v, Scalar tau,
                           const Matrix &c) {
  combineRows(b, v, c, [&](Range strip, const Vector &dots) {
    b.forEach(b.upTo(c.rows), [&](Scalar i) {
      Scalar weight = tau * v(i);
      b.forEach(strip, [&](Scalar j) {
        Scalar change = weight * dots(j);
        c.store(i, j, c(i, j) - change);
      });
    });
  });
}

void factor(LoopBuilder &b, const Matrix &h, const Vector &tau) {
  Matrix reflectors = getReflectors(b, h);
  b.forEach(b.upTo(min(h.rows, h.columns)), [&](Scalar j) {
    makeReflector(b, h, tau, j);
    b.when(tau(j).isNot(b.real(0)), [&] {
      Vector v{[&](Scalar i) { return reflectors(j + i, j); }};
      Matrix trailing = h.block({j, h.rows}, {j + b.index(1), h.columns});
      applyReflector(b, v, tau(j), trailing);
    });
  });
}

Matrix getReflectors(LoopBuilder &b, const Matrix &h) {
  return {h.rows, h.columns, [&b, h](Scalar i, Scalar j) {
            Scalar zero = b.real(0), one = b.real(1);
            Scalar identity = select(i < j, zero, one);
            Scalar stored = h(i, j);
            return select(j < i, stored, identity);
          }};
}

//===----------------------------------------------------------------------===//
// The plain WY form
//===----------------------------------------------------------------------===//

void buildT(LoopBuilder &b, const Vector &tau, const Matrix &t) {
  b.forEach(b.upTo(t.columns), [&](Scalar j) {
    // Row i reads column j only from row i on, which is still V^T V.
    b.forEach(b.upTo(j), [&](Scalar i) {
      Scalar dot = sum(b, {i, j}, [&](Scalar k) { return t(i, k) * t(k, j); });
      t.store(i, j, -tau(j) * dot);
    });
    t.store(j, j, tau(j));
    b.forEach(b.upTo(j), [&](Scalar k) { t.store(j, k, b.real(0)); });
  });
}

void buildPlainWy(LoopBuilder &b, const Matrix &h, const Vector &tau,
                  const Matrix &v, const Matrix &t) {
  copy(b, getReflectors(b, h), v);
  multiply(b, v.transposed(), v, t.store);
  buildT(b, tau, t);
}

void applyPlainWy(LoopBuilder &b, const Matrix &v, const Matrix &t,
                  const Matrix &c, const Matrix &d, const Matrix &work) {
  Scalar k = v.columns;
  Range columns = b.upTo(c.columns);
  Matrix projected = work.block(b.upTo(k), columns);
  Matrix weights = work.block({k, k + k}, columns);
  multiply(b, v.transposed(), c, projected.store);
  multiply(b, t.transposed(), projected, weights.store);
  multiply(b, v, weights, [&](Scalar i, Scalar j, Scalar change) {
    d.store(i, j, c(i, j) - change);
  });
}

//===----------------------------------------------------------------------===//
// The split WY form
//===----------------------------------------------------------------------===//

/// The `rows` x 32 matrix that `parts` stores in its row `block`, from element
/// `first` on.
static Matrix joinParts(LoopBuilder &b, const Matrix &parts, Scalar block,
                        int64_t first, Scalar rows) {
  Scalar width = b.index(kSplitWidth), scale = b.real(kSplitScale);
  auto locate = [=, &b](Scalar i, Scalar j) {
    Scalar swizzle = i % b.index(8) * b.index(8);
    return b.index(first) + i * b.index(kSplitRow) + (j ^ swizzle);
  };
  auto load = [=](Scalar i, Scalar j) {
    Scalar high = parts(block, locate(i, j));
    return (high + parts(block, locate(i, j + width))) / scale;
  };
  auto store = [=, &b](Scalar i, Scalar j, Scalar x) {
    Scalar scaled = x * scale, high = roundTo(b.getF16Type(), scaled);
    parts.store(block, locate(i, j), high);
    parts.store(block, locate(i, j + width), scaled - high);
  };
  return {rows, width, load, store};
}

void buildSplitWy(LoopBuilder &b, const Matrix &h, const Vector &tau,
                  const Matrix &v, const Matrix &t) {
  Range used = b.upTo(h.columns);
  Matrix plainV = getReflectors(b, h);
  Matrix plainT = b.stackMatrix(kSplitWidth, kSplitWidth).block(used, used);
  multiply(b, plainV.transposed(), plainV, plainT.store);
  buildT(b, tau, plainT);

  auto split = [&](const Matrix &plain, const Matrix &parts, int64_t first) {
    b.forEachElement(parts,
                     [&](Scalar i, Scalar j) { parts.store(i, j, b.real(0)); });
    copy(b, plain, joinParts(b, parts, b.index(0), first, plain.rows));
  };
  split(plainV, v, kSplitTile);
  split(plainT, t, 0);
}

void applySplitWy(LoopBuilder &b, const Matrix &v, const Matrix &t,
                  const Matrix &c, const Matrix &d) {
  // As many columns as let the intermediates stay on the stack.
  constexpr int64_t kStripWidth = 32;
  Matrix work = b.stackMatrix(2 * kSplitWidth, kStripWidth);
  copy(b, c, d);
  b.forEach(b.upTo(t.rows), [&](Scalar block) {
    Scalar width = b.index(kSplitWidth);
    Range rows{block * width, d.rows};
    Matrix blockV = joinParts(b, v, block, kSplitTile, rows.end - rows.begin);
    Matrix blockT = joinParts(b, t, block, 0, width);
    b.forEachPiece(b.upTo(d.columns), kStripWidth, [&](Range columns) {
      Matrix strip = d.block(rows, columns);
      applyPlainWy(b, blockV, blockT, strip, strip, work);
    });
  });
}

} // namespace mlir::kx::loops

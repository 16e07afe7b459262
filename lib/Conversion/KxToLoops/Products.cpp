//===- Products.cpp - Reference sums and matrix products ------------------===//

#include "Products.h"

namespace mlir::kx::loops {

/// Terms are added in groups, and the groups by Kahan's summation. So the error
/// does not grow with their number, even if they are equal. A strip's terms
/// join their group a tile at a time, so it can have more.
static constexpr int64_t kGroupSize = 16, kStripGroupSize = 64;

/// The columns whose sums are kept on the stack at once.
static constexpr int64_t kStripWidth = 128;

/// A pass over a strip adds so many terms to so many rows, so that each load
/// serves several products.
static constexpr int kTile = 4;

/// Adds `group` to `total`. Returns the sum, and what that has lost, which is
/// the start of the next group.
static std::pair<Number, Number> addGroup(Number total, Number group) {
  Number next = total + group, carry = group - (next - total);
  return {next, mapParts(carry, [](Number part) {
            return select(abs(part) < INFINITY, part, 0);
          })};
}

Number sum(LoopBuilder &b, Range range, function_ref<Number(Int)> term) {
  Var<Number> total = b.getZero(), partial = total;
  b.forEachPiece(range, kGroupSize, [&](Range group) {
    b.forEach(group, [&](Int i) { partial = partial + term(i); });
    std::tie(total, partial) = addGroup(total, partial);
  });
  return total;
}

Number sumSquares(LoopBuilder &b, Range range,
                  function_ref<Number(Int)> entry) {
  return getRealPart(sum(b, range, [&](Int i) { return abs2(entry(i)); }));
}

Number findLargest(LoopBuilder &b, Range range,
                   function_ref<Number(Int)> entry) {
  Var<Number> largest = b.f64(0);
  b.forEach(range, [&](Int i) {
    for (Number part : getParts(entry(i)))
      largest = maximum(largest, abs(part));
  });
  return largest;
}

Number getSafeScale(Number largest) {
  Number up = select(largest < 0x1p-400, largest.constant(0x1p600), 1);
  return select(largest > 0x1p400, largest.constant(0x1p-600), up);
}

/// Computes the first `height` rows of `lhs` `rhs` for a `strip` of columns,
/// and returns them as a matrix on the stack. Rows that `lhs` lacks repeat its
/// last one.
static Matrix multiplyStrip(LoopBuilder &b, const Matrix &lhs, int height,
                            const Matrix &rhs, Range strip) {
  Matrix totals = b.stackMatrix(height, kStripWidth);
  Matrix partials = b.stackMatrix(height, kStripWidth);
  auto forEachSlot = [&](function_ref<void(Int, Int)> body) {
    b.forRange(strip.end - strip.begin, [&](Int s) {
      for (int i = 0; i < height; ++i)
        body(b.index(i), s);
    });
  };
  auto addTerms = [&](Int first, int count) {
    Numbers weights;
    for (int i = 0; i < height; ++i)
      for (int k = 0; k < count; ++k)
        weights.push_back(lhs(min(b.index(i), lhs.rows - 1), first + k));
    b.forRange(strip.end - strip.begin, [&](Int s) {
      Numbers entries;
      for (int k = 0; k < count; ++k)
        entries.push_back(rhs(first + k, strip.begin + s));
      for (int i = 0; i < height; ++i) {
        Number terms = weights[i * count] * entries[0];
        for (int k = 1; k < count; ++k)
          terms = terms + weights[i * count + k] * entries[k];
        partials.store(b.index(i), s, partials(b.index(i), s) + terms);
      }
    });
  };

  forEachSlot([&](Int i, Int s) {
    totals.store(i, s, b.f64(0));
    partials.store(i, s, b.f64(0));
  });
  b.forEachPiece(upTo(rhs.rows), kStripGroupSize, [&](Range group) {
    Int rest = group.end - (group.end - group.begin) % kTile;
    b.forEachPiece({group.begin, rest}, kTile,
                   [&](Range terms) { addTerms(terms.begin, kTile); });
    b.forEach({rest, group.end}, [&](Int k) { addTerms(k, 1); });
    forEachSlot([&](Int i, Int s) {
      Number total = totals(i, s);
      auto [next, carry] = addGroup(total, partials(i, s));
      totals.store(i, s, next);
      partials.store(i, s, carry);
    });
  });
  return totals;
}

void combineRows(LoopBuilder &b, const Vector &x, const Matrix &a,
                 function_ref<void(Range, const Vector &)> consume) {
  Matrix row{b.index(1), a.rows, [&](Int, Int k) { return x(k); }};
  b.forEachPiece(upTo(a.columns), kStripWidth, [&](Range strip) {
    Matrix totals = multiplyStrip(b, row, 1, a, strip);
    consume(strip,
            {[&](Int j) { return totals(b.index(0), j - strip.begin); }});
  });
}

void multiply(LoopBuilder &b, const Matrix &lhs, const Matrix &rhs,
              ElementFn consume) {
  b.forEachPiece(upTo(rhs.columns), kStripWidth, [&](Range strip) {
    b.forEachPiece(upTo(lhs.rows), kTile, [&](Range rows) {
      Matrix totals = multiplyStrip(b, lhs.block(rows, upTo(lhs.columns)),
                                    kTile, rhs, strip);
      b.forEach(rows, [&](Int i) {
        b.forEach(strip, [&](Int j) {
          consume(i, j, totals(i - rows.begin, j - strip.begin));
        });
      });
    });
  });
}

void multiplyByTranspose(LoopBuilder &b, const Matrix &lhs, const Matrix &rhs,
                         ElementFn consume) {
  b.forRange(lhs.rows, [&](Int i) {
    b.forRange(rhs.rows, [&](Int j) {
      consume(i, j, sum(b, upTo(lhs.columns), [&](Int k) {
                return lhs(i, k) * rhs(j, k);
              }));
    });
  });
}

void copy(LoopBuilder &b, const Matrix &source, const Matrix &target) {
  b.forEachElement(source,
                   [&](Int i, Int j) { target.store(i, j, source(i, j)); });
}

} // namespace mlir::kx::loops

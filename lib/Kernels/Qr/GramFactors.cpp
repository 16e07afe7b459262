//===- GramFactors.cpp - Reflectors from a Gram matrix --------------------===//
//
// Householder's method gives A - (R; 0) = V K, with K upper triangular, and R
// is the Cholesky factor of A^T A up to the signs of its rows. So an LU
// factorization of A1 - R, which picks each sign as larfg does, gives V1 and K.
// LAPACK's orhr_col rests on the same identity.
//
// Four warps run the Cholesky factorization, and the other four the LU.
//
//===----------------------------------------------------------------------===//

#include "GramFactors.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/Math.h"
#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

static constexpr int kOrder = Elimination::kOrder;
static constexpr int kGramStride = GramFactors::kGramElements / kOrder;

/// The LU is so many steps behind that it can load R before a step begins.
static constexpr int kLag = 2;

/// With D the column norms, errors of 2^-53 in the Gram matrix grow by the
/// square of D R^-1. While no entry's square reaches this, they stay under
/// f32's.
static constexpr double kMaxSquare = 0x1p22;
/// The relative error of a pivot is under this, times the largest of those
/// squares in its column.
static constexpr double kPivotError = 0x1p-38;
/// Stands in for a zero column's squared norm. No f32 value is its root.
static constexpr double kZeroPivot = 0x1p-400;

GramFactors::GramFactors(Ptr work, bool hasWideMma)
    : b(work.getBuilder()), hasWideMma(hasWideMma), lane(getLaneIndex(b)),
      warp(getWarpIndex(b)),
      gram(allocateShared(b, b.getF64Type(), kGramElements)),
      top(allocateShared(b, b.getF32Type(), kOrder * kOrder,
                         SharedTile::kLineBytes),
          kOrder, kOrder, /*unit=*/8),
      inverseNorms(allocateShared(b, b.getF64Type(), kOrder)),
      scales(allocateShared(b, b.getF64Type(), 2 * kOrder)),
      m(work + int64_t{2} * Elimination::kSharedElements), cholesky(work),
      lu(work + Elimination::kSharedElements) {}

Ptr GramFactors::getGram(Int row, Int column) const {
  return gram + (row * kGramStride + column);
}

Real GramFactors::loadTop(Int row, Int column) const {
  return top.at(top.locate(row, column)).load();
}

Bool GramFactors::isZero(Int column) const {
  return cholesky.getRowEntry(column, column).load() == kZeroPivot;
}

void GramFactors::endStep() const { syncWarps(b.i32(2), kGramWarps); }

/// Row j of R is that of the Schur complement, over the root of its pivot.
void GramFactors::runCholesky() {
  cholesky.run(
      [&](Int row, Int column) {
        Real entry = getGram(row, column).load();
        return select(!((row == column) & (entry == 0)), entry, kZeroPivot);
      },
      {.barrier = [&](Int) { endStep(); },
       .getPivot = [](Int, Real entry, auto, int) { return entry; },
       .finish =
           [&](Int j, Real pivot, Real) {
             (inverseNorms + j).store(estimateInverseRoot(pivot));
           },
       .needsLeftInverse = false});
  for (int step = 0; step < kLag; ++step)
    endStep();
}

/// `scales` gets -1 / beta and 1 / (alpha - beta).
void GramFactors::runLu() {
  Real scale, squares;
  Reals schur;
  auto loadR = [&](Int j) {
    scale = (inverseNorms + j).load();
    squares = cholesky.getRowEntry(j, j).load();
    schur = cholesky.loadRow(j);
    endStep();
  };
  auto subtractR = [&](Int j, Real alpha, MutableArrayRef<Real> row,
                       int first) {
    scale = copySign(scale, alpha);
    Real head = fma(squares, scale, alpha);
    schur[first] =
        select(Elimination::getColumn(b, first) > j, schur[first], 0);
    for (size_t q = first; q < row.size(); ++q)
      row[q] = fma(schur[q], scale, row[q]);
    return head;
  };
  for (int step = 0; step < kLag; ++step)
    endStep();
  lu.run([&](Int row,
             Int column) { return loadTop(row, column).to(b.getF64Type()); },
         {.barrier = loadR,
          .getPivot = subtractR,
          .finish =
              [&](Int j, Real, Real inverseHead) {
                (scales + 2 * j).storeVector(Reals{scale, inverseHead});
              },
          .needsLeftInverse = true});
}

void GramFactors::eliminate() {
  isTriangular = !anyLane(getBelowFlag().load() != 0);
  b.when(!isTriangular, [&] {
    b.when(warp < kGramWarps / 2, [&] { runCholesky(); }, [&] { runLu(); });
  });
}

/// Entry `index` of a column or row `j` of a unit triangular inverse.
static Real getOfInverse(Ptr entry, Int j, Int index) {
  Real stored = entry.load();
  return select(index < j, stored, select(index == j, stored.constant(1), 0));
}

Bool GramFactors::finish() const {
  syncBlock(b);
  constexpr int kEach = kOrder / kGramWarps;
  Int j = getThreadIndex(b) / kGramWarps;
  Real inverseNorm = (inverseNorms + j).load();
  // tau must be 0 if nothing is below the diagonal, which rounding would hide.
  Real cosine = lu.getRowEntry(j, j).load() * inverseNorm;
  Real bound = fma(-cosine, cosine, cosine.constant(1)) * (1 / kPivotError);
  // A zero column leaves its row of R to the others, so they must be zero too.
  Bool passes = isZero(j) | !isZero(max(j - 1, 0));
  for (int e = 0; e < kEach; ++e) {
    Int i = lane % kGramWarps + int64_t{e} * kGramWarps;
    Real entry =
        getOfInverse(cholesky.getColumnEntry(j, i), j, i) * inverseNorm;
    Real square = entry * entry * getGram(i, i).load();
    passes = passes & (square < kMaxSquare) & (square < bound);
    // M is the inverse of K.
    Real ofM = getOfInverse(lu.getColumnEntry(j, i), j, i) * getInverseHead(j);
    getM(i, j).store(select(!isTriangular, ofM, 0));
  }
  return !anyThread(!(passes | isTriangular));
}

/// Zero if reflector `column` is the identity.
Real GramFactors::maskReflector(Int column, Real value) const {
  return select(!(isTriangular | isZero(column)), value, 0);
}

Real GramFactors::getH(Int row, Int column) const {
  Real r =
      cholesky.getRowEntry(row, column).load() * -getSignedInverseNorm(row);
  Real v = lu.getColumnEntry(column, row).load() * getInverseHead(column);
  Real entry = maskReflector(column, select(row <= column, r, v));
  return select(isTriangular, loadTop(row, column), entry.to(b.getF32Type()));
}

Real GramFactors::getTau(Int column) const {
  Real tau = fma(lu.getRowEntry(column, column).load(),
                 getSignedInverseNorm(column), b.real(b.getF64Type(), 1));
  return maskReflector(column, tau).to(b.getF32Type());
}

Ptr GramFactors::getM(Int row, Int column) const {
  return m + (column * kStrideOfM + row);
}

/// The warp's 16 x 8 tile of a product of upper triangular matrices.
Reals GramFactors::multiply(function_ref<Real(Int, Int)> getLeft,
                            function_ref<Real(Int, Int)> getRight) const {
  Int row = warp / 4 * 16 + lane / 4, column = warp % 4 * 8 + lane / 4;
  Reals sums(4, b.real(b.getF64Type(), 0));
  for (int first = 0; first < kOrder; first += 8) {
    Reals left, right;
    for (int half : {0, 4}) {
      Int k = lane % 4 + (first + half);
      left.append({getLeft(row, k), getLeft(row + 8, k)});
      right.push_back(getRight(k, column));
    }
    sums = mmaF64(hasWideMma, left, right, sums);
  }
  return sums;
}

/// T = -K R^-1 V1^-T. The first product takes the Gram matrix's place.
void GramFactors::computeT(function_ref<void(Int, Int, ArrayRef<Real>)> use) {
  Int row = warp / 4 * 16 + lane / 4, column = warp % 4 * 8 + lane % 4 * 2;
  Reals sums = multiply(
      [&](Int i, Int k) {
        return select(i <= k,
                      fma(cholesky.getRowEntry(i, k).load(),
                          getSignedInverseNorm(i), lu.getRowEntry(i, k).load()),
                      0);
      },
      [&](Int k, Int j) {
        return getOfInverse(cholesky.getColumnEntry(j, k), j, k) *
               getSignedInverseNorm(j);
      });
  for (int half = 0; half < 2; ++half)
    getGram(row + int64_t{8} * half, column)
        .storeVector(ArrayRef(sums).slice(size_t{2} * half, 2));
  syncBlock(b);

  sums = multiply(
      [&](Int i, Int k) { return getGram(i, k).load(); },
      [&](Int k, Int j) { return getOfInverse(lu.getRowEntry(j, k), j, k); });
  for (int half = 0; half < 2; ++half) {
    Reals pair;
    for (int e = 0; e < 2; ++e)
      pair.push_back(
          maskReflector(column + e, sums[2 * half + e]).to(b.getF32Type()));
    use(row + int64_t{8} * half, column, pair);
  }
}

} // namespace mlir::kx

//===- BuildT.cpp - The T factor from V^H V, in one block -----------------===//
//
// With G = V^H V, larft's recurrence is T(i, j) = -tau(j) T(i, :j) G(:j, j). It
// involves no other row of T, so two lanes take one. G is padded with zeros,
// and turns into T in shared memory, a few columns at a time.
//
// Merging diagonal blocks by T12 = -T11 G12 T22 would be shorter. But it
// multiplies the errors of both, which costs light rows their digits.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Wy/BuildT.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "RowOfT.h"

namespace mlir::kx {

/// The columns that a thread has in registers.
static constexpr int kStep = 16;
/// The order of a quadrant of the largest T.
static constexpr int kHalf = 64;
/// The elements of a row that a thread reads at once.
static constexpr int kRun = 8;

namespace {
/// The three quadrants on and above the diagonal. In f64 they take 99 KB, which
/// every chip has. Wider elements get only the first.
class SharedTriangle {
public:
  SharedTriangle(const Team &team, Type element)
      // The padding puts neighbouring rows into different banks.
      : stride(kHalf + 16 / getElementBytes(element)),
        data(team.allocate(element, (getMaxOrderOfT(element) > kHalf ? 3 : 1) *
                                        kHalf * stride)) {}

  /// Within a quadrant, rows are this far apart.
  int getStride() const { return stride; }
  Ptr at(Int row, Int column) const {
    return data + ((row + column / kHalf * kHalf) * stride + column % kHalf);
  }

private:
  int stride;
  Ptr data;
};
} // namespace

/// Visits a thread's elements of the first `quadrants` among the upper left,
/// upper right, lower right and lower left.
static void forEachElement(
    const Team &team, const SharedTriangle &shared, const Matrix &t,
    Int quadrants,
    function_ref<void(Int row, Int column, Ptr local, Ptr global)> visit) {
  Builder &b = team.getBuilder();
  constexpr int kRowStep = kBuildTThreads / kHalf;
  Int thread = team.getThread();
  b.forRange(quadrants, [&](Int quadrant) {
    Int row = quadrant / 2 * kHalf + thread / kHalf;
    Int column = (quadrant + 1) / 2 % 2 * kHalf + thread % kHalf;
    Ptr local = shared.at(row, column), global = t.at(row, column);
    for (int i = 0; i < kHalf; i += kRowStep) {
      visit(row + i, column, local + i * shared.getStride(), global);
      global = global + t.rowStride * kRowStep;
    }
  });
}

/// The thread's `row` of T, in the columns from `first` on. Those before them
/// are T already, and the diagonal of G holds tau. Each of the row's lanes sums
/// over those for half of the new ones.
static Numbers computeColumns(const SharedTriangle &shared, Int row,
                              Int first) {
  Builder &b = row.getBuilder();
  Number zero = b.real(shared.at(row, first).getElementType(), 0);
  constexpr int kShare = kStep / 2;
  Bool isUpper = getLaneIndex(b) % 2 == 1;
  Int column = first + select(isUpper, b.i32(kShare), 0);
  Registers<Number> own(kShare, 1, zero);
  b.forRange(row & -kStep, first, b.i32(kRun), [&](Int begin) {
    Numbers known = shared.at(row, begin).loadVector(kRun);
    for (auto [term, factor] : llvm::enumerate(known)) {
      Numbers overlaps = (shared.at(begin, column) +
                          static_cast<int>(term) * shared.getStride())
                             .loadVector(kShare);
      for (int j = 0; j < kShare; ++j)
        own(j) = fma(factor, overlaps[j], own(j));
    }
  });
  Numbers sums(kStep, zero);
  for (int j = 0; j < kShare; ++j) {
    Number other = shuffleXor(own(j), 1);
    sums[j] = select(isUpper, other, own(j));
    sums[j + kShare] = select(isUpper, own(j), other);
  }
  Ptr corner = shared.at(first, first);
  return finishRowOfT(
      row - first, sums, kStep, b.i32(kStep),
      [&](int i, int j) { return corner + (i * shared.getStride() + j); });
}

void emitBuildT(const Team &team, const Matrix &tau, const Matrix &t) {
  Builder &b = team.getBuilder();
  SharedTriangle shared(team, t.getElementType());
  Int thread = team.getThread(), order = t.columns.toI32();
  Bool isLarge = order > kHalf;
  int bytes = t.data.getElementBytes();

  Number ownTau = tau[thread].loadIf(thread < order);
  forEachElement(team, shared, t, select(isLarge, b.i32(3), 1),
                 [&](Int row, Int column, Ptr local, Ptr global) {
                   Bool isGiven = (row < column) & (column < order);
                   copyAsync(local, global, bytes,
                             select(isGiven, b.i32(bytes), 0));
                 });
  commitCopies(b);
  waitForCopies(b, 0);
  team.sync();

  b.when(thread < roundUp(order, kStep),
         [&] { shared.at(thread, thread).store(ownTau); });
  team.sync();
  b.forRange(b.i32(0), order, b.i32(kStep), [&](Int first) {
    Int row = thread / 2;
    Bool takesPart = row < first + kStep;
    Registers<Number> entries(kStep, 1, ownTau);
    b.when(takesPart,
           [&] { entries.assign(computeColumns(shared, row, first)); });
    team.sync();
    b.when(takesPart & (thread % 2 == 0),
           [&] { shared.at(row, first).storeVector(entries.read()); });
    syncWarp(b);
  });
  team.sync();

  forEachElement(team, shared, t, select(isLarge, b.i32(4), 1),
                 [&](Int row, Int column, Ptr local, Ptr global) {
                   Number entry = select(row <= column, local.load(), 0);
                   global.storeIf((row < order) & (column < order), entry);
                 });
}

} // namespace mlir::kx

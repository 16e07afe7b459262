//===- Elimination.cpp - Gaussian elimination by four warps----------------===//
//
// The threads form a 16 x 8 grid, and rows and columns are dealt out in turn.
// Registers cannot be indexed at run time, so every eight steps are a loop of
// their own.
//
//===----------------------------------------------------------------------===//

#include "Elimination.h"

#include "Kx/Kernels/Hardware/Math.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

static constexpr int kRowLanes = 16, kColumnLanes = 8;
static constexpr int kRows = Elimination::kOrder / kRowLanes;
static constexpr int kColumns = Elimination::kOrder / kColumnLanes;

/// Where entry `index` goes in a line that `lanes` lanes share. Each lane's
/// entries come in pairs, and the pairs of all lanes side by side.
static Int locate(Int index, int64_t lanes) {
  return index / (2 * lanes) * (2 * lanes) + index % lanes * 2 +
         index / lanes % 2;
}

static Reals loadLine(Ptr mine, int count, int64_t lanes) {
  Reals line;
  for (int i = 0; i < count; i += 2)
    line.append((mine + i * lanes).loadVector(2));
  return line;
}

static void storeLine(Ptr mine, ArrayRef<Real> line, int first, int64_t lanes) {
  for (size_t i = first & -2; i < line.size(); i += 2)
    (mine + static_cast<int64_t>(i) * lanes).storeVector(line.slice(i, 2));
}

Ptr Elimination::getRowEntry(Int j, Int index) const {
  return shared + (j * (int64_t{2} * kOrder) + locate(index, kColumnLanes));
}

Ptr Elimination::getColumnEntry(Int j, Int index) const {
  return shared + (j * (int64_t{2} * kOrder) + locate(index, kRowLanes)) +
         kOrder;
}

Int Elimination::getColumn(Builder &b, int q) {
  return getLaneIndex(b) % kColumnLanes + int64_t{q} * kColumnLanes;
}

Reals Elimination::loadRow(Int j) const {
  return loadLine(getRowEntry(j, getColumn(j.getBuilder(), 0)), kColumns,
                  kColumnLanes);
}

static Int getRowLane(Builder &b) {
  return getThreadIndex(b) / kColumnLanes % kRowLanes;
}

/// Column j is in register `q` of some threads.
void Elimination::step(Registers<Real> &tile, Int j, int q,
                       const Rules &rules) const {
  Builder &b = j.getBuilder();
  int r = q * kColumnLanes / kRowLanes;
  int firstColumn = rules.needsLeftInverse ? 0 : q;
  Int rowLane = getRowLane(b);
  Bool hasRow = rowLane == j % kRowLanes, hasColumn = getColumn(b, q) == j;

  Reals row, column;
  for (int c = 0; c < kColumns; ++c)
    row.push_back(tile(r, c));
  for (int i = 0; i < kRows; ++i)
    column.push_back(tile(i, q));
  b.when(hasRow, [&] {
    storeLine(getRowEntry(j, getColumn(b, 0)), row, firstColumn, kColumnLanes);
  });
  b.when(hasColumn,
         [&] { storeLine(getColumnEntry(j, rowLane), column, 0, kRowLanes); });
  rules.barrier(j);

  Real diagonal = getRowEntry(j, j).load();
  row = loadRow(j);
  column = loadLine(getColumnEntry(j, rowLane), kRows, kRowLanes);
  Real pivot = rules.getPivot(j, diagonal, row, q);
  Real inverse = estimateReciprocal(pivot);

  // Row and column j start again, as those of an identity matrix.
  row[q] = select(!hasColumn, row[q], 1);
  column[r] = select(!hasRow, column[r], 1);
  for (int c = q; c < kColumns; ++c)
    tile(r, c) = select(!hasRow, tile(r, c), 0);
  for (int i = r; rules.needsLeftInverse && i < kRows; ++i)
    tile(i, q) = select(!hasColumn, tile(i, q), 0);
  for (int c = firstColumn; c < kColumns; ++c) {
    Real factor = -row[c] * inverse;
    for (int i = c < q ? r : 0; i < kRows; ++i)
      tile(i, c) = fma(column[i], factor, tile(i, c));
  }
  rules.finish(j, pivot, inverse);
}

void Elimination::run(function_ref<Real(Int, Int)> getEntry,
                      const Rules &rules) const {
  Builder &b = shared.getBuilder();
  Registers<Real> tile(kRows, kColumns, b.real(b.getF64Type(), 0));
  for (int r = 0; r < kRows; ++r)
    for (int c = 0; c < kColumns; ++c)
      tile(r, c) =
          getEntry(getRowLane(b) + int64_t{r} * kRowLanes, getColumn(b, c));
  if (knob("UNROLL", 1))
    for (int j = 0; j < kOrder; ++j)
      step(tile, b.i32(j), j / kColumnLanes, rules);
  else
    for (int q = 0; q < kColumns; ++q)
      b.forRange(b.i32(int64_t{q} * kColumnLanes),
                 b.i32(int64_t{q + 1} * kColumnLanes), b.i32(1),
                 [&](Int j) { step(tile, j, q, rules); });
}

} // namespace mlir::kx

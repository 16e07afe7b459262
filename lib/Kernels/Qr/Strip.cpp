//===- Strip.cpp - A warp's rows of 32 columns of C -----------------------===//
//
// Columns do not interact, so a thread may take any four: adjacent ones for
// vector accesses, and otherwise every eighth, which fills whole sectors.
//
//===----------------------------------------------------------------------===//

#include "Strip.h"

#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

static constexpr int kColumns = 4;
static constexpr int kColumnGroups = 8;

/// Visits each row register with the address of the thread's first column,
/// whether the row exists, and how many columns there are from that one on.
void Strip::forEachRow(const Matrix &matrix, int columnsPerLane,
                       function_ref<void(int, Ptr, Bool, Int)> visit) const {
  Int lane = getLaneIndex(isVector.getBuilder());
  Matrix mine = matrix.from(lane % 4 * 2, lane / 4 * columnsPerLane);
  Int rows = mine.rows.toI32();
  Int columns = min(mine.columns, kWarpSize).toI32();
  for (int r = 0; r < getRows(); ++r) {
    int row = r / 2 * 8 + r % 2;
    visit(r, mine.data + mine.rowStride * row, rows > row, columns);
  }
}

Strip::Strip(const Matrix &source, int rows, Bool isVector)
    : Registers(rows / 4, kColumns, isVector.getBuilder().f32(0)),
      isVector(isVector) {
  Builder &b = isVector.getBuilder();
  auto loadVectors = [&](int r, Ptr row, Bool hasRow, Int columns) {
    b.when(hasRow & (columns > 0), [&] {
      for (auto [c, entry] : llvm::enumerate(row.loadVector(kColumns)))
        (*this)(r, static_cast<int>(c)) = entry;
    });
  };
  auto loadElements = [&](int r, Ptr row, Bool hasRow, Int columns) {
    for (int c = 0, offset = 0; c < kColumns; ++c, offset += kColumnGroups)
      (*this)(r, c) = (row + offset).loadIf(hasRow & (columns > offset));
  };
  b.when(
      isVector, [&] { forEachRow(source, kColumns, loadVectors); },
      [&] { forEachRow(source, 1, loadElements); });
}

void Strip::store(const Matrix &target) const {
  Builder &b = isVector.getBuilder();
  const Strip &self = *this;
  auto storeVectors = [&](int r, Ptr row, Bool hasRow, Int columns) {
    b.when(hasRow & (columns > 0), [&] {
      row.storeVector(Reals{self(r, 0), self(r, 1), self(r, 2), self(r, 3)});
    });
  };
  auto storeElements = [&](int r, Ptr row, Bool hasRow, Int columns) {
    for (int c = 0, offset = 0; c < kColumns; ++c, offset += kColumnGroups)
      (row + offset).storeIf(hasRow & (columns > offset), self(r, c));
  };
  b.when(
      isVector, [&] { forEachRow(target, kColumns, storeVectors); },
      [&] { forEachRow(target, 1, storeElements); });
}

Int Strip::getRow(int r) const {
  return getLaneIndex(isVector.getBuilder()) % 4 * 2 + (r / 2 * 8 + r % 2);
}

Int Strip::getColumn(int c) const {
  Int group = getLaneIndex(isVector.getBuilder()) / 4;
  return select(isVector, group * kColumns + c,
                group + int64_t{c} * kColumnGroups);
}

Slab Strip::getSlab(int chunk, int slab) {
  Slab elements;
  for (int i = 0; i < kSlabRegisters; ++i)
    elements.push_back(at(chunk, slab, i));
  return elements;
}

} // namespace mlir::kx

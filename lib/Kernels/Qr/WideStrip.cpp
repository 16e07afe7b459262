//===- WideStrip.cpp - A warpgroup's rows of 64 columns of C --------------===//
//
// Columns do not interact, so a thread may take any two: adjacent ones for
// vector accesses, and otherwise two that make a warp's access whole sectors.
//
//===----------------------------------------------------------------------===//

#include "WideStrip.h"

#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Cluster.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

static constexpr int kChunkRegisters = 32;
static constexpr int kWarpColumns = 16;
/// How far apart a thread's columns are, unless they are adjacent.
static constexpr int kApart = 8;

void WideStrip::forEachPair(const Matrix &matrix, int columnsPerLane,
                            Visit visit) const {
  Int lane = getLaneIndex(b);
  Int column = getThreadIndex(b) % kGroupThreads / kWarpSize * kWarpColumns +
               lane / 4 * columnsPerLane;
  for (int chunk = 0; chunk < getChunks(); ++chunk) {
    Matrix mine = matrix.from(getFirstRow(b.i32(chunk)) + lane % 4 * 2, column);
    Int rows = mine.rows.toI32(), columns = min(mine.columns, kColumns).toI32();
    rows = select(columns > 0, rows, 0);
    Ptr even = mine.data;
    for (int i = 0; i < kChunkRegisters;
         i += 4, even = even + mine.rowStride * 8) {
      visit(chunk, i, even, rows > int64_t{2} * i, columns);
      visit(chunk, i + 1, even + mine.rowStride, rows > 2 * i + 1, columns);
    }
  }
}

WideStrip::WideStrip(FusedUpdateAttr shape, const Matrix &source, Bool isVector)
    : Registers(shape.getRows() / kChunkRows, kChunkRegisters,
                isVector.getBuilder().f32(0)),
      b(isVector.getBuilder()), isVector(isVector) {
  bool isCluster = shape.getBlocks() > 1;
  Int groups = getBlockSize(b) / kGroupThreads;
  Int rank = isCluster ? getClusterRank(b) : b.i32(0);
  firstRow = (rank * groups + getWarpIndex(b) / 4) * kChunkRows;
  rowStep = groups * (isCluster ? getClusterSize(b) : b.i32(1)) * kChunkRows;

  WideStrip &self = *this;
  auto loadVector = [&](int chunk, int i, Ptr row, Bool hasRow, Int) {
    b.when(hasRow, [&] {
      Reals pair = row.loadVector(2);
      self(chunk, i) = pair[0];
      self(chunk, i + 2) = pair[1];
    });
  };
  auto loadElements = [&](int chunk, int i, Ptr row, Bool hasRow, Int columns) {
    self(chunk, i) = row.loadIf(hasRow);
    self(chunk, i + 2) = (row + kApart).loadIf(hasRow & (columns > kApart));
  };
  b.when(
      isVector, [&] { forEachPair(source, 2, loadVector); },
      [&] { forEachPair(source, 1, loadElements); });
}

void WideStrip::store(const Matrix &target) const {
  const WideStrip &self = *this;
  auto storeVector = [&](int chunk, int i, Ptr row, Bool hasRow, Int) {
    b.when(hasRow,
           [&] { row.storeVector(Reals{self(chunk, i), self(chunk, i + 2)}); });
  };
  auto storeElements = [&](int chunk, int i, Ptr row, Bool hasRow,
                           Int columns) {
    row.storeIf(hasRow, self(chunk, i));
    (row + kApart).storeIf(hasRow & (columns > kApart), self(chunk, i + 2));
  };
  b.when(
      isVector, [&] { forEachPair(target, 2, storeVector); },
      [&] { forEachPair(target, 1, storeElements); });
}

void WideStrip::prefetch(const Matrix &other) const {
  constexpr int kLineColumns = 32;
  Int thread = getThreadIndex(b) % kGroupThreads;
  int mode = knob("PREFETCH", 1);
  for (int chunk = 0; mode && chunk < getChunks(); ++chunk) {
    Matrix mine = other.from(getFirstRow(b.i32(chunk)) + thread / 2,
                             thread % 2 * kLineColumns);
    if (mode == 1)
      b.when((mine.rows > 0) & (mine.columns > 0),
             [&] { kx::prefetch(mine.data); });
    else
      b.when((mine.rows > 0) & (mine.columns >= 64) & (thread % 2 == 0) &
                 other.hasRowsAlignedTo(16),
             [&] { kx::prefetchBulk(mine.data, b.i32(256)); });
  }
}

Reals WideStrip::getChunk(int chunk) const {
  Reals sums;
  for (int i = 0; i < kChunkRegisters; ++i)
    sums.push_back((*this)(chunk, i));
  return sums;
}

} // namespace mlir::kx

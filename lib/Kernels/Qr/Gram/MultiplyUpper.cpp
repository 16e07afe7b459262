//===- MultiplyUpper.cpp - Many rows times one triangle -------------------===//
//
// M stays in shared memory. The warps take runs of rows in turn, each through a
// ring of its own, and wait for no other.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Gram/WideGram.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Layouts/Fragments.h"
#include "Kx/Kernels/Layouts/TileCopy.h"

namespace mlir::kx {

/// Of an instruction: the rows of A, and the order of a tile of M.
static constexpr int kRows = 16, kOrder = 8;
static constexpr int kTileEntries = kOrder * kOrder;
static constexpr int kMinRunBytes = 4096;

/// Where a tile of M starts. They lie column by column.
template <typename T>
static T locateTile(T row, T column) {
  return (column * (column + 1) / 2 + row) * kTileEntries;
}

/// Starts to copy M's tiles, each in the order in which the lanes read it.
static Ptr loadTriangle(const Team &team, int tiles, const Matrix &m) {
  Builder &b = team.getBuilder();
  Int lane = getLaneIndex(b);
  Ptr mine = team.allocate(m.getElementType(), locateTile(0, tiles)) + lane * 2;
  int bytes = m.data.getElementBytes();
  b.forRange(b.i32(tiles), [&](Int j) {
    b.forRange(team.getWarp(), j + 1, b.i32(kWideGramWarps), [&](Int i) {
      for (int e = 0; e < 2; ++e) {
        Int row = i * kOrder + lane % 4 * 2 + e, column = j * kOrder + lane / 4;
        Bool exists = (row <= column) & (column < m.columns);
        copyAsync(mine + (locateTile(i, j) + e),
                  select(exists, m.at(row, column), m.data), bytes,
                  select(exists, b.i32(bytes), 0));
      }
    });
  });
  commitCopies(b);
  return mine;
}

/// In place, for the 16 rows from `top` on. A lane writes only what it has
/// read.
static void multiplyRows(const WideGramOptions &options, const SharedTile &run,
                         Int top, Ptr triangle) {
  Builder &b = top.getBuilder();
  SumLayout lane(top, b.i32(0));
  Int place = run.locate(lane.row, lane.column);
  auto getPair = [&](int i, int column) {
    return run.at(place, SumLayout::getDown(i), column);
  };
  Fragment a(kRows, options.columns, triangle.getZero());
  for (int i = 0; i < a.getRows(); ++i) {
    Numbers row;
    for (int column = 0; column < options.columns; column += kOrder)
      row.append(getPair(i, column).loadVector(2));
    a.setRow(i, convert(row, triangle.getElementType()));
  }
  // Two tiles at a time, so that neither waits for its own last instruction.
  for (int first = 0; first * kOrder < options.columns; first += 2) {
    Fragment d(kRows, 2 * kOrder, triangle.getZero());
    for (int k = 0; k < first + 2; ++k)
      for (int j = std::max(k, first); j < first + 2; ++j)
        d.accumulate({0, (j - first) * kOrder, kRows, kOrder},
                     [&](ArrayRef<Number> sums) {
                       return mmaF64(
                           options.hasWideMma, a.getAsLeft(0, k * kOrder),
                           (triangle + locateTile(k, j)).loadVector(2), sums);
                     });
    for (int i = 0; i < d.getRows(); ++i)
      for (int j = 0; j < d.getColumns(); j += 2) {
        Ptr pair = getPair(i, first * kOrder + SumLayout::getRight(j));
        pair.storeVector(
            convert({d(i, j), d(i, j + 1)}, pair.getElementType()));
      }
  }
}

void multiplyUpper(const Team &team, const WideGramOptions &options,
                   const Matrix &a, const Matrix &m, const Matrix &d, Int rank,
                   Int blocks) {
  Builder &b = team.getBuilder();
  Ptr triangle = loadTriangle(team, options.columns / kOrder, m);
  int width = options.getTileColumns(), bytes = a.data.getElementBytes();
  int height = std::max(kMinRunBytes / (width * bytes), kRows);
  int room = options.sharedBytes - team.getArena().getBytes();
  int all = kWideGramWarps * height * width;
  int depth = std::clamp(room / (all * bytes), 1, 2);
  SharedTile ring = SumLayout::makeTile(
      team.allocate(a.getElementType(), depth * all, SharedTile::kLineBytes),
      height, width);

  Int first = rank * kWideGramWarps + team.getWarp();
  Int step = blocks * kWideGramWarps;
  Int count = (ceilDiv(a.rows, height).toI32() + (step - 1 - first)) / step;
  auto getRun = [&](Int turn) {
    return ring[team.getWarp() * depth + turn % depth];
  };
  auto getRows = [&](const Matrix &matrix, Int turn) {
    return matrix.from((first + turn * step).toI64() * height, b.i32(0));
  };
  b.forRange(b.i32(-depth), max(count, 1), b.i32(1), [&](Int turn) {
    b.when(turn >= 0, [&] { waitForCopies(b, depth - 1); });
    b.when(turn == 0, [&] { team.sync(); });
    b.when((turn >= 0) & (turn < count), [&] {
      SharedTile run = getRun(turn);
      finishTileLoad(run, a, kWarpSize);
      syncWarp(b);
      b.forRange(b.i32(0), b.i32(height), b.i32(kRows),
                 [&](Int top) { multiplyRows(options, run, top, triangle); });
      syncWarp(b);
      storeTile(run, getRows(d, turn), kWarpSize);
      syncWarp(b);
    });
    b.when(turn + depth < count, [&] {
      loadTileAsync(getRun(turn + depth), getRows(a, turn + depth), kWarpSize);
    });
    commitCopies(b);
  });
}

} // namespace mlir::kx

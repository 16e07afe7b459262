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
#include "Triangle.h"

namespace mlir::kx {

static constexpr int kRows = Triangle::kRows, kOrder = Triangle::kOrder;
static constexpr int kMinRunBytes = 4096;

/// In place, for the 16 rows from `top` on. A lane writes only what it has
/// read.
static void multiplyRows(const WideGramOptions &options, const SharedTile &run,
                         Int top, const Triangle &triangle) {
  Builder &b = top.getBuilder();
  SumLayout lane(top, b.i32(0));
  Int place = run.locate(lane.row, lane.column);
  auto getPair = [&](int i, int column) {
    return run.at(place, SumLayout::getDown(i), column);
  };
  Number zero = b.real(triangle.getElementType(), 0);
  Fragment a(kRows, options.columns, zero);
  for (int i = 0; i < a.getRows(); ++i) {
    Numbers row;
    for (int column = 0; column < options.columns; column += kOrder)
      row.append(getPair(i, column).loadVector(2));
    a.setRow(i, convert(row, triangle.getElementType()));
  }
  // Two tiles at a time, so that neither waits for its own last instruction.
  int tiles = options.columns / kOrder, atOnce = std::min(tiles, 2);
  for (int first = 0; first < tiles; first += atOnce) {
    Fragment d(kRows, atOnce * kOrder, zero);
    for (int k = 0; k < first + atOnce; ++k)
      for (int j = std::max(k, first); j < first + atOnce; ++j)
        d.accumulate({0, (j - first) * kOrder, kRows, kOrder},
                     [&](ArrayRef<Number> sums) {
                       return mmaF64(options.hasWideMma,
                                     a.getAsLeft(0, k * kOrder),
                                     triangle.load(k, j), sums);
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
                   const Matrix &a, const Matrix &m,
                   const std::optional<FirstTry> &first, const Matrix &d,
                   Int rank, Int blocks) {
  Builder &b = team.getBuilder();
  Triangle triangle(team, options.columns, m);
  int width = options.getTileColumns(), bytes = a.data.getElementBytes();
  int height = std::max(kMinRunBytes / (width * bytes), kRows);
  int room = options.sharedBytes - team.getArena().getBytes();
  int all = kWideGramWarps * height * width;
  int depth = std::clamp(room / (all * bytes), 1, 2);
  SharedTile ring = SumLayout::makeTile(
      team.allocate(a.getElementType(), depth * all, SharedTile::kLineBytes),
      height, width);

  Int own = rank * kWideGramWarps + team.getWarp();
  Int step = blocks * kWideGramWarps;
  Int count = (ceilDiv(a.rows, height).toI32() + (step - 1 - own)) / step;
  auto getRun = [&](Int turn) {
    return ring[team.getWarp() * depth + turn % depth];
  };
  auto getTop = [&](Int turn) { return (own + turn * step).toI64() * height; };
  auto getRows = [&](const Matrix &matrix, Int turn) {
    return matrix.from(getTop(turn), b.i32(0));
  };
  b.forRange(b.i32(-depth), max(count, 1), b.i32(1), [&](Int turn) {
    b.when(turn >= 0, [&] { waitForCopies(b, depth - 1); });
    b.when(turn == 0, [&] { team.sync(); });
    b.when((turn >= 0) & (turn < count), [&] {
      SharedTile run = getRun(turn);
      finishTileLoad(run, a, kWarpSize);
      syncWarp(b);
      if (first)
        b.when(getTop(turn) < a.columns, [&] {
          nudgeDiagonal(run, getTop(turn), first->nudges, getLaneIndex(b),
                        kWarpSize);
          syncWarp(b);
        });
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

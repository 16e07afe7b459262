//===- StackedUpdate.cpp - kx.apply_wy on a strip of f64 ------------------===//
//
// The three products are those of FusedUpdate.cpp, on the f64 tensor cores.
// Chunks of 16 rows are dealt out to the warps in turn, so that they stay
// equally busy as the blocks of reflectors move down.
//
// The order of a sum's terms is free. So in every operand, a lane has four
// neighbours of each 16 reflectors, which it reads as two pairs.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Update/FusedUpdate.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Layouts/TileCopy.h"
#include "Strip.h"

#include <deque>

namespace mlir::kx {

static constexpr int kOrder = kSplitWidth, kStackedRows = kMmaRows;
/// One warp multiplies each 8 columns of the strip by T.
static constexpr int kParts = kOrder / 8;
static constexpr int kPairs = 4;

/// Where a lane's pair lies from its first reflector.
static int getOffset(int pair) { return pair / 2 * 16 + pair % 2 * 2; }

namespace {

class StackedUpdate {
public:
  StackedUpdate(const Team &team, FusedUpdateAttr shape, bool hasWideMma,
                const StripOperands &operands);
  void run();

private:
  Int getFirstRow(int chunk) const {
    return ((team.getBlocks() * chunk + team.getRank()) * team.getWarps() +
            warp) *
           kStackedRows;
  }
  Bool isReflected(int chunk, Int step) const {
    Int row = getFirstRow(chunk);
    return (row >= operands.getBlock(step) * kOrder) &
           (row < operands.c.rows.toI32());
  }
  SharedTile getChunkOfV(int chunk) const {
    return chunksOfV[warp * chunks + chunk];
  }
  template <typename T>
  void multiply(BasicFragment<T> &sums, int row, int column,
                ArrayRef<Number> left, ArrayRef<Number> right) const {
    sums.accumulate({row, column, kMmaRows, 8}, [&](ArrayRef<Number> addend) {
      return mmaF64(hasWideMma, left, right, addend);
    });
  }

  void fetchV(int chunk, Int step);
  void project(Int step);
  Numbers loadT(Int step, int top, int pair) const;
  SmallVector<Numbers> shareCoefficients(Int step);
  void subtract(Int step, ArrayRef<Numbers> y);

  Builder &b;
  const Team &team;
  bool hasWideMma;
  const StripOperands &operands;
  int chunks;
  Int lane, warp, group, inGroup;
  SharedTile chunksOfV;
  TeamSum sums;
  std::deque<Strip> strips;
};

} // namespace

StackedUpdate::StackedUpdate(const Team &team, FusedUpdateAttr shape,
                             bool hasWideMma, const StripOperands &operands)
    : b(team.getBuilder()), team(team), hasWideMma(hasWideMma),
      operands(operands), chunks(shape.getRows() / kStackedRows),
      lane(getLaneIndex(b)), warp(team.getWarp()), group(lane / 4),
      inGroup(lane % 4),
      chunksOfV(team.allocate(b.getF64Type(),
                              shape.getWarps() * shape.getRows() * kOrder,
                              SharedTile::kLineBytes),
                kStackedRows, kOrder, /*unit=*/2),
      sums(team, {.element = b.getF64Type(),
                  .length = kOrder * kOrder,
                  .width = 2,
                  .parts = shape.getWarps()}) {}

void StackedUpdate::fetchV(int chunk, Int step) {
  b.when((step < operands.blocks) & isReflected(chunk, step), [&] {
    loadAlignedTileAsync(
        getChunkOfV(chunk),
        operands.v.from(getFirstRow(chunk), operands.getBlock(step) * kOrder),
        kWarpSize);
  });
  commitCopies(b);
}

/// Posts the warp's part of W = C V. One load serves two tiles of it, which
/// have the even and the odd ones of 16 reflectors.
void StackedUpdate::project(Int step) {
  FragmentVar w(kOrder, kOrder, b.real(b.getF64Type(), 0));
  Int place = chunksOfV.locate(inGroup * 2, group * 2);
  for (int chunk = 0; chunk < chunks; ++chunk) {
    waitForCopies(b, chunks - 1 - chunk);
    syncWarp(b);
    b.when(isReflected(chunk, step), [&] {
      SharedTile v = getChunkOfV(chunk);
      for (int row = 0; row < kStackedRows; row += 8)
        for (int first = 0; first < kOrder; first += 16) {
          Numbers upper = v.at(place, row, first).loadVector(2);
          Numbers lower = v.at(place, row + 1, first).loadVector(2);
          for (int top = 0; top < kOrder; top += kMmaRows)
            for (int odd = 0; odd < 2; ++odd)
              multiply(w, top, first + 8 * odd,
                       strips[chunk].getAsLeft(top, row),
                       {upper[odd], lower[odd]});
        }
    });
  }
  for (int part = 0; part < kParts; ++part)
    for (int pair = 0; pair < kPairs; ++pair) {
      int even = pair / 2 * 4 + pair % 2;
      sums.post(warp, (lane + (part * kPairs + pair) * kWarpSize) * 2,
                {w(part, even), w(part, even + 2)});
    }
}

/// The left operand that takes a pair of W^T to the 16 rows of Y^T from `top`.
/// It is empty where T has zeros.
Numbers StackedUpdate::loadT(Int step, int top, int pair) const {
  bool isForward = operands.kind == UpdateKind::Forward;
  int first = getOffset(pair);
  if (isForward ? first >= top + kMmaRows : first < top)
    return {};
  Matrix t = operands.t.from(operands.getBlock(step) * kOrder, b.i32(0));
  Int count = select(warp < kParts, t.rows.toI32(), 0);
  Matrix mine = (isForward ? t.transposed() : t).from(group, inGroup * 4);
  Numbers entries;
  for (int i = 0; i < 4; ++i) {
    int down = top + i % 2 * 8, right = first + i / 2;
    entries.push_back(
        mine.at(b.i32(down), b.i32(right))
            .loadIf((count - group > down) & (count - inGroup * 4 > right)));
  }
  return entries;
}

/// Sums W over the team, and returns -Y = -W T as left operands: for each pair,
/// one for every 16 columns of C.
SmallVector<Numbers> StackedUpdate::shareCoefficients(Int step) {
  SmallVector<Numbers> t;
  Ints vectors;
  for (int pair = 0; pair < kPairs; ++pair) {
    for (int top = 0; top < kOrder; top += kMmaRows)
      t.push_back(loadT(step, top, pair));
    vectors.push_back((warp * kPairs + pair) * kWarpSize + lane);
  }
  Numbers w = sums.combineFor(warp < kParts, vectors);

  // A warp's rows of Y replace the sums that it alone has read.
  SharedTile shared(sums.getPostings(), kOrder, kOrder, /*unit=*/2);
  b.when(warp < kParts, [&] {
    Fragment y(kOrder, 8, b.real(b.getF64Type(), 0));
    for (auto [i, left] : llvm::enumerate(t))
      if (!left.empty())
        multiply(y, static_cast<int>(i % 2) * kMmaRows, 0, left,
                 ArrayRef(w).slice(i / 2 * 2, 2));
    syncWarp(b);
    Int place = shared.locate(warp * 8 + inGroup * 2, group);
    y.forEach([&](int i, int j, Number entry) {
      shared.at(place, j, SumLayout::getDown(i)).store(-entry);
    });
  });
  team.sync();

  SmallVector<Numbers> y;
  Int place = shared.locate(group, inGroup * 4);
  for (int pair = 0; pair < kPairs; ++pair)
    for (int top = 0; top < kOrder; top += kMmaRows) {
      Numbers upper = shared.at(place, top, getOffset(pair)).loadVector(2);
      Numbers lower = shared.at(place, top + 8, getOffset(pair)).loadVector(2);
      y.push_back({upper[0], lower[0], upper[1], lower[1]});
    }
  team.sync();
  return y;
}

void StackedUpdate::subtract(Int step, ArrayRef<Numbers> y) {
  Int place = chunksOfV.locate(group, inGroup * 4);
  for (int chunk = 0; chunk < chunks; ++chunk) {
    b.when(isReflected(chunk, step), [&] {
      for (int pair = 0; pair < kPairs; ++pair)
        for (int row = 0; row < kStackedRows; row += 8) {
          Numbers v =
              getChunkOfV(chunk).at(place, row, getOffset(pair)).loadVector(2);
          for (int half = 0; half < 2; ++half)
            multiply(strips[chunk], half * kMmaRows, row, y[2 * pair + half],
                     v);
        }
    });
    syncWarp(b);
    fetchV(chunk, step + 1);
  }
}

void StackedUpdate::run() {
  Matrix c = operands.getSource(kOrder);
  for (int chunk = 0; chunk < chunks; ++chunk) {
    Int first = getFirstRow(chunk);
    Strip &strip = strips.emplace_back(c.from(first, b.i32(0)), kStackedRows,
                                       b.boolean(false));
    fetchV(chunk, b.i32(0));
    if (operands.kind == UpdateKind::Expand)
      strip.forEach([&](int i, int j, Var<Number> &x) {
        x = operands.getInitial(x, first + strip.getSourceRow(j),
                                strip.getSourceColumn(i));
      });
  }
  team.open();
  b.forRange(operands.blocks, [&](Int step) {
    project(step);
    subtract(step, shareCoefficients(step));
  });
  for (int chunk = 0; chunk < chunks; ++chunk)
    strips[chunk].store(operands.d.from(pinHere(getFirstRow(chunk)), b.i32(0)));
  waitForCopies(b, 0);
}

void applyStackedWy(const Team &team, FusedUpdateAttr shape, bool hasWideMma,
                    const StripOperands &operands) {
  StackedUpdate(team, shape, hasWideMma, operands).run();
}

} // namespace mlir::kx

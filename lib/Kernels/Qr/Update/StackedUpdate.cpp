//===- StackedUpdate.cpp - kx.apply_wy on a strip of f64 ------------------===//
//
// The three products are those of FusedUpdate.cpp, on the f64 tensor cores.
// Chunks of 16 rows are dealt out to the warps in turn, so that they stay
// equally busy as the blocks of reflectors move down.
//
// The order of a sum's terms is free. So in every operand, a lane has four
// neighbours of each 16 reflectors, which it reads as two pairs. An operand
// must lie in neighbouring registers, so all are loaded in just that order.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Update/FusedUpdate.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Layouts/TileCopy.h"
#include "Strip.h"

namespace mlir::kx {

static constexpr int kOrder = kSplitWidth, kStackedRows = kMmaRows;
/// One warp multiplies each 8 columns of the strip by T.
static constexpr int kParts = kOrder / 8;
static constexpr int kPairs = 4;

/// Where a lane's pair lies from its first reflector.
static int getOffset(int pair) { return pair / 2 * 16 + pair % 2 * 2; }

/// The vector of W that has two neighbouring reflectors of a column. A warp
/// meets no bank twice, whether it posts or reads.
static Int locateInW(Int column, Int reflector) {
  return column * (kOrder / 2) +
         (reflector / 2 ^ (column & 1 | column >> 1 & 6));
}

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
  void project(const Strip &strip, Int step);
  void
  forEachTileOfT(function_ref<void(int index, int top, int pair)> visit) const;
  void loadT(Registers<Number> &tiles, const Matrix &t) const;
  SmallVector<Numbers> shareCoefficients(Int step);
  void subtract(Strip &strip, Int step, ArrayRef<Numbers> y);

  Builder &b;
  const Team &team;
  bool hasWideMma;
  const StripOperands &operands;
  int chunks;
  Int lane, warp, group, inGroup;
  SharedTile chunksOfV;
  TeamSum sums;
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

/// Posts the warp's part of W = C V, which it forms as the transpose. W and Y
/// have the columns of C that a lane holds 8 apart as neighbours.
void StackedUpdate::project(const Strip &strip, Int step) {
  FragmentVar w(kOrder, kOrder, b.real(b.getF64Type(), 0));
  Int place = chunksOfV.locate(inGroup * 2, group * 2);
  for (int chunk = 0; chunk < chunks; ++chunk) {
    waitForCopies(b, chunks - 1 - chunk);
    syncWarp(b);
    b.when(isReflected(chunk, step), [&] {
      SharedTile v = getChunkOfV(chunk);
      for (int row = 0; row < kStackedRows; row += 8)
        for (int first = 0; first < kOrder; first += 16) {
          Numbers left = v.at(place, row, first).loadVector(2);
          left.append(v.at(place, row + 1, first).loadVector(2));
          int j = SumLayout::countColumns(chunk * kStackedRows + row);
          for (int i = 0; i < kParts; ++i)
            multiply(w, first, 8 * i, left, {strip(i, j), strip(i, j + 1)});
        }
    });
  }
  for (int i = 0; i < w.getRows(); i += 2)
    for (int j = 0; j < w.getColumns(); ++j) {
      Int column = inGroup * 4 + (j / 4 * 16 + j % 2 * 2 + j / 2 % 2);
      sums.post(warp, locateInW(column, group * 2 + SumLayout::getDown(i)) * 2,
                {w(i, j), w(i + 1, j)});
    }
}

/// A tile is the left operand that takes a pair of W^T to the 16 rows of Y^T
/// from `top`. Those that have only zeros are left out.
void StackedUpdate::forEachTileOfT(
    function_ref<void(int, int, int)> visit) const {
  bool isForward = operands.kind == UpdateKind::Forward;
  for (int pair = 0; pair < kPairs; ++pair)
    for (int top = 0; top < kOrder; top += kMmaRows)
      if (isForward ? getOffset(pair) < top + kMmaRows : getOffset(pair) >= top)
        visit(2 * pair + top / kMmaRows, top, pair);
}

void StackedUpdate::loadT(Registers<Number> &tiles, const Matrix &t) const {
  auto loadFrom = [&](const Matrix &source) {
    Int count = source.rows.toI32();
    Matrix mine =
        (operands.kind == UpdateKind::Forward ? source.transposed() : source)
            .from(group, inGroup * 4);
    forEachTileOfT([&](int index, int top, int pair) {
      for (int i = 0; i < tiles.getColumns(); ++i) {
        int down = top + i % 2 * 8, right = getOffset(pair) + i / 2;
        Bool exists = (count >= kOrder) |
                      ((count - group > down) & (count - inGroup * 4 > right));
        tiles(index, i) = mine.at(b.i32(down), b.i32(right)).loadIf(exists);
      }
    });
  };
  // The usual T is whole and dense, and then needs no arithmetic.
  Int order = b.i64(kOrder);
  b.when((t.rows >= order) & (t.rowStride == order) & (t.columnStride == 1),
         [&] { loadFrom({t.data, order, order, order, b.i64(1)}); },
         [&] { loadFrom(t); });
}

/// Sums W over the team, and returns -Y = -W T as left operands: for each pair,
/// one for every 16 columns of C.
SmallVector<Numbers> StackedUpdate::shareCoefficients(Int step) {
  Number zero = b.real(b.getF64Type(), 0);
  Registers<Number> t(2 * kPairs, 4, zero);
  b.when(warp < kParts, [&] {
    loadT(t, operands.t.from(operands.getBlock(step) * kOrder, b.i32(0)));
  });
  Ints vectors;
  for (int pair = 0; pair < kPairs; ++pair)
    vectors.push_back(
        locateInW(warp * 8 + group, inGroup * 4 + getOffset(pair)));
  Numbers w = sums.combineFor(warp < kParts, vectors);

  // A warp's part of Y replaces the sums that it alone has read. A row has its
  // 8 columns for each of four reflectors.
  SharedTile shared(sums.getPostings(), kOrder, kOrder, /*unit=*/4);
  b.when(warp < kParts, [&] {
    Fragment y(kOrder, 8, zero);
    forEachTileOfT([&](int index, int top, int pair) {
      multiply(y, top, 0, t.getRow(index),
               ArrayRef(w).slice(size_t{2} * pair, 2));
    });
    syncWarp(b);
    Int place =
        shared.locate(warp * 8 + group / 4, group % 4 * 8 + inGroup * 2);
    for (int i = 0; i < y.getRows(); ++i)
      shared.at(place, 2 * i).storeVector({-y(i, 0), -y(i, 1)});
  });
  team.sync();

  SmallVector<Numbers> y;
  Int place = shared.locate(group / 4 * 8 + inGroup, group % 4 * 2);
  for (int pair = 0; pair < kPairs; ++pair)
    for (int top = 0; top < kOrder; top += kMmaRows) {
      Numbers &left = y.emplace_back();
      for (int k : {getOffset(pair), getOffset(pair) + 1})
        left.append(shared.at(place, top + k / 4, k % 4 * 8).loadVector(2));
    }
  team.sync();
  return y;
}

void StackedUpdate::subtract(Strip &strip, Int step, ArrayRef<Numbers> y) {
  Int place = chunksOfV.locate(group, inGroup * 4);
  for (int chunk = 0; chunk < chunks; ++chunk) {
    b.when(isReflected(chunk, step), [&] {
      for (int pair = 0; pair < kPairs; ++pair)
        for (int row = 0; row < kStackedRows; row += 8) {
          Numbers v =
              getChunkOfV(chunk).at(place, row, getOffset(pair)).loadVector(2);
          for (int half = 0; half < 2; ++half)
            multiply(strip, half * kMmaRows, chunk * kStackedRows + row,
                     y[2 * pair + half], v);
        }
    });
    syncWarp(b);
    fetchV(chunk, step + 1);
  }
}

void StackedUpdate::run() {
  // The strip's loads come last, as ptxas waits for them at the next branch.
  for (int chunk = 0; chunk < chunks; ++chunk)
    fetchV(chunk, b.i32(0));
  Int first = getFirstRow(0);
  Strip strip(operands.getSource(kOrder).from(first, b.i32(0)),
              chunks * kStackedRows, b.boolean(false), kStackedRows,
              team.getBlocks() * team.getWarps() * kStackedRows);
  if (operands.kind == UpdateKind::Expand)
    strip.forEach([&](int i, int j, Var<Number> &x) {
      x = operands.getInitial(x, first + strip.getSourceRow(j),
                              strip.getSourceColumn(i));
    });
  team.open();
  b.forRange(operands.blocks, [&](Int step) {
    project(strip, step);
    subtract(strip, step, shareCoefficients(step));
  });
  strip.store(operands.d.from(pinHere(first), b.i32(0)));
  waitForCopies(b, 0);
}

void applyStackedWy(const Team &team, FusedUpdateAttr shape, bool hasWideMma,
                    const StripOperands &operands) {
  StackedUpdate(team, shape, hasWideMma, operands).run();
}

} // namespace mlir::kx

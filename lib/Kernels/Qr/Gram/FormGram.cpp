//===- FormGram.cpp - A^H A on the f64 tensor cores -----------------------===//
//
// The columns form groups of 16, or one of 8, which stand in a circle. A warp
// multiplies its own group by those in the half of the circle after it. So each
// pair of groups meets, and all warps have equal work. With few groups, the
// warps also divide the rows into *slices*. In a second try, each tile of rows
// is first multiplied by P, into a tile with f64's precision.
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

static constexpr int kThreads = kWideGramWarps * kWarpSize;
static constexpr int kStageBytes = 16 * 1024;
/// The rows that one instruction adds.
static constexpr int kDepth = 8;
/// In f64, so many instructions add up before Kahan's summation takes over.
static constexpr int kMaxUnsettledSteps = 16;

namespace {

class GramSums {
public:
  GramSums(const Team &team, const WideGramOptions &options, const Matrix &a);

  void addRows(Int top, const std::optional<FirstTry> &first);
  /// Leaves the sums of all slices in the first.
  void joinSlices();
  void store(const Matrix &g);

private:
  /// The first column of the group that lies `distance` after the warp's own.
  Int getGroupStart(int distance) const {
    return (group + distance) % groups * order;
  }
  void multiplyTile(const SharedTile &tile, const Triangle &p,
                    const SharedTile &product) const;
  void addTile(const SharedTile &tile);
  void settle();
  void storeSquare(int distance, Ptr square, const Matrix &g);

  Builder &b;
  const Team &team;
  const WideGramOptions &options;
  const Matrix &a;
  /// The columns of a group, and the neighbouring ones that a lane reads.
  int order, run;
  int groups, slices;
  /// The groups that the warp's own is multiplied by.
  int partners;
  Int lane, group, slice;
  /// For each partner, its even columns and then its odd ones.
  FragmentVar sums;
  std::optional<FragmentVar> totals;
};

} // namespace

GramSums::GramSums(const Team &team, const WideGramOptions &options,
                   const Matrix &a)
    : b(team.getBuilder()), team(team), options(options), a(a),
      order(std::min(options.columns, kWideGramStep)), run(order / 8),
      groups(options.columns / order),
      slices(kWideGramWarps * order / options.getTileColumns()),
      partners(groups / 2 + 1), lane(getLaneIndex(b)),
      group(team.getWarp() % (kWideGramWarps / slices)),
      slice(team.getWarp() / (kWideGramWarps / slices)),
      sums(kWideGramStep, partners * order,
           b.real(getWideType(a.getElementType()), 0)) {
  if (getPartType(a.getElementType()).isF64())
    totals.emplace(sums);
}

/// If the tile has few rows, several warps share each 16. They take the columns
/// of P back and forth, as later ones are more work.
void GramSums::multiplyTile(const SharedTile &tile, const Triangle &p,
                            const SharedTile &product) const {
  constexpr int kHeight = Triangle::kRows, kOrder = Triangle::kOrder;
  int ways = std::max(kWideGramWarps * kHeight / tile.getRows(), 1);
  int tiles = options.columns / kOrder;
  int turns = llvm::divideCeilSigned(tiles, ways);
  Int way = team.getWarp() % ways;
  auto getTile = [&](int turn) {
    return (turn % 2 ? ways - 1 - way : way) + int64_t{turn} * ways;
  };
  Number zero = b.real(p.getElementType(), 0);
  auto multiplyFrom = [&](Int top) {
    SumLayout mine(top, b.i32(0));
    Int place = tile.locate(mine.row, mine.column);
    FragmentVar d(kHeight, turns * kOrder, zero);
    for (int k = 0; k < tiles; ++k) {
      Fragment left(kHeight, kOrder, zero);
      for (int i = 0; i < left.getRows(); ++i)
        left.setRow(
            i,
            convert(
                tile.at(place, SumLayout::getDown(i), k * kOrder).loadVector(2),
                zero.getType()));
      for (int turn = k / ways; turn < turns; ++turn) {
        Bool exists = (turn + 1) * ways <= tiles ? b.boolean(true)
                                                 : getTile(turn) < tiles;
        b.when(turn * ways >= k ? exists : exists & (getTile(turn) >= k), [&] {
          d.accumulate({0, turn * kOrder, kHeight, kOrder},
                       [&](ArrayRef<Number> addend) {
                         return mmaF64(options.hasWideMma, left.getAsLeft(0, 0),
                                       p.load(k, getTile(turn)), addend);
                       });
        });
      }
    }
    for (int turn = 0; turn < turns; ++turn)
      for (int i = 0; i < d.getRows(); ++i)
        product
            .at(product.locate(mine.getRow(i),
                               getTile(turn) * kOrder + mine.column))
            .storeVector({d(i, 2 * turn), d(i, 2 * turn + 1)});
  };
  b.forRange(team.getWarp() / ways * kHeight, b.i32(tile.getRows()),
             b.i32(int64_t{kWideGramWarps} / ways * kHeight), multiplyFrom);
}

/// The order of an operand's columns is free, so a lane reads two neighbours
/// for those that the instruction has 8 apart.
void GramSums::addTile(const SharedTile &tile) {
  for (int row = 0; row < tile.getRows(); row += slices * kDepth) {
    Numbers left;
    for (int distance = 0; distance < partners; ++distance) {
      Int place = tile.locate(slice * kDepth + lane % 4,
                              getGroupStart(distance) + lane / 4 * run);
      Numbers x = tile.at(place, row).loadVector(run);
      x.append(tile.at(place, row + 4).loadVector(run));
      x = convert(x, getWideType(a.getElementType()));
      // Of 8 columns, the lower half of the sums is a copy that nothing reads.
      for (int i = 0; distance == 0 && i < 4; ++i)
        left.push_back(conj(x[i * run / 2]));
      for (int odd = 0; odd < run; ++odd)
        sums.accumulate({0, distance * order + 8 * odd, 16, 8},
                        [&](ArrayRef<Number> addend) {
                          return mmaF64(options.hasWideMma, left,
                                        {x[odd], x[odd + run]}, addend);
                        });
    }
  }
}

/// The carry starts the next sums.
void GramSums::settle() {
  totals->forEach([&](int i, int j, Var<Number> &total) {
    Number before = total;
    total = before + sums(i, j);
    sums(i, j) = sums(i, j) - (total - before);
  });
}

void GramSums::addRows(Int top, const std::optional<FirstTry> &first) {
  int stages = first ? 3 : 4;
  int width = options.getTileColumns(), bytes = a.data.getElementBytes();
  int height = kStageBytes / (width * bytes);
  auto allocate = [&](Type element, int count) {
    return SharedTile(
        team.allocate(element, count * height * width, SharedTile::kLineBytes),
        height, width, /*unit=*/32 / getElementBytes(element));
  };
  SharedTile ring = allocate(a.getElementType(), stages);
  std::optional<Triangle> p;
  std::optional<SharedTile> product;
  if (first) {
    p.emplace(team, options.columns, first->p);
    product = allocate(p->getElementType(), 1);
  }
  auto precondition = [&](const SharedTile &tile, Int row) {
    b.when(row < a.columns, [&] {
      nudgeDiagonal(tile, row, first->nudges, team.getThread(), kThreads);
      team.sync();
    });
    multiplyTile(tile, *p, *product);
    team.sync();
  };
  int period = std::max(kMaxUnsettledSteps * slices * kDepth / height, 1);
  Int count = ceilDiv(max(a.rows, 0), height).toI32();
  b.forRange(b.i32(1 - stages), count, b.i32(1), [&](Int turn) {
    b.when(turn >= 0, [&] {
      waitForCopies(b, stages - 2);
      finishTileLoad(ring[turn % stages], a, kThreads);
      team.sync();
    });
    Int ahead = turn + (stages - 1);
    b.when(ahead < count, [&] {
      loadTileAsync(ring[ahead % stages],
                    a.from(ahead.toI64() * height, b.i32(0)), kThreads);
    });
    commitCopies(b);
    if (first)
      b.when(turn >= 0, [&] {
        precondition(ring[turn % stages], top + turn.toI64() * height);
      });
    b.when((turn >= 0) & (group < groups), [&] {
      addTile(first ? *product : ring[turn % stages]);
      if (totals)
        b.when(turn % period == period - 1, [&] { settle(); });
    });
  });
  if (totals)
    sums.update(0, 0, totals->get(),
                [](Number carry, Number total) { return total + carry; });
}

void GramSums::joinSlices() {
  if (slices == 1)
    return;
  Numbers own = sums.read();
  int count = static_cast<int>(own.size()), apart = kThreads / slices;
  Ptr mine =
      team.allocate(own.front().getType(), count * kThreads) + team.getThread();
  team.sync();
  for (int i = 0; i < count; ++i)
    (mine + int64_t{i} * kThreads).store(own[i]);
  team.sync();
  b.when(slice == 0, [&] {
    for (int i = 0; i < count; ++i)
      for (int other = 1; other < slices; ++other)
        own[i] = own[i] + (mine + (i * kThreads + other * apart)).load();
    sums.assign(own);
  });
}

/// A product with an earlier group is the mirror image of one above the
/// diagonal. With an even number of groups, two warps have the farthest.
void GramSums::storeSquare(int distance, Ptr square, const Matrix &g) {
  auto locate = [&](Int row, Int column) { return row * (order + 1) + column; };
  Int own = getGroupStart(0), other = getGroupStart(distance);
  Bool isMirrored = other < own;
  for (int i = 0; i < run; ++i)
    for (int j = 0; j < 2 * run; ++j) {
      Int row = lane / 4 * run + i,
          column = (lane % 4 * 2 + j % 2) * run + j / 2;
      Number sum = sums(i, distance * 2 * run + j);
      (square + select(isMirrored, locate(column, row), locate(row, column)))
          .store(select(isMirrored, conj(sum), sum));
    }
  syncWarp(b);
  Bool isMine = 2 * distance == groups ? !isMirrored : b.boolean(true);
  Int top = min(own, other), column = max(own, other) + lane % order;
  for (int first = 0; first < order; first += kWarpSize / order) {
    Int row = lane / order + first;
    g.at(top + row, column)
        .storeIf(isMine & (top + row <= column) & (column < a.columns),
                 (square + locate(row, lane % order)).load());
  }
  syncWarp(b);
}

/// Each product passes through shared memory, so that a store fills whole
/// sectors.
void GramSums::store(const Matrix &g) {
  int entries = order * (order + 1);
  Ptr squares = team.allocate(g.getElementType(), groups * entries);
  team.sync();
  b.when((slice == 0) & (group < groups), [&] {
    for (int distance = 0; distance < partners; ++distance)
      storeSquare(distance, squares + group * entries, g);
  });
}

void formGram(const Team &team, const WideGramOptions &options, const Matrix &a,
              Int top, const std::optional<FirstTry> &first, const Matrix &g) {
  GramSums sums(team, options, a);
  team.getArena().lend([&] { sums.addRows(top, first); });
  sums.joinSlices();
  sums.store(g);
}

} // namespace mlir::kx

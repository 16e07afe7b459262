//===- FormGram.cpp - A^H A on the f64 tensor cores -----------------------===//
//
// The columns form groups of 16, which stand in a circle. A warp multiplies its
// own group by those in the half of the circle after it. So each pair of groups
// meets, and all warps have equal work. With few groups, the warps also divide
// the rows into *slices*.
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

static constexpr int kThreads = kWideGramWarps * kWarpSize;
static constexpr int kStages = 4, kStageBytes = 16 * 1024;
/// The rows that one instruction adds.
static constexpr int kDepth = 8;
/// In f64, so many instructions add up before Kahan's summation takes over.
static constexpr int kMaxUnsettledSteps = 16;

namespace {

class GramSums {
public:
  GramSums(const Team &team, const WideGramOptions &options, const Matrix &a);

  void addRows();
  /// Leaves the sums of all slices in the first.
  void joinSlices();
  void store(const Matrix &g);

private:
  /// The first column of the group that lies `distance` after the warp's own.
  Int getGroupStart(int distance) const {
    return (group + distance) % groups * kWideGramStep;
  }
  void addTile(const SharedTile &tile);
  void settle();

  Builder &b;
  const Team &team;
  const WideGramOptions &options;
  const Matrix &a;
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
      groups(options.columns / kWideGramStep),
      slices(kWideGramWarps * kWideGramStep / options.getTileColumns()),
      partners(groups / 2 + 1), lane(getLaneIndex(b)),
      group(team.getWarp() % (kWideGramWarps / slices)),
      slice(team.getWarp() / (kWideGramWarps / slices)),
      sums(kWideGramStep, partners * kWideGramStep,
           b.real(getWideType(a.getElementType()), 0)) {
  if (getPartType(a.getElementType()).isF64())
    totals.emplace(sums);
}

/// The order of an operand's columns is free, so a lane reads two neighbours
/// for those that the instruction has 8 apart.
void GramSums::addTile(const SharedTile &tile) {
  for (int row = 0; row < tile.getRows(); row += slices * kDepth) {
    Numbers left;
    for (int distance = 0; distance < partners; ++distance) {
      Int place = tile.locate(slice * kDepth + lane % 4,
                              getGroupStart(distance) + lane / 4 * 2);
      Numbers x = tile.at(place, row).loadVector(2);
      x.append(tile.at(place, row + 4).loadVector(2));
      x = convert(x, getWideType(a.getElementType()));
      if (distance == 0)
        left = llvm::map_to_vector(x, [](Number each) { return conj(each); });
      for (int odd = 0; odd < 2; ++odd)
        sums.accumulate({0, distance * kWideGramStep + 8 * odd, 16, 8},
                        [&](ArrayRef<Number> addend) {
                          return mmaF64(options.hasWideMma, left,
                                        {x[odd], x[odd + 2]}, addend);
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

void GramSums::addRows() {
  int width = options.getTileColumns(), bytes = a.data.getElementBytes();
  int height = kStageBytes / (width * bytes);
  SharedTile ring(team.allocate(a.getElementType(), kStages * height * width,
                                SharedTile::kLineBytes),
                  height, width, /*unit=*/32 / bytes);
  int period = std::max(kMaxUnsettledSteps * slices * kDepth / height, 1);
  Int count = ceilDiv(max(a.rows, 0), height).toI32();
  b.forRange(b.i32(1 - kStages), count, b.i32(1), [&](Int turn) {
    b.when(turn >= 0, [&] {
      waitForCopies(b, kStages - 2);
      finishTileLoad(ring[turn % kStages], a, kThreads);
      team.sync();
    });
    Int ahead = turn + (kStages - 1);
    b.when(ahead < count, [&] {
      loadTileAsync(ring[ahead % kStages],
                    a.from(ahead.toI64() * height, b.i32(0)), kThreads);
    });
    commitCopies(b);
    b.when((turn >= 0) & (group < groups), [&] {
      addTile(ring[turn % kStages]);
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
void GramSums::store(const Matrix &g) {
  b.when((slice == 0) & (group < groups), [&] {
    sums.forEach([&](int i, int j, Var<Number> &sum) {
      int distance = j / 4;
      Int row = getGroupStart(0) + lane / 4 * 2 + i;
      Int column =
          getGroupStart(distance) + lane % 4 * 4 + (j % 2 * 2 + j / 2 % 2);
      Bool isAbove = row <= column;
      Bool isMine =
          distance == 0 || 2 * distance == groups ? isAbove : b.boolean(true);
      g.at(min(row, column), max(row, column))
          .storeIf(isMine & (max(row, column) < a.columns),
                   select(isAbove, sum, conj(sum)));
    });
  });
}

void formGram(const Team &team, const WideGramOptions &options, const Matrix &a,
              const Matrix &g) {
  GramSums sums(team, options, a);
  team.getArena().lend([&] { sums.addRows(); });
  sums.joinSlices();
  sums.store(g);
}

} // namespace mlir::kx

//===- Jobs.cpp - What a crew does for each op ----------------------------===//

#include "Kx/Kernels/Crew/Jobs.h"

#include "Deficient.h"
#include "Kx/Kernels/Builder/MemRefs.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Pivoting.h"
#include "Spectral/Blocks.h"
#include "Spectral/CondensePanel.h"
#include "Spectral/SmallSpectrum.h"

namespace mlir::kx::loops {

/// The elements of a step that are worth one more warp, and one more block.
static constexpr int kEffortOfWarp = 1024, kEffortOfBlock = 16384;
/// Least squares mostly works on R, and sweeps over A and B only a few times.
static constexpr int kShareOfRareSweeps = 8;

/// A job whose steps each sweep over `effort` elements.
static Job sweepOver(Int effort, Int bytes) {
  return {bytes, effort / kEffortOfWarp, max(effort / kEffortOfBlock, 1)};
}

/// For each of `count` items in the whole batch, the lanes that make the card
/// busy, up to `most`.
static Int countLanes(Int count, Int most) {
  constexpr int kBusyThreads = 1 << 16;
  Int lanes = count.constant(1);
  for (int more = 2; more <= kWarpSize; more *= 2)
    lanes = select((count <= kBusyThreads / more) & (most >= more),
                   count.constant(more), lanes);
  return lanes;
}

/// For a problem in shared memory, which has so many of `all` columns. Where
/// its `bytes` let few blocks share a multiprocessor, each needs more warps.
static Int countSmallWarps(Int all, Int columns, Int bytes) {
  constexpr int kMostLanes = 4, kBytesOfWarp = 12 << 10;
  Int lanes = countLanes(all, all.constant(kMostLanes));
  return max(ceilDiv(columns * lanes, kWarpSize), bytes / kBytesOfWarp);
}

static Job describe(Builder &b, CrewOpInterface op) {
  Value a = op->getOperand(0);
  Int batch = getSize(b, a, 0), m = getSize(b, a, 1);
  int bytes = getElementBytes(getElementTypeOrSelf(a));
  if (auto solve = dyn_cast<SolveBlocksOp>(*op)) {
    Int size(b, solve.getSize());
    int sides = solve.getU() ? 2 : solve.getV() ? 1 : 0;
    Int room = countLeafBytes(size, sides, bytes);
    return {.bytes = room,
            .warps = countSmallWarps(batch * m, size, room),
            .blocks = b.index(1),
            .pieces =
                max(ceilDiv(sides ? getSize(b, solve.getV(), 1) : m, size), 1),
            .mostBytes = countLeafBytes(b.index(kMaxLeaf), sides, bytes)};
  }
  if (auto merge = dyn_cast<MergeBlocksOp>(*op)) {
    Int lanes = countLanes(batch * m, Int(b, merge.getSize()) / kLeastOfLane);
    Int warps = ceilDiv(m * lanes, kWarpSize);
    return {b.index(0), warps, max(warps / 8, 1)};
  }
  if (auto factors = dyn_cast<FormFactorsOp>(*op))
    return sweepOver(m * getSize(b, factors.getV(), 2), b.index(0));
  Int n = getSize(b, a, 2), order = min(m, n);
  if (auto small = dyn_cast<SolveSpectrumOp>(*op)) {
    Int room = countSpectrumBytes(b, small);
    return {room, countSmallWarps(batch * n, n, room), b.index(1)};
  }
  if (auto panel = dyn_cast<CondensePanelOp>(*op))
    return sweepOver(m * n,
                     countPanelBytes(n, getSize(b, panel.getL(), 2), bytes));
  if (auto lstsq = dyn_cast<CompleteLstsqOp>(*op))
    return sweepOver(max(order * order, m * (n + getSize(b, lstsq.getB(), 2)) /
                                            kShareOfRareSweeps),
                     countDeficientBytes(max(m, n), order, bytes));
  return sweepOver(m * n, Pivoted::countBytes(m, n, bytes));
}

Job Job::of(Builder &b, CrewOpInterface op) {
  Job job = describe(b, op);
  for (Int *bytes : {&job.bytes, &job.mostBytes})
    *bytes = roundUp(max(*bytes, 1), 16);
  return job;
}

static void pivotColumns(Crew &crew, CrewMemory &memory, PivotColumnsOp op) {
  Builder &b = crew.getBuilder();
  Matrix a = memory.getMatrix(op.getA()), h = memory.getMatrix(op.getH());
  Pivoted f(memory, a.rows.constant(0),
            getElementBytes(op.getA().getType().getElementType()), a.columns,
            a.rows, a.columns);
  f.load(crew, a);
  f.scale(crew, /*normalizes=*/b.boolean(false));
  f.factor(crew, {.normalizes = b.boolean(false),
                  .pivotsColumns = b.boolean(true),
                  .pivotsRows = b.boolean(false),
                  .floor = crew.getReal(-1)});

  Vector tau = memory.getVector(op.getTau());
  Indices permutation = memory.getIndices(op.getP());
  crew.divide(upTo(a.columns), a.rows, [&](Crew &part, Int j) {
    Number unit = f.units(j), diagonal = f.diagonal(j);
    Vector column = f[j];
    part.assign(upTo(a.rows), h.getColumn(j), [&](Int i) {
      Number entry = select(i == j, diagonal, column(i));
      return select(i <= j, entry * unit, entry);
    });
    part.once([&] {
      permutation.store(j, f.order(j));
      b.when(j < a.rows, [&] { tau.store(j, f.tau(j)); });
    });
  });
}

void runJob(Crew &crew, CrewMemory &memory, CrewOpInterface op) {
  if (auto lstsq = dyn_cast<CompleteLstsqOp>(*op))
    return completeLstsq(crew, memory, lstsq);
  if (auto panel = dyn_cast<CondensePanelOp>(*op))
    return condensePanel(crew, memory, panel);
  if (auto solve = dyn_cast<SolveBlocksOp>(*op))
    return solveBlocks(crew, memory, solve);
  if (auto merge = dyn_cast<MergeBlocksOp>(*op))
    return mergeBlocks(crew, memory, merge);
  if (auto factors = dyn_cast<FormFactorsOp>(*op))
    return formFactors(crew, memory, factors);
  if (auto small = dyn_cast<SolveSpectrumOp>(*op))
    return solveSpectrum(crew, memory, small);
  pivotColumns(crew, memory, cast<PivotColumnsOp>(*op));
}

} // namespace mlir::kx::loops

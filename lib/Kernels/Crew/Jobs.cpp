//===- Jobs.cpp - What a crew does for each op ----------------------------===//

#include "Kx/Kernels/Crew/Jobs.h"

#include "Deficient.h"
#include "Kx/Kernels/Builder/MemRefs.h"
#include "Pivoting.h"

namespace mlir::kx::loops {

/// The effort that is worth one more warp, and one more block.
static constexpr int kEffortOfWarp = 1024, kEffortOfBlock = 16384;
/// Least squares mostly works on R, and sweeps over A and B only a few times.
static constexpr int kShareOfRareSweeps = 8;

Job Job::of(Builder &b, CrewOpInterface op) {
  Value a = op->getOperand(0);
  Int m = getSize(b, a, 1), n = getSize(b, a, 2), order = min(m, n);
  int bytes = getElementBytes(getElementTypeOrSelf(a));
  Job job{Pivoted::countBytes(m, n, bytes), m * n};
  if (auto lstsq = dyn_cast<CompleteLstsqOp>(*op))
    job = {countDeficientBytes(max(m, n), order, bytes),
           max(order * order,
               m * (n + getSize(b, lstsq.getB(), 2)) / kShareOfRareSweeps)};
  job.bytes = roundUp(max(job.bytes, 1), 16);
  return job;
}

Int Job::countWarps(CrewAttr schedule) const {
  return max(min(effort / kEffortOfWarp, schedule.getWarps()), 1);
}

Int Job::countBlocks() const { return max(effort / kEffortOfBlock, 1); }

static void pivotColumns(Crew &crew, CrewMemory &memory, PivotColumnsOp op) {
  Builder &b = crew.getBuilder();
  Matrix a = memory.getMatrix(op.getA()), h = memory.getMatrix(op.getH());
  Pivoted f(memory, a.rows.constant(0),
            getElementBytes(op.getA().getType().getElementType()), a.columns,
            a.rows, a.columns);
  f.load(crew, a);
  f.factor(crew, {.normalizes = b.boolean(false),
                  .pivotsColumns = b.boolean(true),
                  .pivotsRows = b.boolean(false)});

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
  pivotColumns(crew, memory, cast<PivotColumnsOp>(*op));
}

} // namespace mlir::kx::loops

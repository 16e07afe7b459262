//===- SolveStages.cpp - Triangular solves and rank tests as stages -------===//

#include "Stage.h"

#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Kernels/Solve/Rank.h"
#include "Kx/Kernels/Solve/VectorSolve.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::kx {

/// Few enough that a small launch still spreads over the card.
static constexpr int kWarps = 2;
/// The warps that share the rows of a long column.
static constexpr int kProbeWarps = 8;

/// A task for each 32 of the `dimension` of each of `matrices`.
static Stage
takeRuns(Operands &operands, Value matrices, int dimension,
         std::function<void(const Team &, Int matrix, Int first)> emit) {
  Int runs = ceilDiv(operands.getSize(matrices, dimension), kWarpSize);
  return {.tasks = operands.getSize(matrices, 0) * runs,
          .emit =
              [emit = std::move(emit),
               runs = operands.pass(runs)](const Team &team, Int task) {
                emit(team, task / runs, task % runs * kWarpSize);
              },
          .warps = kWarps,
          .takesWarps = true};
}

using GetSystem = std::function<TriangularSystem(Int matrix)>;

static GetSystem passSystems(SolveTriangularOp op, Operands &operands) {
  auto pass = [&](Value matrices, bool transposes) {
    Batch batch = operands.passBatch(matrices);
    batch.first = transposes ? batch.first.transposed() : batch.first;
    return batch;
  };
  Batch a = pass(op.getA(), op.solvesTranspose());
  Batch rhs = pass(op.getB(), op.getRight()),
        x = pass(op.getX(), op.getRight());
  return [=](Int matrix) mutable {
    return TriangularSystem{
        a[matrix],          rhs[matrix],          x[matrix],
        op.solvesForward(), op.solvesTranspose(), op.getUnitDiagonal(),
        op.getConjugate()};
  };
}

/// Each side is a task of its own, for some lanes or for a block.
static Stage prepareVectors(SolveTriangularOp op, int maxOrder,
                            Operands &operands) {
  GetSystem getSystem = passSystems(op, operands);
  Int order = operands.getSize(op.getA(), 1);
  Int perMatrix = operands.getSize(op.getX(), op.getRight() ? 1 : 2);
  Int all = select(order > 0, operands.getSize(op.getX(), 0) * perMatrix, 0);
  Int sides = operands.pass(perMatrix);
  if (maxOrder > kWarpSize)
    return {.tasks = all,
            .emit =
                [=](const Team &team, Int task) {
                  solveInBlock(team, getSystem(task / sides), task % sides);
                },
            .warps = llvm::divideCeilSigned(maxOrder, kWarpSize),
            .grid = LaunchGrid{all, roundUp(max(order, 1), kWarpSize),
                               all.constant(1)},
            .isTrimmed = true};
  int lanes = std::max(llvm::bit_ceil<unsigned>(maxOrder), 2U);
  return {.tasks = ceilDiv(all, kWarpSize / lanes),
          .emit =
              [=, count = operands.pass(all)](const Team &warp, Int task) {
                Int item =
                    task * (kWarpSize / lanes) + warp.getThread() / lanes;
                solveInLanes(lanes, getSystem(item / sides), item % sides,
                             item < count);
              },
          .warps = 2 * kWarps,
          .takesWarps = true};
}

Stage prepare(SolveTriangularOp op, Operands &operands) {
  bool isAlone = operands.owner == Owner::Grid;
  int64_t order = findSizeBound(op.getA(), 1).value_or(INT32_MAX);
  if (hasFewSides(op) && order <= (isAlone ? getMaxVectorOrder(op) : kWarpSize))
    return prepareVectors(op, static_cast<int>(order), operands);
  Stage stage = takeRuns(operands, op.getX(), op.getRight() ? 1 : 2,
                         [order, getSystem = passSystems(op, operands)](
                             const Team &team, Int matrix, Int first) {
                           solveForSides(team, getSystem(matrix), first, order);
                         });
  if (isAlone && order > kWarpSize && order <= getMaxBlockOrder(op)) {
    stage.warps = static_cast<int>(llvm::PowerOf2Ceil(order) / kWarpSize);
    stage.takesWarps = false;
  }
  return stage;
}

Stage prepare(ProbeRankOp op, Operands &operands) {
  Builder &host = operands.getHost();
  Number probes = operands.getSize(op.getG(), 2).toF64();
  Batch r = operands.passBatch(op.getR()), u = operands.passBatch(op.getU());
  Batch g = operands.passBatch(op.getG());
  // A uniform range of width w has the variance w^2 / 12.
  Number spread = operands.pass(
      Number(host, host.emit<math::SqrtOp>((12 / probes).getValue())));
  Stage stage = takeRuns(
      operands, op.getR(), 2, [=](const Team &team, Int matrix, Int first) {
        probeRank(team, r[matrix], u[matrix], g[matrix], first.toI32(), spread);
      });
  if (operands.owner > Owner::Warp &&
      !getColumnRange(op.getR()).isAtMost(kWarpSize)) {
    stage.warps = kProbeWarps;
    stage.takesWarps = false;
  }
  return stage;
}

Stage prepare(ReportRankOp op, Operands &operands) {
  Batch r = operands.passBatch(op.getR()), z = operands.passBatch(op.getZ());
  Batch x = operands.passBatch(op.getX()),
        info = operands.passBatch(op.getInfo());
  Number rcond = operands.pass(
      Number(operands.getHost(), operands.getScalar(op.getRcond())));
  return {.tasks = operands.getSize(op.getR(), 0),
          .emit =
              [=](const Team &, Int matrix) {
                reportRank(r[matrix], z[matrix], x[matrix], info[matrix].data,
                           rcond);
              },
          .warps = kWarps,
          .takesWarps = true};
}

} // namespace mlir::kx

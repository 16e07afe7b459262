//===- SolveStages.cpp - Launches of triangular solves and rank tests -----===//

#include "Lowerings.h"

#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Solve/Rank.h"
#include "Kx/Kernels/Solve/Triangular.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

/// Few enough that a small launch still spreads over the card.
static constexpr int kWarps = 2, kThreads = kWarps * kWarpSize;

/// Launches a warp for each of `tasks`, and gives `emitTask` its number.
static LogicalResult finishInWarps(KernelLaunch &launch, std::string name,
                                   Int tasks,
                                   function_ref<void(Int)> emitTask) {
  Builder &host = launch.getHost();
  Int count = launch.pass(tasks);
  return launch.finish(
      {std::move(name), kThreads},
      {ceilDiv(tasks, kWarps), host.index(kThreads), host.index(1)},
      [&](Builder &b) {
        Int task = getBlockIndex(b).toI64() * kWarps + getWarpIndex(b);
        b.when(task < count, [&] { emitTask(task); });
      });
}

LogicalResult lowerSolve(KernelOp kernel, SolveTriangularOp op,
                         KernelTable &kernels) {
  TriangularForm form{op.solvesTranspose(), op.solvesForward(), op.getRight(),
                      op.getUnitDiagonal()};
  KernelLaunch launch(kernel, kernels);
  Int perMatrix =
      ceilDiv(launch.getSize(op.getX(), form.right ? 1 : 2), kWarpSize);
  Batch a = launch.passBatch(op.getA()), rhs = launch.passBatch(op.getB());
  Batch x = launch.passBatch(op.getX());
  Int warps = launch.pass(perMatrix);
  std::string name = llvm::formatv(
      "solve_{0}{1}{2}{3}_{4}", op.getLower() ? "lower" : "upper",
      form.right ? "_right" : "", op.getTranspose() ? "_transpose" : "",
      form.unitDiagonal ? "_unit" : "", a.first.getElementType());
  return finishInWarps(launch, name, launch.getSize(op.getX(), 0) * perMatrix,
                       [&](Int task) {
                         Int matrix = task / warps;
                         solveInWarp(form, a[matrix], rhs[matrix], x[matrix],
                                     task % warps * kWarpSize, kWarps);
                       });
}

LogicalResult lowerProbeRank(KernelOp kernel, ProbeRankOp op,
                             KernelTable &kernels) {
  int64_t order = op.getR().getType().getShape().back();
  int warps = ShapedType::isStatic(order) && order <= kWarpSize ? 1 : 8;
  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  Int perMatrix = ceilDiv(launch.getSize(op.getR(), 2), kWarpSize);
  Real probes(host, host.emit<arith::SIToFPOp>(
                        host.getF64Type(),
                        launch.getSize(op.getG(), 2).toI64().getValue()));
  Batch r = launch.passBatch(op.getR()), u = launch.passBatch(op.getU());
  Batch g = launch.passBatch(op.getG());
  Int blocks = launch.pass(perMatrix);
  // A uniform range of width w has the variance w^2 / 12.
  Real spread = launch.pass(
      Real(host, host.emit<math::SqrtOp>((12 / probes).getValue())));
  return launch.finish(
      {llvm::formatv("probe_rank_{0}_w{1}", r.first.getElementType(), warps),
       warps * kWarpSize},
      {launch.getSize(op.getR(), 0) * perMatrix,
       host.index(int64_t{warps} * kWarpSize), host.index(1)},
      [&](Builder &b) {
        Int matrix = getBlockIndex(b) / blocks.toI32();
        probeRank(warps, r[matrix], u[matrix], g[matrix],
                  getBlockIndex(b) % blocks.toI32() * kWarpSize, spread);
      });
}

LogicalResult lowerReportRank(KernelOp kernel, ReportRankOp op,
                              KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  Batch r = launch.passBatch(op.getR()), z = launch.passBatch(op.getZ());
  Batch x = launch.passBatch(op.getX());
  Ptr info = launch.passPointer(op.getInfo());
  Int stride = launch.pass(
      Int(host, memref::ExtractStridedMetadataOp::create(host, op.getInfo())
                    .getStrides()[0]));
  Real rcond = launch.pass(Real(host, op.getRcond()));
  return finishInWarps(launch,
                       "report_rank_" + getTypeName(r.first.getElementType()),
                       launch.getSize(op.getR(), 0), [&](Int matrix) {
                         reportRank(r[matrix], z[matrix], x[matrix],
                                    info + matrix * stride, rcond);
                       });
}

} // namespace mlir::kx

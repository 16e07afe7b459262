//===- LowerPivotedTile.cpp - The launch of a pivoted QR in registers -----===//

#include "Lowerings.h"
#include "Stage.h"

#include "Kx/Kernels/Qr/Panel/PivotedTile.h"

namespace mlir::kx {

/// Beside a thread's patch and its part of v.
static constexpr int kOtherRegisters = 64;

static std::function<PivotOperands(Int)> passOperands(KernelLaunch &launch,
                                                      PivotColumnsOp op) {
  Batch a = launch.passBatch(op.getA()), h = launch.passBatch(op.getH());
  Batch tau = launch.passBatch(op.getTau()), p = launch.passBatch(op.getP());
  return [=](Int i) { return PivotOperands{a[i], h[i], tau[i], p[i]}; };
}

/// As many matrices as the card has blocks for at once, and then the next.
static LogicalResult launchShared(KernelOp kernel, PivotColumnsOp op,
                                  ColumnTileAttr shape, KernelTable &kernels) {
  Builder host(kernel);
  Ints sizes = getSizes(host, op.getA());
  Int sharers = max(ceilDiv(sizes[2], shape.getBlockColumns()), 1);
  Int resident =
      min(Int(host, MultiprocessorsOp::create(host)), shape.getBlocks());
  Int teams = min(max(resident / sharers, 1), sizes[0]);
  return launchInTurns(
      kernel, kernels,
      {.matrices = sizes[0],
       .teams = teams,
       .sharers = sharers,
       .maxBlocks = shape.getBlocks(),
       .warps = shape.getWarps(),
       .partials = countPivotPartials(shape, getComputeType(op.getA())),
       .clearsPartials = true},
      [&](KernelLaunch &launch) {
        return [shape, getOperands = passOperands(launch, op)](const Team &team,
                                                               Int i) {
          pivotInRegisters(team, shape, getOperands(i));
        };
      });
}

LogicalResult lowerPivotedTile(KernelOp kernel, PivotColumnsOp op,
                               ColumnTileAttr shape, KernelTable &kernels) {
  if (shape.getBlocks() > 1)
    return launchShared(kernel, op, shape, kernels);
  KernelLaunch launch(kernel, kernels);
  bool takesWarps = shape.getWarps() == 1;
  return launchAlone(
      {.tasks = launch.getSize(op.getA(), 0),
       .emit = [shape, getOperands = passOperands(launch, op)](
                   const Team &team,
                   Int i) { pivotInRegisters(team, shape, getOperands(i)); },
       .warps = takesWarps ? kIndependentWarps : shape.getWarps(),
       .takesWarps = takesWarps,
       .registers = countWords(op.getA()) * (shape.getRowRegisters() + 2) *
                        (shape.getColumnRegisters() + 1) +
                    kOtherRegisters},
      launch);
}

} // namespace mlir::kx

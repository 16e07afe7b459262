//===- HalvesStages.cpp - The stages on a V in two halves of f16 ----------===//

#include "Lowerings.h"
#include "MatmulLaunch.h"
#include "Stage.h"

#include "Kx/Kernels/Qr/Update/Halves.h"

namespace mlir::kx {

LogicalResult lowerHalves(KernelOp kernel, SplitHalvesOp op,
                          KernelTable &kernels) {
  Builder before(kernel);
  if (failed(clearWords(kernel, op.getLight(),
                        getSize(before, op.getLight(), 0), kernels)))
    return failure();

  KernelLaunch launch(kernel, kernels);
  Ints sizes = launch.getLayout(op.getV()).sizes;
  Int across = ceilDiv(sizes[2], kSplitHalvesOrder);
  Int squares = ceilDiv(sizes[1], kSplitHalvesOrder) * across;
  Int inRow = launch.pass(across).toI32(),
      inMatrix = launch.pass(squares).toI32();
  Batch v = launch.passBatch(op.getV()), high = launch.passBatch(op.getHigh());
  Batch low = launch.passBatch(op.getLow());
  Batch light = launch.passBatch(op.getLight());
  auto emit = [&](const Team &team, Int task) {
    Int matrix = task / inMatrix, square = task % inMatrix;
    auto getSquare = [&](const Batch &batch) {
      return batch[matrix].from(square / inRow * kSplitHalvesOrder,
                                square % inRow * kSplitHalvesOrder);
    };
    splitHalves(team, getSquare(v), getSquare(high), getSquare(low),
                light[matrix].data, v.first.rows,
                op.getPrecision() != Precision::Normwise);
  };
  return launchAlone(
      {.tasks = sizes[0] * squares, .emit = emit, .warps = kSplitHalvesWarps},
      launch);
}

/// Cuts the rows of a projection into the ranges with which the `blocks` finish
/// first. It reads sizes only, so equal calls add in the same order.
static HostSplit cutRows(KernelLaunch &launch, ProjectHalvesOp op) {
  constexpr int64_t kMaxWaves = 4;
  // What a share costs beside its stages, as so many more.
  constexpr int64_t kStagesForShare = 2;
  Builder &host = launch.getHost();
  int64_t blocks = op.getSchedule().getBlocks();
  int64_t tileBytes = sizeof(float) * kHalvesTile * kHalvesTile;
  int64_t mostShares =
      std::min(kMaxWaves * blocks, kMaxScratchBytes / tileBytes);
  Ints sizes = launch.getLayout(op.getW()).sizes;
  Int rows = roundUp(sizes[1], kHalvesTile);
  Int columns = roundUp(sizes[2], kHalvesTile);
  Int tiles = max(sizes[0] * (rows / kHalvesTile) * (columns / kHalvesTile), 1);
  Int stages = max(ceilDiv(launch.getSize(op.getC(), 1), kHalvesDepth), 1);
  auto estimate = [&](Int length) {
    return ceilDiv(tiles * ceilDiv(stages, length), blocks) *
           (length + kStagesForShare);
  };
  Int best = stages;
  for (int64_t waves = 1; waves <= kMaxWaves; ++waves) {
    Int length =
        ceilDiv(stages, max(std::min(waves * blocks, mostShares) / tiles, 1));
    best = select(estimate(length) < estimate(best), length, best);
  }
  Value scratch = ScratchOp::create(
      host, MemRefType::get({mostShares * tileBytes}, host.getI8Type()));
  return {scratch, host.getF32Type(), ceilDiv(stages, best), best, rows,
          columns};
}

template <typename OpTy>
static HalvesProduct passProduct(KernelLaunch &launch, OpTy op, Value x,
                                 Value d) {
  Builder &host = launch.getHost();
  auto passHalf = [&](Value half) {
    return launch.passTensorMap(TensorMapOp::create(
        host, half, (launch.getSize(half, 0) > 0).getValue(), kHalvesDepth));
  };
  return {.high = passHalf(op.getHigh()),
          .low = passHalf(op.getLow()),
          .x = launch.passBatch(x),
          .d = launch.passBatch(d),
          .selection = launch.passSelection()};
}

/// Each tile of `d` has so many `ranges`.
static LogicalResult launchProduct(KernelLaunch &launch, HalvesAttr schedule,
                                   const HalvesProduct &product, Value d,
                                   Int ranges) {
  if (failed(checkKernelsFit(schedule, launch.chip, launch.kernel.getLoc())))
    return failure();
  Builder &host = launch.getHost();
  Ints sizes = launch.getLayout(d).sizes;
  Int shares = sizes[0] * ceilDiv(sizes[1], kHalvesTile) *
               ceilDiv(sizes[2], kHalvesTile) * ranges;
  multiplyHalves(Team::ofBlock(launch.getArena(), kHalvesWarps), product);
  return launch.finish({.maxWarps = kHalvesWarps, .joinsLate = true},
                       {min(shares, schedule.getBlocks()),
                        host.index(int64_t{kHalvesWarps} * kWarpSize),
                        host.index(1)});
}

LogicalResult lowerHalves(KernelOp kernel, ProjectHalvesOp op,
                          KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels);
  HostSplit split = cutRows(launch, op);
  HalvesProduct product = passProduct(launch, op, op.getC(), op.getW());
  product.split = split.pass(launch);
  if (failed(launchProduct(launch, op.getSchedule(), product, op.getW(),
                           split.count)))
    return failure();
  return split.launchSum(kernel, kernels, op.getW());
}

LogicalResult lowerHalves(KernelOp kernel, SubtractHalvesOp op,
                          KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels);
  HalvesProduct product = passProduct(launch, op, op.getY(), op.getD());
  product.c = launch.passBatch(op.getC());
  return launchProduct(launch, op.getSchedule(), product, op.getD(),
                       launch.getHost().index(1));
}

} // namespace mlir::kx

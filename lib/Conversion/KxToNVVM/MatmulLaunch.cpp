//===- MatmulLaunch.cpp - What the launches of all GEMMs share ------------===//

#include "MatmulLaunch.h"

#include "Kx/Dialect/Epilogue.h"

namespace mlir::kx {

/// Threads share the sum of an element until each has this few ranges, or until
/// a warp's loads would shrink below a sector.
static constexpr int kRangesPerWay = 8;

/// The cut of k reads sizes only, so equal calls add in the same order.
MatmulLaunch::MatmulLaunch(KernelOp kernel, MatmulOp op, KernelTable &kernels,
                           const GemmTiling &tiling)
    : KernelLaunch(kernel, kernels), op(op), kernels(kernels) {
  Int rowTiles = ceilDiv(getSize(op.getD(), 1), tiling.rows);
  Int columnTiles = ceilDiv(getSize(op.getD(), 2), tiling.columns);
  tiles = getSize(op.getD(), 0) * rowTiles * columnTiles;
  int64_t tileBytes =
      int64_t{tiling.rows} * tiling.columns * getElementBytes(op.getSumType());
  int64_t shares =
      std::min<int64_t>(tiling.shares, kMaxScratchBytes / tileBytes);
  if (shares < 2)
    return;

  Int k = getSize(op.getA(), op.getTransposeA() ? 1 : 2);
  Int depthTiles = max(ceilDiv(k, tiling.depth), 1);
  Int most =
      min(shares / max(tiles, 1), depthTiles / tiling.rule.tilesPerRange);
  Int wanted = select(depthTiles >= tiling.rule.minTiles, max(most, 1), 1);
  Int rangeTiles = ceilDiv(depthTiles, wanted);
  Value scratch = ScratchOp::create(
      getHost(), MemRefType::get({shares * tileBytes}, getHost().getI8Type()));
  split = {scratch,    op.getSumType(),        ceilDiv(depthTiles, rangeTiles),
           rangeTiles, rowTiles * tiling.rows, columnTiles * tiling.columns};
}

static GemmOutput passOutput(KernelLaunch &launch, MatmulOp op) {
  auto passFactor = [&](Value factor) {
    return factor ? launch.pass(Number(launch.getHost(), factor))
                  : launch.getDevice().real(getPartType(op.getSumType()), 1);
  };
  GemmOutput output;
  output.d = launch.passBatch(op.getD());
  output.sumType = op.getSumType();
  output.selection = launch.passSelection();
  output.alpha = passFactor(op.getAlpha());
  if (op.getC()) {
    output.c = launch.passBatch(op.getC());
    output.beta = passFactor(op.getBeta());
  }
  if (!op.getEpilogue().empty())
    output.epilogue = &op.getEpilogue();
  for (Value extra : op.getExtras()) {
    Batch batch = launch.passBatch(extra);
    batch.stride = select(batch.size > 1, batch.stride, 0);
    output.extras.push_back({batch, hasRows(extra), hasColumns(extra)});
  }
  return output;
}

GemmSplit HostSplit::pass(KernelLaunch &launch) const {
  GemmSplit passed;
  Matrix &first = passed.partials.first;
  first.data = launch.passPointer(scratch).as(sumType);
  first.rows = launch.pass(rows);
  first.columns = first.rowStride = launch.pass(columns);
  first.columnStride = launch.getDevice().i64(1);
  passed.partials.stride = launch.pass(rows * columns);
  passed.count = launch.pass(count);
  passed.tiles = launch.pass(tiles);
  return passed;
}

GemmOperands MatmulLaunch::passOperands() {
  return {passBatch(op.getA()),
          passBatch(op.getB()),
          op.getTransposeA(),
          op.getTransposeB(),
          op.getConjugateA(),
          op.getConjugateB(),
          passOutput(*this, op),
          split ? std::optional(split->pass(*this)) : std::nullopt};
}

LogicalResult HostSplit::launchSum(
    KernelOp kernel, KernelTable &kernels, Value d,
    function_ref<GemmOutput(KernelLaunch &)> passOutput) const {
  KernelLaunch launch(kernel, kernels, "sum");
  Builder &host = launch.getHost();
  Int ways = host.index(1);
  int bytes = kWarpSize * kSplitSumColumns * getElementBytes(sumType);
  for (int more = 2; more <= std::min(bytes / kSectorBytes, kWarpSize);
       more *= 2)
    ways = select(count > more / 2 * kRangesPerWay, host.index(more), ways);
  Int batch = launch.getSize(d, 0), m = launch.getSize(d, 1);
  Int groups = ceilDiv(launch.getSize(d, 2), kSplitSumColumns);
  Int blocks = ceilDiv(batch * m * groups * ways, kSplitSumThreads);
  LaunchGrid grid{select(count > 1, blocks, 0), host.index(kSplitSumThreads),
                  host.index(1)};
  grid.moreShared = getSpreadingBytes(blocks, launch.chip);

  GemmOutput output = passOutput(launch);
  GemmSplit partials = pass(launch);
  partials.isUpper = isUpper;
  emitSplitSum(launch.getDevice(), partials, launch.pass(ways), output);
  return launch.finish({kSplitSumThreads / kWarpSize}, grid);
}

LogicalResult HostSplit::launchSum(KernelOp kernel, KernelTable &kernels,
                                   Value d) const {
  return launchSum(kernel, kernels, d, [&](KernelLaunch &launch) {
    return GemmOutput{.d = launch.passBatch(d),
                      .sumType = sumType,
                      .alpha = launch.getDevice().real(getPartType(sumType), 1),
                      .selection = launch.passSelection()};
  });
}

LogicalResult MatmulLaunch::finishAndSum(const KernelInfo &info,
                                         const LaunchGrid &grid) {
  if (failed(finish(info, grid)))
    return failure();
  if (!split)
    return success();
  return split->launchSum(kernel, kernels, op.getD(), [&](KernelLaunch &sum) {
    return passOutput(sum, op);
  });
}

} // namespace mlir::kx

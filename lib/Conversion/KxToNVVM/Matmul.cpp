//===- Matmul.cpp - The launches of a generated matmul --------------------===//

#include "Lowerings.h"

#include "Kx/Kernels/Gemm/Gemm.h"
#include "Kx/Planning/PlanGemm.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

static constexpr int64_t kMaxScratchBytes = int64_t{32} << 20;

/// Threads share the sum of an element until each has this few ranges, or until
/// a warp's loads would shrink below a sector.
static constexpr int kRangesPerWay = 8;
static constexpr int kMaxWays = 16;

namespace {
/// A `GemmSplit`, as the host computes it.
struct HostSplit {
  Value scratch;
  Int count, tiles;
  /// Of one matrix of partial sums.
  Int rows, columns;
};

class MatmulLowering {
public:
  MatmulLowering(KernelOp kernel, MatmulOp op, KernelTable &kernels)
      : kernel(kernel), op(op), kernels(kernels), problem(GemmProblem::of(op)),
        schedule(op.getScheduleAttr()),
        sumType(problem.input.isF64() ? problem.input
                                      : Float32Type::get(op.getContext())) {}

  LogicalResult lower();

private:
  std::optional<HostSplit> planSplit(KernelLaunch &launch, Int rowTiles,
                                     Int columnTiles) const;
  GemmOutput passOutput(KernelLaunch &launch) const;
  GemmSplit passSplit(KernelLaunch &launch, const HostSplit &split) const;
  std::string getKernelName(const GemmConfig &config, bool canSplit) const;
  LogicalResult launchSplitSum(const HostSplit &split) const;

  KernelOp kernel;
  mutable MatmulOp op;
  KernelTable &kernels;
  GemmProblem problem;
  GemmAttr schedule;
  Type sumType;
};
} // namespace

/// Cuts k so that the grid comes close to the schedule's `blocks`. It reads
/// sizes only, so equal calls add in the same order.
std::optional<HostSplit> MatmulLowering::planSplit(KernelLaunch &launch,
                                                   Int rowTiles,
                                                   Int columnTiles) const {
  int64_t tileBytes = int64_t{schedule.getTileM()} * schedule.getTileN() *
                      (sumType.getIntOrFloatBitWidth() / 8);
  int64_t blocks =
      std::min<int64_t>(schedule.getBlocks(), kMaxScratchBytes / tileBytes);
  if (blocks < 2)
    return std::nullopt;

  Builder &host = launch.getHost();
  Int outputTiles = launch.getSize(op.getD(), 0) * rowTiles * columnTiles;
  Int k = launch.getSize(op.getA(), problem.transposeA ? 1 : 2);
  Int depthTiles = max(ceilDiv(k, schedule.getTileK()), 1);
  Int most = min(blocks / max(outputTiles, 1), depthTiles / kMinTilesPerSplit);
  Int wanted = select(depthTiles >= kMinTilesToSplit, max(most, 1), 1);
  Int tiles = ceilDiv(depthTiles, wanted);
  Value scratch = ScratchOp::create(
      host, MemRefType::get({blocks * tileBytes}, host.getI8Type()));
  return HostSplit{scratch, ceilDiv(depthTiles, tiles), tiles,
                   rowTiles * schedule.getTileM(),
                   columnTiles * schedule.getTileN()};
}

GemmOutput MatmulLowering::passOutput(KernelLaunch &launch) const {
  auto passFactor = [&](Value factor) {
    Builder &host = launch.getHost();
    return launch.pass(factor ? Real(host, factor) : host.real(sumType, 1));
  };
  GemmOutput output;
  output.d = launch.passBatch(op.getD());
  output.alpha = passFactor(op.getAlpha());
  if (op.getC()) {
    output.c = launch.passBatch(op.getC());
    output.beta = passFactor(op.getBeta());
  }
  return output;
}

GemmSplit MatmulLowering::passSplit(KernelLaunch &launch,
                                    const HostSplit &split) const {
  GemmSplit passed;
  Matrix &first = passed.partials.first;
  first.data = launch.passPointer(split.scratch).as(sumType);
  first.rows = launch.pass(split.rows);
  first.columns = first.rowStride = launch.pass(split.columns);
  passed.partials.stride = launch.pass(split.rows * split.columns);
  passed.count = launch.pass(split.count);
  passed.tiles = launch.pass(split.tiles);
  return passed;
}

std::string MatmulLowering::getKernelName(const GemmConfig &config,
                                          bool canSplit) const {
  bool isFast = problem.input.isF32() && !config.splitsOperands;
  return llvm::formatv(
      "gemm_{0}_{1}_{2}{3}_{4}x{5}x{6}_w{7}x{8}_s{9}{10}{11}",
      isFast ? "tf32" : getTypeName(problem.input), getTypeName(problem.output),
      config.transposeA ? 't' : 'n', config.transposeB ? 't' : 'n',
      schedule.getTileM(), schedule.getTileN(), schedule.getTileK(),
      schedule.getWarpsM(), schedule.getWarpsN(), schedule.getStages(),
      problem.hasC ? "_c" : "", canSplit ? "_split" : "");
}

LogicalResult MatmulLowering::launchSplitSum(const HostSplit &split) const {
  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  Int ways = host.index(1);
  for (int more = 2; more <= kMaxWays; more *= 2)
    ways =
        select(split.count > more / 2 * kRangesPerWay, host.index(more), ways);
  Int batch = launch.getSize(op.getD(), 0), m = launch.getSize(op.getD(), 1);
  Int groups = ceilDiv(launch.getSize(op.getD(), 2), kSplitSumColumns);
  Int blocks = ceilDiv(batch * m * groups * ways, kSplitSumThreads);
  LaunchGrid grid{select(split.count > 1, blocks, 0),
                  host.index(kSplitSumThreads), host.index(1)};

  GemmOutput output = passOutput(launch);
  GemmSplit partials = passSplit(launch, split);
  Int passedWays = launch.pass(ways);
  KernelInfo info{"gemm_sum_" + getTypeName(problem.output) +
                      (problem.hasC ? "_c" : ""),
                  kSplitSumThreads};
  return launch.finish(info, grid, [&](Builder &b) {
    emitSplitSum(b, partials, passedWays, output);
  });
}

LogicalResult MatmulLowering::lower() {
  if (!schedule)
    return op.emitOpError("has no schedule; run --kx-plan first");
  if (failed(checkGemmFits(schedule, problem, kernels.chip, op.getLoc())))
    return failure();
  GemmOccupancy occupancy = getGemmOccupancy(schedule, problem, kernels.chip);
  GemmConfig config{schedule,
                    MmaShape::of(problem.input, kernels.chip.hasWideF64Mma),
                    problem.transposeA,
                    problem.transposeB,
                    problem.splitsOperands(),
                    occupancy.prefetchesC};

  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  Int rowTiles = ceilDiv(launch.getSize(op.getD(), 1), schedule.getTileM());
  Int columnTiles = ceilDiv(launch.getSize(op.getD(), 2), schedule.getTileN());
  std::optional<HostSplit> split = planSplit(launch, rowTiles, columnTiles);
  Int blocks = launch.getSize(op.getD(), 0) * rowTiles * columnTiles;
  LaunchGrid grid{split ? blocks * split->count : blocks,
                  host.index(config.getThreads()), host.index(1)};

  Batch lhs = launch.passBatch(op.getA());
  Batch rhs = launch.passBatch(op.getB());
  GemmOutput output = passOutput(launch);
  std::optional<GemmSplit> partials;
  if (split)
    partials = passSplit(launch, *split);
  KernelInfo info{getKernelName(config, split.has_value()), config.getThreads(),
                  occupancy.blocks};
  if (failed(launch.finish(info, grid, [&](Builder &b) {
        emitGemm(b, config, lhs, rhs, output, partials);
      })))
    return failure();
  return split ? launchSplitSum(*split) : success();
}

LogicalResult lowerMatmul(KernelOp kernel, MatmulOp op, KernelTable &kernels) {
  return MatmulLowering(kernel, op, kernels).lower();
}

} // namespace mlir::kx

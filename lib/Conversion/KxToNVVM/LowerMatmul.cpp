//===- LowerMatmul.cpp - The launches of a generated matmul ---------------===//

#include "Lowerings.h"
#include "MatmulLaunch.h"

#include "Kx/Kernels/Gemm/WarpgroupGemm.h"
#include "Kx/Planning/PlanWarpgroupGemm.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::kx {

static LogicalResult lower(KernelOp kernel, MatmulOp op, GemmAttr schedule,
                           KernelTable &kernels) {
  GemmProblem problem = GemmProblem::of(op);
  if (failed(checkGemmFits(schedule, problem, kernels.chip, op.getLoc())))
    return failure();
  GemmOccupancy occupancy = getGemmOccupancy(schedule, problem, kernels.chip);
  int splitProducts = problem.precision == Precision::Compensated ? 4 : 3;
  bool widens = problem.splitsOperands() &&
                problem.precision == Precision::Compensated &&
                kernels.chip.hasWideF64Mma && kernels.chip.hasFastF64;
  GemmConfig config{schedule,
                    MmaShape::of(problem.input, kernels.chip.hasWideF64Mma),
                    problem.splitsOperands() && !widens ? splitProducts : 1,
                    problem.compensates() && !widens,
                    widens,
                    occupancy.prefetchesC};

  MatmulLaunch launch(kernel, op, kernels,
                      {schedule.getTileM(), schedule.getTileN(),
                       schedule.getTileK(), schedule.getBlocks(), kGemmSplit});
  Builder &host = launch.getHost();
  LaunchGrid grid{launch.countShares(), host.index(config.getThreads()),
                  host.index(1)};
  if (launch.isSelective())
    grid.blocks = limitToCard(grid.blocks, kernels.chip);
  int warps = config.getThreads() / kWarpSize;
  emitGemm(Team::ofBlock(launch.getArena(), warps), config,
           launch.passOperands());
  return launch.finishAndSum({warps, occupancy.blocks}, grid);
}

static LogicalResult lower(KernelOp kernel, MatmulOp op,
                           ThreadGemmAttr schedule, KernelTable &kernels) {
  MatmulLaunch launch(kernel, op, kernels,
                      {.rows = 1, .columns = schedule.getColumns()});
  Builder &host = launch.getHost();
  emitThreadGemm(launch.getDevice(), schedule, launch.passOperands());
  return launch.finish({kThreadGemmThreads / kWarpSize},
                       {ceilDiv(launch.countShares(), kThreadGemmThreads),
                        host.index(kThreadGemmThreads), host.index(1)});
}

/// `source` has `parts` matrices for each of the operand.
static MappedOperand passOperand(KernelLaunch &launch, Value source, int parts,
                                 bool hasDepthAsRows) {
  Builder &host = launch.getHost();
  Type element = getElementTypeOrSelf(source);
  Value map = TensorMapOp::create(host, source, host.boolean(true).getValue(),
                                  kOperandBoxRows, /*tf32=*/element.isF32());
  Int stride = launch.getLayout(source).strides[0];
  Bool isShared = (stride == 0) | (launch.getSize(source, 0) == parts);
  return {launch.passTensorMap(map),
          launch.pass(select(!isShared, host.index(parts), 0)),
          element.isF32() ? host.getTF32Type() : element, hasDepthAsRows};
}

static void passResult(KernelLaunch &launch, Value d,
                       WarpgroupGemmConfig &config) {
  Builder &host = launch.getHost();
  if (isComplex(d.getType())) {
    config.isResultMapped = launch.getDevice().i64(0);
    return;
  }
  // The engine writes whole pieces of 16 bytes.
  Int rowBytes =
      launch.getSize(d, 2) * getElementBytes(getElementTypeOrSelf(d));
  Bool isMapped =
      canMapTensor(host, d) & (rowBytes % TensorMap::kAlignment == 0);
  config.resultMap = launch.passTensorMap(
      TensorMapOp::create(host, d, isMapped.getValue(), kResultBoxRows));
  config.isResultMapped = launch.pass(select(isMapped, host.index(1), 0));
}

/// Teams beyond those that `shares` need for their number of waves only compete
/// for L2 and for power. With few waves that would be most of the card, whose
/// bandwidth may be needed.
static Int countTeams(Int shares, Int most) {
  constexpr int kMinWaves = 4;
  Int waves = max(ceilDiv(shares, most), 1);
  return select(waves >= kMinWaves, ceilDiv(shares, waves), min(shares, most));
}

static LogicalResult lower(KernelOp kernel, MatmulOp op,
                           WarpgroupGemmAttr schedule, KernelTable &kernels) {
  GemmProblem problem = GemmProblem::of(op);
  if (failed(checkGemmFits(schedule, problem, kernels.chip, op.getLoc())))
    return failure();
  WarpgroupForm form = WarpgroupForm::of(problem);
  bool splitsInside = schedule.getSplitInside();
  if ((form.parts > 1 && !splitsInside) == op.getParts().empty() ||
      (form.needsRowsAlongDepth && (problem.transposeA || !problem.transposeB)))
    return op.emitOpError(
        "has operands that wgmma cannot take; run --kx-tile-matmul first");
  for (auto [operand, parts] : llvm::zip(op.getInputs(), op.getParts()))
    if (failed(splitIntoParts(kernel, operand, parts, form.parts, kernels)))
      return failure();

  int cluster = schedule.getCluster(), terms = countParts(problem.input);
  MatmulLaunch launch(kernel, op, kernels,
                      {schedule.getTileM() * cluster,
                       schedule.getTileN() / terms, form.depth / terms,
                       schedule.getBlocks() / cluster,
                       getSplitRule(splitsInside)});
  Builder &host = launch.getHost();
  ValueRange sources = form.parts > 1 ? op.getParts() : op.getInputs();
  auto pass = [&](int index, bool hasDepthAsRows) {
    return splitsInside
               ? MappedOperand{{}, {}, host.getBF16Type(), hasDepthAsRows}
               : passOperand(launch, sources[index], form.parts,
                             hasDepthAsRows);
  };
  WarpgroupGemmConfig config{schedule,
                             pass(0, problem.transposeA),
                             pass(1, !problem.transposeB),
                             form.depth,
                             form.parts,
                             form.addsOutside,
                             countResultBoxes(schedule, problem, kernels.chip)};
  passResult(launch, op.getD(), config);
  GemmOperands operands = launch.passOperands();
  if (terms > 1)
    operands = operands.embed();

  Int most(host, MultiprocessorsOp::create(host));
  if (schedule.getBlocks())
    most = min(most, schedule.getBlocks());
  LaunchGrid grid{countTeams(launch.countShares(), max(most / cluster, 1)) *
                      cluster,
                  host.index(config.getThreads()), host.index(cluster)};
  int warps = config.getThreads() / kWarpSize;
  emitWarpgroupGemm(Team::ofBlock(launch.getArena(), warps, cluster), config,
                    operands);
  return launch.finishAndSum({.maxWarps = warps, .joinsLate = true}, grid);
}

LogicalResult lowerMatmul(KernelOp kernel, MatmulOp op, KernelTable &kernels) {
  ArrayAttr schedules = op.getSchedulesAttr();
  if (!schedules || schedules.size() != 1)
    return op.emitOpError(
        "needs one schedule; run --kx-plan and --kx-tile-matmul first");
  return TypeSwitch<Attribute, LogicalResult>(schedules[0])
      .Case<GemmAttr, ThreadGemmAttr, WarpgroupGemmAttr>(
          [&](auto schedule) { return lower(kernel, op, schedule, kernels); });
}

} // namespace mlir::kx

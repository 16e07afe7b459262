//===- LowerCondense.cpp - The launch of a kx.condense --------------------===//

#include "Lowerings.h"

#include "Kx/Kernels/Spectral/SharedColumns.h"

namespace mlir::kx {

/// The rows of a group that are worth one more warp.
static constexpr int kRowsOfWarp = 512;
/// A block with fewer groups is no quicker.
static constexpr int kLeastGroups = 4;
static constexpr int kRegistersOfThread = 64;

static std::function<CondenseOperands(Int)> passOperands(KernelLaunch &launch,
                                                         CondenseOp op) {
  Batch h = launch.passBatch(op.getH()), d = launch.passBatch(op.getD());
  Batch e = launch.passBatch(op.getE()), tau = launch.passBatch(op.getTau());
  std::optional<Batch> rowTau;
  if (op.getRowTau())
    rowTau = launch.passBatch(op.getRowTau());
  return [=](Int i) {
    return CondenseOperands{h[i], d[i], e[i], tau[i],
                            rowTau ? std::optional((*rowTau)[i])
                                   : std::nullopt};
  };
}

/// A block for each matrix.
static LogicalResult launchBlocks(KernelOp kernel, CondenseOp op,
                                  KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  int most = op.getSchedule()->getWarps();
  Team team = Team::ofBlock(launch.getArena(), most, /*blocks=*/1,
                            /*isTrimmed=*/true);
  condenseInShared(team, team,
                   passOperands(launch, op)(getBlockIndex(launch.getDevice())));

  ColumnsRoom room(op);
  Int order = launch.getSize(op.getH(), 1), one = host.index(1);
  Int warps = max(min(room.countGroups(order) * order / kRowsOfWarp, most), 1);
  return launch.finish(
      {most, countBlocksThatFit(most, countParts(getComputeType(op.getH())) *
                                          kRegistersOfThread)},
      {.blocks = launch.getSize(op.getH(), 0),
       .threads = warps * kWarpSize,
       .cluster = one,
       .moreShared = room.countBytes(order, one)});
}

/// The card takes the matrices in even waves, and blocks that are left over
/// join the teams.
static LogicalResult launchTeams(KernelOp kernel, CondenseOp op,
                                 KernelTable &kernels) {
  SharedColumnsAttr schedule = op.getScheduleAttr();
  ColumnsRoom room(op);
  Builder host(kernel);
  Int batch = getSize(host, op.getH(), 0), order = getSize(host, op.getH(), 1);
  Int resident =
      min(Int(host, MultiprocessorsOp::create(host)), schedule.getBlocks());
  Int needed = max(min(room.countBlocks(order), resident), 1);
  Int waves = max(ceilDiv(batch, max(resident / needed, 1)), 1);
  Int teams = ceilDiv(batch, waves);
  Int sharers = max(needed, min(resident / max(teams, 1),
                                room.countGroups(order) / kLeastGroups));
  return launchInTurns(
      kernel, kernels,
      {batch, teams, sharers, schedule.getBlocks(), schedule.getWarps(),
       room.countPartials(), room.countBytes(order, sharers)},
      [&](KernelLaunch &launch) {
        return [getOperands = passOperands(launch, op)](
                   const Team &block, const Team &team, Int i) {
          condenseInShared(block, team, getOperands(i));
        };
      });
}

LogicalResult lowerCondense(KernelOp kernel, CondenseOp op,
                            KernelTable &kernels) {
  SharedColumnsAttr schedule = op.getScheduleAttr();
  if (!schedule || schedule.getSteps() != 0)
    return op.emitOpError("needs a schedule without steps; run --kx-plan and "
                          "--kx-expand-stages first");
  return (schedule.getBlocks() == 1 ? launchBlocks : launchTeams)(kernel, op,
                                                                  kernels);
}

} // namespace mlir::kx

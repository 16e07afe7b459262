//===- LowerCondense.cpp - The launch of a kx.condense --------------------===//

#include "Lowerings.h"

#include "Kx/Kernels/Spectral/SharedColumns.h"

namespace mlir::kx {

/// Returns the operands of each matrix.
static std::function<CondenseOperands(Int)>
passOperands(KernelLaunch &launch, CondenseOp op, const ColumnsPlan &plan) {
  Batch h = launch.passBatch(op.getH()), d = launch.passBatch(op.getD());
  Batch e = launch.passBatch(op.getE()), tau = launch.passBatch(op.getTau());
  std::optional<Batch> rowTau;
  if (op.getRowTau())
    rowTau = launch.passBatch(op.getRowTau());
  std::optional<Ptr> room;
  if (op.getRoom())
    room = launch.passPointer(op.getRoom());
  Int stored = launch.pass(plan.stored).toI32();
  Int spilled =
      room ? launch.pass(plan.spilled).toI32() : launch.getDevice().i32(0);
  return [=](Int i) {
    return CondenseOperands{h[i],
                            d[i],
                            e[i],
                            tau[i],
                            rowTau ? std::optional((*rowTau)[i]) : std::nullopt,
                            room,
                            stored,
                            spilled};
  };
}

/// A block or a cluster for each matrix.
static LogicalResult launchClusters(KernelOp kernel, CondenseOp op,
                                    const ColumnsShape &shape,
                                    const ColumnsPlan &plan,
                                    KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels);
  int warps = shape.schedule.getWarps();
  Team team =
      Team::ofBlock(launch.getArena(), warps, shape.schedule.getCluster(),
                    /*isTrimmed=*/true);
  Int matrix = getBlockIndex(launch.getDevice()) / team.getBlocks();
  condenseInShared(team, shape, passOperands(launch, op, plan)(matrix));
  return launch.finish(
      {warps}, {.blocks = launch.getSize(op.getH(), 0) * plan.blocksOfTeam,
                .threads = plan.threads,
                .cluster = plan.blocksOfTeam,
                .moreShared = plan.sharedBytes});
}

LogicalResult lowerCondense(KernelOp kernel, CondenseOp op,
                            KernelTable &kernels) {
  SharedColumnsAttr schedule = op.getScheduleAttr();
  if (!schedule || schedule.getSteps() != 0)
    return op.emitOpError("needs a schedule without steps; run --kx-plan and "
                          "--kx-expand-stages first");
  Builder host(kernel);
  Int batch = getSize(host, op.getH(), 0), order = getSize(host, op.getH(), 1);
  Int room = op.getRoom() ? getSize(host, op.getRoom(), 0) : host.index(0);
  ColumnsShape shape(op, schedule);
  ColumnsPlan plan = ColumnsPlan::of(shape, batch, order, room);
  // No card has so much, and so the launch fails.
  constexpr int64_t kTooManyBytes = 1 << 24;
  plan.sharedBytes = select(plan.fits, plan.sharedBytes, kTooManyBytes);
  if (!shape.meetsInGlobal())
    return launchClusters(kernel, op, shape, plan, kernels);
  return launchInTurns(
      kernel, kernels,
      {batch, plan.teams, plan.blocksOfTeam, schedule.getBlocks(),
       schedule.getWarps(), kColumnsPartials, plan.sharedBytes, plan.threads},
      [&](KernelLaunch &launch) {
        return [&, getOperands = passOperands(launch, op, plan)](
                   const Team &team, Int i) {
          condenseInShared(team, shape, getOperands(i));
        };
      });
}

} // namespace mlir::kx

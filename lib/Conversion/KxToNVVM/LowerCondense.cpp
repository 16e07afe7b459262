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
  Int own = launch.pass(plan.own).toI32();
  Int spilled =
      room ? launch.pass(plan.spilled).toI32() : launch.getDevice().i32(0);
  return [=](Int i) {
    return CondenseOperands{h[i],
                            d[i],
                            e[i],
                            tau[i],
                            rowTau ? std::optional((*rowTau)[i]) : std::nullopt,
                            room,
                            own,
                            spilled};
  };
}

static LogicalResult launchBlocks(KernelOp kernel, CondenseOp op,
                                  const ColumnsShape &shape,
                                  const ColumnsPlan &plan,
                                  KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels);
  int warps = op.getSchedule()->getWarps();
  condenseInShared(
      Team::ofBlock(launch.getArena(), warps, /*blocks=*/1, /*isTrimmed=*/true),
      shape, passOperands(launch, op, plan)(getBlockIndex(launch.getDevice())));
  return launch.finish({warps}, {.blocks = plan.teams,
                                 .threads = plan.threads,
                                 .cluster = launch.getHost().index(1),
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
  ColumnsShape shape(op, schedule.getRuns());
  bool isAlone = schedule.getBlocks() == 1;
  ColumnsPlan plan =
      isAlone ? ColumnsPlan::forBlocks(shape, schedule, batch, order)
              : ColumnsPlan::forTeams(shape, schedule, batch, order, room);
  // No card has so much, and so the launch fails.
  constexpr int64_t kTooManyBytes = 1 << 24;
  plan.sharedBytes = select(plan.fits, plan.sharedBytes, kTooManyBytes);
  if (isAlone)
    return launchBlocks(kernel, op, shape, plan, kernels);
  return launchInTurns(
      kernel, kernels,
      {batch, plan.teams, plan.blocksOfTeam,
       schedule.getBlocks() * ColumnsPlan::kMaxStack, schedule.getWarps(),
       kColumnsPartials, plan.sharedBytes, plan.threads},
      [&](KernelLaunch &launch) {
        return [&, getOperands = passOperands(launch, op, plan)](
                   const Team &team, Int i) {
          condenseInShared(team, shape, getOperands(i));
        };
      });
}

} // namespace mlir::kx

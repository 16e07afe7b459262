//===- Turns.cpp - Teams of blocks that take matrices in turn -------------===//

#include "Lowerings.h"

namespace mlir::kx {

LogicalResult launchInTurns(KernelOp kernel, KernelTable &kernels,
                            const Turns &turns,
                            function_ref<TurnFn(KernelLaunch &)> prepare) {
  Builder &host = turns.teams.getBuilder();
  GridScratch layout(turns.maxBlocks, turns.partials);
  Value scratch = layout.allocate(host);
  Int words = turns.clearsPartials
                  ? layout.countWordsWithPartials(turns.teams * turns.sharers)
                  : GridScratch::countWords(turns.teams);
  if (failed(clearWords(kernel, scratch, words, kernels)))
    return failure();

  KernelLaunch launch(kernel, kernels);
  Builder &b = launch.getDevice();
  TurnFn emit = prepare(launch);
  Ptr exchange = launch.passPointer(scratch);
  GridShare share =
      layout.getShare(exchange, launch.pass(turns.sharers).toI32());
  Team block = Team::ofBlock(launch.getArena(), turns.warps, /*blocks=*/1,
                             /*isTrimmed=*/turns.threads.has_value());
  Int matrices = launch.pass(turns.matrices), step = launch.pass(turns.teams);
  b.forRange((getBlockIndex(b) / share.count).toI64(), matrices, step,
             [&](Int i) { emit(block.joinedWith(share), i); });
  return launch.finish({turns.warps},
                       {.blocks = turns.teams * turns.sharers,
                        .threads = turns.threads.value_or(
                            host.index(int64_t{turns.warps} * kWarpSize)),
                        .cluster = host.index(1),
                        .cooperates = host.boolean(true),
                        .moreShared = turns.moreShared});
}

} // namespace mlir::kx

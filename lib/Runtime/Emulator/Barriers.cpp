//===- Barriers.cpp - The barriers of a block and of a cluster ------------===//
//
// As on the card, a thread that has exited is not waited for.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

namespace kx::runtime::emulator {
namespace {

/// A barrier of the whole block pairs the wrong accesses if some warps reach
/// another copy of it.
void checkAligned(const Block &block) {
  const Thread *first = nullptr;
  for (const Warp &warp : block.warps) {
    if (!warp.live)
      continue;
    const Thread &thread = warp.lanes[std::countr_zero(warp.live)];
    if (!first)
      first = &thread;
    if (thread.instruction != first->instruction)
      fault(thread, thread.site,
            "a barrier of the whole block, but thread %u waits at another",
            first->id);
  }
}

void releaseBarrier(Block &block, uint32_t id) {
  for (Warp &warp : block.warps) {
    uint32_t lanes = 0;
    forEachLane(warp.waiting(Wait::Barrier), [&](unsigned lane) {
      Thread &thread = warp.lanes[lane];
      if (thread.barrier != id)
        return;
      lanes |= 1u << lane;
      thread.barrierResult = block.barriers[id].votes;
    });
    checkConverged(warp, lanes, "barrier");
    warp.wake(Wait::Barrier, lanes);
  }
  block.barriers[id] = {};
}

uint32_t syncBlock(uint32_t id, uint32_t count, bool vote,
                   const void *instruction, const char *site) {
  Thread &thread = *current;
  if (id >= thread.block->barriers.size() || count % kWarpSize)
    fault(thread, site,
          "barrier %u for %u threads: the id must be below 16, and the count a "
          "multiple of 32",
          id, count);
  BlockBarrier &barrier = thread.block->barriers[id];
  if (barrier.arrived && barrier.count != count)
    fault(thread, site, "barrier %u has a count of %u here, and %u elsewhere",
          id, count, barrier.count);
  if (count && barrier.arrived == count)
    fault(thread, site, "more than %u threads arrive at barrier %u", count, id);

  barrier = {barrier.arrived + 1, count, barrier.votes + vote};
  thread.barrier = id;
  thread.instruction = instruction;
  suspend(Wait::Barrier, site);
  return thread.barrierResult;
}

} // namespace

bool releaseBarriers(Block &block) {
  bool released = false;
  for (uint32_t id = 0; id < block.barriers.size(); ++id) {
    auto [arrived, count, votes] = block.barriers[id];
    if (!arrived || arrived != (count ? count : block.liveThreads))
      continue;
    if (count == 0)
      checkAligned(block);
    releaseBarrier(block, id);
    released = true;
  }
  return released;
}

bool releaseClusterBarrier(Cluster &cluster) {
  if (!cluster.arrived || cluster.arrived != cluster.liveThreads)
    return false;
  cluster.arrived = 0;
  ++cluster.phase;
  for (Block &block : cluster.blocks)
    for (Warp &warp : block.warps)
      warp.wake(Wait::Cluster, warp.waiting(Wait::Cluster));
  return true;
}

} // namespace kx::runtime::emulator

using namespace kx::runtime::emulator;

void kxEmuSyncBlock(uint32_t id, uint32_t count, const char *site) {
  syncBlock(id, count, false, __builtin_return_address(0), site);
}

uint32_t kxEmuCountBlock(uint32_t id, uint32_t count, uint32_t predicate,
                         const char *site) {
  return syncBlock(id, count, predicate, __builtin_return_address(0), site);
}

void kxEmuArriveCluster(const char *site) {
  if (current->clusterArrivals++ != current->clusterWaits)
    fault(*current, site, "a second cluster arrive with no wait between");
  ++current->block->cluster->arrived;
}

void kxEmuWaitCluster(const char *site) {
  if (++current->clusterWaits != current->clusterArrivals)
    fault(*current, site, "a cluster wait with no arrive before it");
  if (current->block->cluster->phase < current->clusterWaits)
    suspend(Wait::Cluster, site);
}

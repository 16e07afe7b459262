//===- Scheduler.cpp - The order in which emulated threads run ------------===//
//
// The order is as skewed as the kernel allows, so that a missing barrier shows:
// a lane runs until it waits, a warp until none of its lanes can go on, and a
// block likewise. After a barrier the first warp leads again.
//
//===----------------------------------------------------------------------===//

#include "Fiber.h"
#include "Machine.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

namespace kx::runtime::emulator {

constinit Thread *current = nullptr;

namespace {

/// Spinning threads are deadlocked after so many turns without progress.
constexpr unsigned kMaxIdleRounds = 4096;

Stacks stacks;
Grid *runningGrid;
void *callerFiber, *schedulerFiber;

/// Calls `visit` on each item, in the launch's order.
template <typename Item, typename Visit>
void inOrder(std::vector<Item> &items, Visit visit) {
  for (size_t i = 0, size = items.size(); i < size; ++i)
    visit(items[runningGrid->reverse ? size - 1 - i : i]);
}

/// Resumes the warp's next ready lane, or else the scheduler.
void handOver(void *&from, Warp &warp) {
  if (!warp.ready)
    return switchFiber(from, schedulerFiber);
  unsigned lane = runningGrid->reverse ? std::bit_width(warp.ready) - 1
                                       : std::countr_zero(warp.ready);
  warp.ready &= ~(1u << lane);
  current = &warp.lanes[lane];
  switchFiber(from, current->fiber);
}

void runThread() {
  runningGrid->kernel.hostEntry(runningGrid->launch.arguments);

  Thread &thread = *current;
  Block &block = *thread.block;
  if (!thread.boxes.empty())
    fault(thread, thread.boxes.back().site,
          "the thread exits before its store of a box has read shared memory");
  if (--block.liveThreads == 0)
    checkStoresHaveLanded(block);
  --block.cluster->liveThreads;
  if (thread.clusterArrivals > block.cluster->phase)
    --block.cluster->arrived;
  thread.warp->live &= ~(1u << thread.lane);
  runningGrid->progressed = true;
  handOver(thread.fiber, *thread.warp);
}

void runWarp(Warp &warp) {
  while (warp.ready || releaseCollectives(warp) || releaseMbarriers(warp))
    handOver(schedulerFiber, warp);
}

bool releaseBlock(Block &block) {
  bool released = releaseBarriers(block);
  for (Warp &warp : block.warps)
    released |= releaseMbarriers(warp);
  return released;
}

void runBlock(Block &block) {
  block.started = true;
  do
    inOrder(block.warps, runWarp);
  while (releaseBlock(block));
}

bool wakeSleepers(Block &block) {
  bool woken = false;
  for (Warp &warp : block.warps) {
    woken |= warp.waiting(Wait::Sleep) != 0;
    warp.wake(Wait::Sleep, warp.waiting(Wait::Sleep));
  }
  return woken;
}

void runResidentBlocks(Grid &grid) {
  for (unsigned idleRounds = 0;;) {
    grid.progressed = false;
    inOrder(grid.blocks, runBlock);
    if (std::ranges::none_of(grid.clusters, &Cluster::liveThreads))
      return;
    if (grid.progressed)
      idleRounds = 0;
    if (idleRounds == kMaxIdleRounds)
      reportDeadlock(grid);

    bool released = false, spinning = false;
    for (Cluster &cluster : grid.clusters)
      released |= releaseClusterBarrier(cluster);
    for (Block &block : grid.blocks) {
      released |= releaseBlock(block);
      spinning |= wakeSleepers(block);
    }
    if (!released && !spinning)
      reportDeadlock(grid);
    idleRounds += spinning;
  }
}

/// Sets up resident block `index` as block `id` of the grid.
void resetBlock(Grid &grid, size_t index, uint32_t id) {
  auto threads = static_cast<uint32_t>(grid.launch.threads);
  size_t sharedBytes = grid.launch.sharedBytes;

  Block &block = grid.blocks[index];
  block.grid = &grid;
  block.cluster = &grid.clusters[index / grid.launch.cluster];
  block.id = id;
  block.rank = id % grid.launch.cluster;
  block.liveThreads = threads;
  block.started = false;
  block.barriers = {};
  block.mbarriers.clear();
  block.storage.resize(sharedBytes / sizeof(std::max_align_t) + 1);
  block.shared =
      std::as_writable_bytes(std::span(block.storage)).first(sharedBytes);
  std::memset(block.shared.data(), kPoison, sharedBytes);

  block.threads.resize(threads);
  block.warps.resize((threads + kWarpSize - 1) / kWarpSize);
  for (uint32_t first = 0; first < threads; first += kWarpSize) {
    uint32_t width = std::min(kWarpSize, threads - first);
    uint32_t lanes = kAllLanes >> (kWarpSize - width);
    block.warps[first / kWarpSize] = {
        std::span(block.threads).subspan(first, width), lanes, lanes};
  }
  for (uint32_t i = 0; i < threads; ++i)
    block.threads[i] = {stacks.createFiber<runThread>(1 + index * threads + i),
                        &block.warps[i / kWarpSize], &block, i, i % kWarpSize};
}

/// The scheduler is a fiber too, so that it faults as a thread does.
void runScheduler() {
  Grid &grid = *runningGrid;
  const Launch &launch = grid.launch;
  size_t resident = grid.blocks.size(), waves = launch.blocks / resident;
  for (size_t i = 0; i < waves; ++i) {
    size_t wave = grid.reverse ? waves - 1 - i : i;
    for (size_t c = 0; c < grid.clusters.size(); ++c)
      grid.clusters[c] = {
          std::span(grid.blocks).subspan(c * launch.cluster, launch.cluster),
          static_cast<uint32_t>(launch.cluster * launch.threads)};
    for (size_t b = 0; b < resident; ++b)
      resetBlock(grid, b, wave * resident + b);
    runResidentBlocks(grid);
  }
  switchFiber(schedulerFiber, callerFiber);
}

} // namespace

void suspend(Wait wait, const char *site) {
  Thread &thread = *current;
  thread.wait = wait;
  thread.site = site;
  thread.warp->waiting(wait) |= 1u << thread.lane;
  handOver(thread.fiber, *thread.warp);
}

void abandonLaunch() {
  void *dropped;
  switchFiber(dropped, callerFiber);
  __builtin_unreachable();
}

KxStatus run(Grid &grid) {
  const Launch &launch = grid.launch;
  int64_t resident = launch.cooperative ? launch.blocks : launch.cluster;
  if (!stacks.reserve(1 + resident * launch.threads))
    return fail(grid.context, KX_OUT_OF_MEMORY,
                "kernel %s: cannot map stacks for %" PRId64 " emulated threads",
                grid.kernel.name, resident * launch.threads);
  grid.blocks.resize(resident);
  grid.clusters.resize(resident / launch.cluster);

  runningGrid = &grid;
  switchFiber(callerFiber, stacks.createFiber<runScheduler>(0));
  runningGrid = nullptr;
  current = nullptr;
  return grid.context.status;
}

} // namespace kx::runtime::emulator

using namespace kx::runtime::emulator;

uint32_t kxEmuReadRegister(KxEmuRegister which) {
  const Block &block = *current->block;
  const kx::runtime::Launch &launch = block.grid->launch;
  switch (which) {
  case KX_EMU_THREAD_ID:
    return current->id;
  case KX_EMU_BLOCK_SIZE:
    return launch.threads;
  case KX_EMU_BLOCK_ID:
    return block.id;
  case KX_EMU_GRID_SIZE:
    return launch.blocks;
  case KX_EMU_CLUSTER_RANK:
    return block.rank;
  case KX_EMU_CLUSTER_SIZE:
    return launch.cluster;
  case KX_EMU_CLUSTER_ID:
    return block.id / launch.cluster;
  case KX_EMU_LANE_ID:
    return current->lane;
  }
  fault(*current, "", "there is no special register %d", which);
}

void kxEmuSleep(const char *site) { suspend(Wait::Sleep, site); }

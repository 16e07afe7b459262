//===- Machine.h - The state of an emulated launch --------------*- C++ -*-===//
//
// One launch runs at a time, on its caller's thread. Each CUDA thread is a
// fiber that runs until it has to wait; the scheduler ends the waits.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_RUNTIME_EMULATOR_MACHINE_H
#define KX_LIB_RUNTIME_EMULATOR_MACHINE_H

#include "Backend.h"
#include "Kx/Runtime/Emulator.h"

#include <array>
#include <bit>
#include <cstddef>
#include <map>
#include <span>
#include <vector>

// Keeps the running thread's pointer one load away.
#pragma GCC visibility push(hidden)

namespace kx::runtime::emulator {

class Heap;
struct Block;
struct Cluster;
struct Grid;
struct Warp;

inline constexpr unsigned kWarpSize = 32;
inline constexpr uint32_t kAllLanes = ~0u;
/// Bytes of this value are a NaN in every format.
inline constexpr int kPoison = 0xFF;

/// Calls `visit` with each lane of `mask`, from the lowest.
template <typename Visit>
void forEachLane(uint32_t mask, Visit visit) {
  for (; mask; mask &= mask - 1)
    visit(static_cast<unsigned>(std::countr_zero(mask)));
}

/// An instruction that lanes of a warp execute together.
struct Collective {
  const char *name;
  /// Runs once all the `lanes` wait, on their `Thread::operands`.
  void (*execute)(Warp &warp, uint32_t lanes);
};

/// A cp.async that has not landed, and how many groups were committed before.
struct PendingCopy {
  std::byte *destination;
  const std::byte *source;
  uint32_t bytes, sourceBytes;
  uint64_t group;
};

/// An st.async or a bulk copy that is counted in `phase`, but has not landed.
struct PendingStore {
  std::byte *destination;
  std::vector<std::byte> data;
  uint64_t phase;
};

/// A store of a box that has not yet read shared memory.
struct PendingBox {
  BoxSource target;
  std::array<int32_t, 3> corner;
  const std::byte *data;
  uint64_t group;
  const char *site;
};

struct Mbarrier {
  uint32_t offset;
  int64_t count, missingArrivals, missingBytes = 0;
  uint64_t phase = 0;
  std::vector<PendingStore> stores;
};

enum class Wait { Collective, Barrier, Mbarrier, Cluster, Sleep };

struct Thread {
  void *fiber;
  Warp *warp;
  Block *block;
  uint32_t id, lane;

  /// What a suspended thread waits on, and from where.
  Wait wait;
  const char *site;
  /// The caller's address, which tells two instructions apart.
  const void *instruction;
  const Collective *collective;
  void *operands;
  uint32_t mask;
  uint32_t barrier, barrierResult;
  Mbarrier *mbarrier;
  uint32_t parity;

  uint64_t clusterArrivals, clusterWaits;
  uint32_t polls;
  uint64_t committedGroups;
  std::vector<PendingCopy> copies;
  uint64_t committedBoxGroups;
  std::vector<PendingBox> boxes;
};

struct Warp {
  std::span<Thread> lanes;
  /// Masks of lanes: those that have not exited, those of them that can run,
  /// and the others by what they wait on.
  uint32_t live, ready;
  std::array<uint32_t, 5> waits;

  uint32_t &waiting(Wait wait) { return waits[static_cast<int>(wait)]; }
  void wake(Wait wait, uint32_t mask) {
    waiting(wait) &= ~mask;
    ready |= mask;
  }
};

struct BlockBarrier {
  uint32_t arrived, count, votes;
};

struct Block {
  Grid *grid;
  Cluster *cluster;
  uint32_t id, rank, liveThreads;
  bool started;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  /// `shared` is `storage`, aligned for the widest access.
  std::vector<std::max_align_t> storage;
  std::span<std::byte> shared;
  std::array<BlockBarrier, 16> barriers;
  std::map<uint32_t, Mbarrier> mbarriers;
};

struct Cluster {
  std::span<Block> blocks;
  uint32_t liveThreads, arrived;
  uint64_t phase;
};

struct Grid {
  KxContext &context;
  const KxKernel &kernel;
  const Launch &launch;
  const Heap &heap;
  bool reverse;

  /// The resident blocks: one cluster, or all of a cooperative launch.
  std::vector<Block> blocks;
  std::vector<Cluster> clusters;
  /// Set by an exit or a store to global memory: what ends a spin.
  bool progressed = false;
};

/// The thread whose fiber is running.
extern constinit Thread *current;

// Scheduler.cpp

/// Runs the whole launch, or up to its first fault.
KxStatus run(Grid &grid);
/// Suspends the current thread until the scheduler ends its wait.
void suspend(Wait wait, const char *site);
/// Returns from `run`. No fiber is unwound, so none may own anything.
[[noreturn]] void abandonLaunch();

// Faults.cpp

[[noreturn, gnu::cold, gnu::format(printf, 3, 4)]] void
fault(const Thread &thread, const char *site, const char *format, ...);
[[noreturn, gnu::cold]] void reportDeadlock(Grid &grid);

// Memory.cpp

struct SharedPlace {
  Block &block;
  uint32_t offset;

  std::byte *data() const { return block.shared.data() + offset; }
};

/// Checks an access by the current thread, which a message calls `what`.
SharedPlace findShared(uint64_t address, uint32_t bytes, uint32_t alignment,
                       const char *what, const char *site);
std::byte *findGlobal(uint64_t address, uint32_t bytes, uint32_t alignment,
                      const char *what, const char *site);

// Barriers.cpp, Mbarriers.cpp and Collectives.cpp. Each `release` wakes the
// threads whose wait is over, and says whether there were any.

bool releaseBarriers(Block &block);
bool releaseClusterBarrier(Cluster &cluster);
bool releaseMbarriers(Warp &warp);
bool releaseCollectives(Warp &warp);
/// Counts `bytes` bytes for an mbarrier of `target`'s block. They land at a
/// wait.
void startStore(const char *what, SharedPlace target, const void *source,
                uint32_t bytes, uint64_t mbarrierAddress, const char *site);
/// Faults if the current thread, the last of its block, leaves an st.async.
void checkStoresHaveLanded(const Block &block);
/// Suspends the current thread until `collective` has run on all of `mask`.
void join(const Collective &collective, uint32_t mask, void *operands,
          const char *site);
/// Faults unless all the `lanes` wait at the same instruction.
void checkConverged(const Warp &warp, uint32_t lanes, const char *name);

} // namespace kx::runtime::emulator

#pragma GCC visibility pop

#endif // KX_LIB_RUNTIME_EMULATOR_MACHINE_H

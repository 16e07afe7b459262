//===- Collectives.cpp - Shuffles, votes and the warp's barrier -----------===//

#include "Machine.h"

#include <algorithm>

namespace kx::runtime::emulator {

void join(const Collective &collective, uint32_t mask, void *operands,
          const char *site) {
  Thread &thread = *current;
  if (!(mask >> thread.lane & 1))
    fault(thread, site, "the mask %#x of %s leaves out the thread's own lane",
          mask, collective.name);
  thread.collective = &collective;
  thread.mask = mask;
  thread.operands = operands;
  suspend(Wait::Collective, site);
}

bool releaseCollectives(Warp &warp) {
  bool released = false;
  for (uint32_t left = warp.waiting(Wait::Collective); left;) {
    const Thread &first = warp.lanes[std::countr_zero(left)];
    uint32_t lanes = 0;
    forEachLane(left & first.mask, [&](unsigned lane) {
      const Thread &thread = warp.lanes[lane];
      if (thread.collective == first.collective && thread.mask == first.mask)
        lanes |= 1u << lane;
    });
    left &= ~lanes;
    if (lanes != (first.mask & warp.live))
      continue;
    first.collective->execute(warp, lanes);
    warp.wake(Wait::Collective, lanes);
    released = true;
  }
  return released;
}

void checkConverged(const Warp &warp, uint32_t lanes, const char *name) {
  forEachLane(lanes, [&](unsigned lane) {
    const Thread &first = warp.lanes[std::countr_zero(lanes)];
    const Thread &thread = warp.lanes[lane];
    if (thread.instruction != first.instruction)
      fault(thread, thread.site,
            "the warp has diverged: thread %u is at another %s%s%s", first.id,
            name, *first.site ? ", at " : "", first.site);
  });
}

namespace {

struct Exchange {
  uint32_t value, sourceLane, result;
};

Exchange &exchangeOf(Warp &warp, unsigned lane) {
  return *static_cast<Exchange *>(warp.lanes[lane].operands);
}

/// The value of a lane that takes no part is undefined: here it is a NaN.
void shuffle(Warp &warp, uint32_t lanes) {
  forEachLane(lanes, [&](unsigned lane) {
    Exchange &own = exchangeOf(warp, lane);
    bool present = lanes >> own.sourceLane & 1;
    own.result = present ? exchangeOf(warp, own.sourceLane).value : ~0u;
  });
}

void ballot(Warp &warp, uint32_t lanes) {
  uint32_t votes = 0;
  forEachLane(lanes, [&](unsigned lane) {
    votes |= exchangeOf(warp, lane).value << lane;
  });
  forEachLane(lanes,
              [&](unsigned lane) { exchangeOf(warp, lane).result = votes; });
}

void findLargest(Warp &warp, uint32_t lanes) {
  uint32_t largest = 0;
  forEachLane(lanes, [&](unsigned lane) {
    largest = std::max(largest, exchangeOf(warp, lane).value);
  });
  forEachLane(lanes,
              [&](unsigned lane) { exchangeOf(warp, lane).result = largest; });
}

constexpr Collective kSyncWarp{"bar.warp.sync", [](Warp &, uint32_t) {}};
constexpr Collective kShuffle{"shfl.sync", shuffle};
constexpr Collective kVote{"vote.sync", ballot};
constexpr Collective kLargest{"redux.sync", findLargest};

/// PTX's rule. Bits 8 to 12 of `clamp` split the warp into segments, and bits 0
/// to 4 bound the source within one; out of bounds a lane reads itself.
int findSourceLane(KxEmuShuffle kind, int lane, int offset, int clamp) {
  int segment = clamp >> 8 & 31;
  int bound = (lane & segment) | (clamp & 31 & ~segment);
  if (kind == KX_EMU_UP)
    return lane - offset >= bound ? lane - offset : lane;
  int source = kind == KX_EMU_BUTTERFLY ? lane ^ offset
               : kind == KX_EMU_DOWN ? lane + offset
                                     : (lane & segment) | (offset & ~segment);
  return source <= bound ? source : lane;
}

} // namespace
} // namespace kx::runtime::emulator

using namespace kx::runtime::emulator;

void kxEmuSyncWarp(uint32_t mask, const char *site) {
  join(kSyncWarp, mask, nullptr, site);
}

uint32_t kxEmuShuffle(KxEmuShuffle kind, uint32_t mask, uint32_t value,
                      uint32_t offset, uint32_t clamp, const char *site) {
  Exchange exchange{value, static_cast<uint32_t>(findSourceLane(
                               kind, current->lane, offset & 31, clamp))};
  join(kShuffle, mask, &exchange, site);
  return exchange.result;
}

uint32_t kxEmuVote(KxEmuVote kind, uint32_t mask, uint32_t predicate,
                   const char *site) {
  // A unanimous vote is one that no lane dissents from.
  auto poll = [&](bool vote) {
    Exchange exchange{vote};
    join(kVote, mask, &exchange, site);
    return exchange.result;
  };
  switch (kind) {
  case KX_EMU_ANY:
    return poll(predicate) != 0;
  case KX_EMU_ALL:
    return poll(!predicate) == 0;
  case KX_EMU_UNIFORM:
    return poll(predicate) == 0 || poll(!predicate) == 0;
  case KX_EMU_BALLOT:
    break;
  }
  return poll(predicate);
}

uint32_t kxEmuFindLargest(uint32_t mask, uint32_t value, const char *site) {
  Exchange exchange{value};
  join(kLargest, mask, &exchange, site);
  return exchange.result;
}

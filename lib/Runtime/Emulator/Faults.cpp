//===- Faults.cpp - Messages for what ends a launch -----------------------===//

#include "Machine.h"

#include <cstdarg>
#include <cstdio>
#include <string>

namespace kx::runtime::emulator {
namespace {

using std::to_string;

std::string describeWait(const Thread &thread) {
  const Block &block = *thread.block;
  switch (thread.wait) {
  case Wait::Collective:
    return thread.collective->name;
  case Wait::Barrier: {
    const BlockBarrier &barrier = block.barriers[thread.barrier];
    return "barrier " + to_string(thread.barrier) + " (" +
           to_string(barrier.arrived) + " of " +
           to_string(barrier.count ? barrier.count : block.liveThreads) +
           " arrived)";
  }
  case Wait::Mbarrier: {
    const Mbarrier &mbarrier = *thread.mbarrier;
    return "mbarrier at offset " + to_string(mbarrier.offset) + " (phase " +
           to_string(mbarrier.phase) + " lacks " +
           to_string(mbarrier.missingArrivals) + " arrivals and " +
           to_string(mbarrier.missingBytes) + " bytes)";
  }
  case Wait::Cluster:
    return "cluster barrier (" + to_string(block.cluster->arrived) + " of " +
           to_string(block.cluster->liveThreads) + " arrived)";
  case Wait::Sleep:
    break;
  }
  return "spinning on memory";
}

/// Neighbours that a message names together.
struct Run {
  uint32_t first, last;
  std::string text;
};

void extend(std::vector<Run> &runs, uint32_t id, std::string text) {
  if (!runs.empty() && runs.back().last + 1 == id && runs.back().text == text)
    runs.back().last = id;
  else
    runs.push_back({id, id, std::move(text)});
}

std::string nameRange(const char *noun, uint32_t first, uint32_t last) {
  return noun + (first == last
                     ? " " + to_string(first)
                     : "s " + to_string(first) + "-" + to_string(last));
}

std::string describeWaits(const Block &block) {
  std::vector<Run> runs;
  for (const Thread &thread : block.threads)
    if (thread.warp->live >> thread.lane & 1)
      extend(runs, thread.id,
             describeWait(thread) + (*thread.site ? " at " : "") + thread.site);

  std::string text;
  for (const auto &[first, last, wait] : runs) {
    bool wholeWarps = first % kWarpSize == 0 && (last + 1) % kWarpSize == 0;
    text += text.empty() ? "" : ", ";
    text += wholeWarps ? nameRange("warp", first / kWarpSize, last / kWarpSize)
                       : nameRange("thread", first, last);
    text += ": " + wait;
  }
  return text;
}

void recordDeadlock(Grid &grid) {
  std::vector<Run> runs;
  for (const Block &block : grid.blocks)
    if (block.liveThreads)
      extend(runs, block.id, describeWaits(block));

  std::string text;
  for (const auto &[first, last, waits] : runs)
    text += "; " + nameRange("block", first, last) + ", " + waits;
  fail(grid.context, KX_DEVICE_ERROR, "kernel %s: deadlock%s", grid.kernel.name,
       text.c_str());
}

} // namespace

void fault(const Thread &thread, const char *site, const char *format, ...) {
  char cause[KX_MESSAGE_BYTES];
  va_list values;
  va_start(values, format);
  std::vsnprintf(cause, sizeof(cause), format, values);
  va_end(values);

  Grid &grid = *thread.block->grid;
  fail(grid.context, KX_DEVICE_ERROR, "kernel %s, block %u, thread %u%s%s: %s",
       grid.kernel.name, thread.block->id, thread.id, *site ? ", at " : "",
       site, cause);
  abandonLaunch();
}

void reportDeadlock(Grid &grid) {
  recordDeadlock(grid);
  abandonLaunch();
}

} // namespace kx::runtime::emulator

using namespace kx::runtime::emulator;

void kxEmuCheckDivision(uint32_t undefined, const char *site) {
  if (undefined)
    fault(*current, site, "an integer division by zero, or one that overflows");
}

//===- Memory.cpp - Checked accesses and asynchronous copies --------------===//

#include "Heap.h"
#include "Machine.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

namespace kx::runtime::emulator {
namespace {

constexpr unsigned kRankShift = 24;
/// A thread that spins without sleeping yields after so many atomic accesses.
constexpr uint32_t kPollsPerTurn = 64;

const char *nameOf(KxEmuAccess access) {
  static constexpr const char *kNames[] = {"load", "store", "atomic", "load"};
  return kNames[access];
}

void yieldIfSpinning(KxEmuAccess access, const char *site) {
  if ((access == KX_EMU_ATOMIC || access == KX_EMU_POLL) &&
      ++current->polls % kPollsPerTurn == 0)
    suspend(Wait::Sleep, site);
}

} // namespace

std::byte *findGlobal(uint64_t address, uint32_t bytes, uint32_t alignment,
                      const char *what, const char *site) {
  const Heap &heap = current->block->grid->heap;
  bool inside = heap.holds(address, bytes);
  if (inside && (address & (alignment - 1)) == 0)
    return reinterpret_cast<std::byte *>(address);

  const Allocation *near = heap.findNear(address);
  if (!near)
    fault(*current, site,
          "global %s of %u bytes at %#" PRIx64 " is in no allocation of the "
          "emulator: the address is stray, freed, or host memory that was not "
          "copied to the device",
          what, bytes, address);
  auto offset = static_cast<int64_t>(address - near->address);
  if (!inside)
    fault(*current, site,
          "global %s of %u bytes at offset %" PRId64
          " is outside its allocation of %" PRIu64 " bytes",
          what, bytes, offset, near->bytes);
  fault(*current, site,
        "global %s of %u bytes at offset %" PRId64 " is not aligned to %u",
        what, bytes, offset, alignment);
}

SharedPlace findShared(uint64_t address, uint32_t bytes, uint32_t alignment,
                       const char *what, const char *site) {
  Block *block = current->block;
  std::span<Block> peers = block->cluster->blocks;
  if (uint64_t rank = (address >> kRankShift) - 1; rank < peers.size()) {
    block = &peers[rank];
    address &= (1 << kRankShift) - 1;
    if (!block->started || !block->liveThreads)
      fault(*current, site, "%s in the shared memory of block %u, which has %s",
            what, block->id, block->started ? "exited" : "not started");
  }

  uint64_t offset = address - KX_EMU_SHARED_BASE, size = block->shared.size();
  if (offset >= size || bytes > size - offset)
    fault(*current, site,
          "shared %s of %u bytes at offset %" PRId64 " is outside the %" PRIu64
          " bytes of block %u",
          what, bytes, static_cast<int64_t>(offset), size, block->id);
  if (offset & (alignment - 1))
    fault(*current, site,
          "shared %s of %u bytes at offset %" PRIu64 " is not aligned to %u",
          what, bytes, offset, alignment);
  return {*block, static_cast<uint32_t>(offset)};
}

} // namespace kx::runtime::emulator

using namespace kx::runtime::emulator;

void *kxEmuAccessGlobal(uint64_t address, uint32_t bytes, uint32_t alignment,
                        KxEmuAccess access, const char *site) {
  yieldIfSpinning(access, site);
  current->block->grid->progressed |= access == KX_EMU_STORE;
  return findGlobal(address, bytes, alignment, nameOf(access), site);
}

void *kxEmuAccessShared(uint64_t address, uint32_t bytes, uint32_t alignment,
                        KxEmuAccess access, const char *site) {
  yieldIfSpinning(access, site);
  return findShared(address, bytes, alignment, nameOf(access), site).data();
}

uint64_t kxEmuMapShared(uint64_t address, uint32_t rank, const char *site) {
  size_t size = current->block->cluster->blocks.size();
  if (rank >= size)
    fault(*current, site, "mapa to rank %d in a cluster of %zu blocks",
          static_cast<int32_t>(rank), size);
  return address + (uint64_t{rank + 1} << kRankShift);
}

// A copy may land at any time up to its wait. So its destination is poisoned
// at once, and written as late as can be.
void kxEmuCopyAsync(uint64_t shared, uint64_t global, uint32_t bytes,
                    uint32_t sourceBytes, const char *site) {
  if (sourceBytes > bytes)
    fault(*current, site, "cp.async of %u bytes has a source size of %d", bytes,
          static_cast<int32_t>(sourceBytes));
  std::byte *destination =
      findShared(shared, bytes, bytes, "cp.async", site).data();
  const std::byte *source =
      sourceBytes ? findGlobal(global, sourceBytes, bytes, "cp.async", site)
                  : nullptr;
  std::memset(destination, kPoison, bytes);
  current->copies.push_back(
      {destination, source, bytes, sourceBytes, current->committedGroups});
}

void kxEmuCommitCopies() { ++current->committedGroups; }

void kxEmuWaitCopies(uint32_t groupsInFlight) {
  std::vector<PendingCopy> &copies = current->copies;
  auto copy = copies.begin();
  for (; copy != copies.end() &&
         copy->group + groupsInFlight < current->committedGroups;
       ++copy) {
    std::byte *tail =
        std::copy_n(copy->source, copy->sourceBytes, copy->destination);
    std::memset(tail, 0, copy->bytes - copy->sourceBytes);
  }
  copies.erase(copies.begin(), copy);
}

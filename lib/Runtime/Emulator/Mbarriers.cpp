//===- Mbarriers.cpp - Mbarriers, and the stores that they count ----------===//
//
// An st.async or a bulk copy is counted, and poisons its destination, as early
// as can be. It lands as late as can be: when a wait for its phase returns.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

#include <cinttypes>
#include <cstring>

namespace kx::runtime::emulator {
namespace {

constexpr uint32_t kMaxCount = (1 << 20) - 1;

SharedPlace placeMbarrier(uint64_t address, const char *site) {
  return findShared(address, 8, 8, "mbarrier", site);
}

Mbarrier &findMbarrier(SharedPlace place, const char *site) {
  auto found = place.block.mbarriers.find(place.offset);
  if (found == place.block.mbarriers.end())
    fault(*current, site,
          "the mbarrier at offset %u of block %u is not initialised",
          place.offset, place.block.id);
  uint64_t bits;
  std::memcpy(&bits, place.data(), sizeof(bits));
  if (bits != ~uint64_t{0})
    fault(*current, site,
          "the mbarrier at offset %u of block %u has been overwritten",
          place.offset, place.block.id);
  return found->second;
}

void advanceIfComplete(Mbarrier &mbarrier) {
  if (mbarrier.missingArrivals || mbarrier.missingBytes)
    return;
  ++mbarrier.phase;
  mbarrier.missingArrivals = mbarrier.count;
}

bool isOver(const Mbarrier &mbarrier, uint32_t parity) {
  return mbarrier.phase % 2 != parity;
}

} // namespace

void startStore(const char *what, SharedPlace target, const void *source,
                uint32_t bytes, uint64_t mbarrierAddress, const char *site) {
  SharedPlace place = placeMbarrier(mbarrierAddress, site);
  if (&target.block != &place.block)
    fault(*current, site, "%s to block %u names an mbarrier of block %u", what,
          target.block.id, place.block.id);
  Mbarrier &mbarrier = findMbarrier(place, site);
  std::memset(target.data(), kPoison, bytes);
  const auto *data = static_cast<const std::byte *>(source);
  mbarrier.stores.push_back(
      {target.data(), {data, data + bytes}, mbarrier.phase});
  mbarrier.missingBytes -= bytes;
  advanceIfComplete(mbarrier);
}

bool releaseMbarriers(Warp &warp) {
  uint32_t lanes = 0;
  forEachLane(warp.waiting(Wait::Mbarrier), [&](unsigned lane) {
    const Thread &thread = warp.lanes[lane];
    lanes |= uint32_t{isOver(*thread.mbarrier, thread.parity)} << lane;
  });
  warp.wake(Wait::Mbarrier, lanes);
  return lanes != 0;
}

void checkStoresHaveLanded(const Block &block) {
  for (const auto &[offset, mbarrier] : block.mbarriers)
    if (!mbarrier.stores.empty())
      fault(*current, "",
            "the block exits with %zu stores in flight to it: nothing waited "
            "for phase %" PRIu64 " of the mbarrier at offset %u",
            mbarrier.stores.size(), mbarrier.stores.back().phase, offset);
}

} // namespace kx::runtime::emulator

using namespace kx::runtime::emulator;

void kxEmuInitMbarrier(uint64_t address, uint32_t count, const char *site) {
  SharedPlace place = placeMbarrier(address, site);
  if (count == 0 || count > kMaxCount)
    fault(*current, site, "an mbarrier's count is %u, but must be 1 to %u",
          count, kMaxCount);
  // The state is kept aside; the poison shows whether the bytes are reused.
  std::memset(place.data(), kPoison, 8);
  place.block.mbarriers[place.offset] = {place.offset, count, count};
}

void kxEmuArriveMbarrier(uint64_t address, uint32_t count, uint32_t bytes,
                         const char *site) {
  Mbarrier &mbarrier = findMbarrier(placeMbarrier(address, site), site);
  if (count > mbarrier.missingArrivals)
    fault(*current, site,
          "too many arrivals in phase %" PRIu64 " of the mbarrier at offset %u,"
          " which has a count of %" PRId64 " and lacks %" PRId64 " bytes",
          mbarrier.phase, mbarrier.offset, mbarrier.count,
          mbarrier.missingBytes);
  mbarrier.missingBytes += bytes;
  mbarrier.missingArrivals -= count;
  advanceIfComplete(mbarrier);
}

void kxEmuWaitMbarrier(uint64_t address, uint32_t parity, const char *site) {
  Mbarrier &mbarrier = findMbarrier(placeMbarrier(address, site), site);
  if (parity > 1)
    fault(*current, site, "a phase parity is %u, but must be 0 or 1", parity);
  if (!isOver(mbarrier, parity)) {
    current->mbarrier = &mbarrier;
    current->parity = parity;
    suspend(Wait::Mbarrier, site);
  }

  auto store = mbarrier.stores.begin();
  for (; store != mbarrier.stores.end() && store->phase < mbarrier.phase;
       ++store)
    std::memcpy(store->destination, store->data.data(), store->data.size());
  mbarrier.stores.erase(mbarrier.stores.begin(), store);
}

void kxEmuStoreAsync(uint64_t address, const void *value, uint32_t bytes,
                     uint64_t mbarrier, const char *site) {
  const char *what = "st.async";
  startStore(what, findShared(address, bytes, bytes, what, site), value, bytes,
             mbarrier, site);
}

void kxEmuCopyBulk(uint64_t shared, uint64_t global, uint32_t bytes,
                   uint64_t mbarrier, const char *site) {
  const char *what = "cp.async.bulk";
  constexpr uint32_t kUnit = 16;
  if (bytes % kUnit)
    fault(*current, site, "%s of %u bytes, which is no multiple of %u", what,
          bytes, kUnit);
  startStore(what, findShared(shared, bytes, kUnit, what, site),
             findGlobal(global, bytes, kUnit, what, site), bytes, mbarrier,
             site);
}

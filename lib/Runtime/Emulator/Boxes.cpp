//===- Boxes.cpp - Copies through a tensor map ----------------------------===//
//
// A load lands when its mbarrier is waited for. A store reads shared memory
// when its group is, so that a box that is reused too soon reaches the result.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

#include <cstring>

namespace kx::runtime::emulator {
namespace {

constexpr const char *kName = "cp.async.bulk.tensor";
constexpr uint32_t kRowBytes = BoxSource::rowBytes, kAlignment = 8 * kRowBytes;

BoxSource readMap(const void *map) {
  BoxSource source;
  std::memcpy(&source, map, sizeof source);
  return source;
}

SharedPlace placeBox(uint64_t address, const BoxSource &source,
                     const char *site) {
  return findShared(address, source.boxRows * kRowBytes, kAlignment, kName,
                    site);
}

/// Visits the elements of a box that lie inside the array, each with its offset
/// in the swizzled box.
template <typename Visit>
void forEachElement(const BoxSource &source, const int32_t *corner,
                    const char *site, Visit visit) {
  int64_t column = corner[0], top = corner[1], matrix = corner[2];
  int64_t bytes = std::min<int64_t>(
      (source.columns - column) * source.elementBytes, kRowBytes);
  if (column < 0 || top < 0 || matrix < 0 ||
      column * source.elementBytes % 16 != 0)
    fault(*current, site,
          "%s at (%d, %d, %d), which is negative or not aligned", kName,
          corner[2], corner[1], corner[0]);
  if (bytes <= 0 || matrix >= source.batch)
    return;
  for (int64_t row = 0; row < std::min(source.boxRows, source.rows - top);
       ++row) {
    uint64_t address =
        reinterpret_cast<uintptr_t>(source.data) + matrix * source.batchStride +
        (top + row) * source.rowStride + column * source.elementBytes;
    std::byte *global = findGlobal(address, bytes, 16, kName, site);
    for (int64_t at = 0; at < bytes; at += source.elementBytes)
      visit(global + at, row * kRowBytes + (at ^ row % 8 * 16));
  }
}

} // namespace
} // namespace kx::runtime::emulator

using namespace kx::runtime;
using namespace kx::runtime::emulator;

void kxEmuLoadBox(uint64_t shared, const void *map, const int32_t *corner,
                  uint64_t mbarrier, uint32_t mask, const char *site) {
  // Not on the fiber's small stack, and only one launch runs at a time.
  static std::byte box[256 * kRowBytes];
  BoxSource source = readMap(map);
  uint32_t bytes = source.boxRows * kRowBytes;
  std::memset(box, 0, bytes);
  forEachElement(
      source, corner, site, [&](const std::byte *global, int64_t offset) {
        uint32_t bits = 0;
        std::memcpy(&bits, global, source.elementBytes);
        if (source.roundsToTf32)
          bits = kxEmuRoundToTf32(KX_EMU_TIES_EVEN, std::bit_cast<float>(bits));
        std::memcpy(box + offset, &bits, source.elementBytes);
      });
  if (mask == 0)
    startStore(kName, placeBox(shared, source, site), box, bytes, mbarrier,
               site);
  forEachLane(mask, [&](unsigned rank) {
    startStore(kName,
               placeBox(kxEmuMapShared(shared, rank, site), source, site), box,
               bytes, kxEmuMapShared(mbarrier, rank, site), site);
  });
}

void kxEmuStoreBox(uint64_t shared, const void *map, const int32_t *corner,
                   const char *site) {
  BoxSource target = readMap(map);
  const std::byte *data = placeBox(shared, target, site).data();
  current->boxes.push_back({target,
                            {corner[0], corner[1], corner[2]},
                            data,
                            current->committedBoxGroups,
                            site});
}

void kxEmuCommitBoxes() { ++current->committedBoxGroups; }

void kxEmuWaitBoxes(uint32_t groupsInFlight) {
  std::vector<PendingBox> &boxes = current->boxes;
  auto box = boxes.begin();
  for (; box != boxes.end() &&
         box->group + groupsInFlight < current->committedBoxGroups;
       ++box)
    forEachElement(box->target, box->corner.data(), box->site,
                   [&](std::byte *global, int64_t offset) {
                     std::memcpy(global, box->data + offset,
                                 box->target.elementBytes);
                   });
  boxes.erase(boxes.begin(), box);
}

//===- Heap.cpp - The emulated device's global memory ---------------------===//

#include "Heap.h"
#include "Machine.h"

#include <algorithm>
#include <cinttypes>
#include <cstdlib>
#include <cstring>

namespace kx::runtime::emulator {

KxStatus Heap::allocate(KxContext &context, int64_t bytes, void *&pointer) {
  uint64_t total = static_cast<uint64_t>(bytes) + 2 * kGuardBytes;
  void *base = nullptr;
  if (posix_memalign(&base, KX_WORKSPACE_ALIGNMENT, total) != 0)
    return fail(context, KX_OUT_OF_MEMORY,
                "the emulator cannot allocate %" PRId64 " bytes", bytes);
  std::memset(base, kPoison, total);
  pointer = static_cast<std::byte *>(base) + kGuardBytes;

  auto address = reinterpret_cast<uint64_t>(pointer);
  allocations.insert(
      std::ranges::upper_bound(allocations, address, {}, &Allocation::address),
      {address, static_cast<uint64_t>(bytes)});
  return KX_SUCCESS;
}

KxStatus Heap::deallocate(KxContext &context, void *pointer) {
  auto found = std::ranges::find(
      allocations, reinterpret_cast<uint64_t>(pointer), &Allocation::address);
  if (found == allocations.end())
    return fail(context, KX_INVALID_ARGUMENT,
                "cannot free %p: the emulator did not allocate it", pointer);

  auto *data = static_cast<unsigned char *>(pointer);
  KxStatus status = KX_SUCCESS;
  for (unsigned char *zone : {data - kGuardBytes, data + found->bytes}) {
    unsigned char *end = zone + kGuardBytes;
    unsigned char *damage =
        std::find_if(zone, end, [](int byte) { return byte != kPoison; });
    if (damage != end)
      status = fail(context, KX_DEVICE_ERROR,
                    "the guard zone of an allocation of %" PRIu64
                    " bytes was overwritten at offset %td",
                    found->bytes, damage - data);
  }
  allocations.erase(found);
  recent = {};
  std::free(data - kGuardBytes);
  return status;
}

const Allocation *Heap::findNear(uint64_t address) const {
  auto next = std::ranges::upper_bound(allocations, address + kGuardBytes, {},
                                       &Allocation::address);
  if (next == allocations.begin())
    return nullptr;
  const Allocation &near = *std::prev(next);
  return address < near.address + near.bytes + kGuardBytes ? &near : nullptr;
}

} // namespace kx::runtime::emulator

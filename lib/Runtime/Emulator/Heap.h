//===- Heap.h - The emulated device's global memory -------------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_EMULATOR_HEAP_H
#define KX_LIB_RUNTIME_EMULATOR_HEAP_H

#include "Kx/Runtime/Abi.h"

#include <vector>

namespace kx::runtime::emulator {

struct Allocation {
  uint64_t address, bytes;

  bool holds(uint64_t first, uint64_t count) const {
    return first - address < bytes && count <= bytes - (first - address);
  }
};

/// Poisoned allocations, each between two guard zones. The zones keep a near
/// miss out of the next allocation, and show writes by unchecked host code.
class Heap {
public:
  static constexpr uint64_t kGuardBytes = 64 << 10;

  KxStatus allocate(KxContext &context, int64_t bytes, void *&pointer);
  KxStatus deallocate(KxContext &context, void *pointer);

  /// The allocation that has `address` in it or in its guard zones, or null.
  const Allocation *findNear(uint64_t address) const;

  bool holds(uint64_t address, uint64_t bytes) const {
    if (recent.holds(address, bytes))
      return true;
    const Allocation *near = findNear(address);
    recent = near ? *near : Allocation{};
    return recent.holds(address, bytes);
  }

private:
  /// Sorted by address.
  std::vector<Allocation> allocations;
  mutable Allocation recent{};
};

} // namespace kx::runtime::emulator

#endif // KX_LIB_RUNTIME_EMULATOR_HEAP_H

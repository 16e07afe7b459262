//===- Fiber.h - Stacks and switches between them ---------------*- C++ -*-===//
//
// A suspended fiber is a `void *`. This uses Boost.Context's lowest layer,
// since a faulting launch drops its fibers without unwinding JIT frames.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_RUNTIME_EMULATOR_FIBER_H
#define KX_LIB_RUNTIME_EMULATOR_FIBER_H

#include "Kx/Runtime/Emulator.h"

#include <boost/context/detail/fcontext.hpp>
#include <sys/mman.h>

#include <cstddef>

namespace kx::runtime::emulator {

namespace fcontext = boost::context::detail;

/// Suspends the running fiber into `from`, and resumes `to`.
inline void switchFiber(void *&from, void *to) {
  fcontext::transfer_t previous = fcontext::jump_fcontext(to, &from);
  *static_cast<void **>(previous.data) = previous.fctx;
}

/// Address space for stacks. Only the pages that a kernel touches take memory,
/// and they are kept for the next launch.
class Stacks {
public:
  /// Makes room for `wanted` fibers, while none exists.
  bool reserve(size_t wanted) {
    if (wanted <= count)
      return true;
    if (count)
      munmap(base, count * kStride);
    base = mmap(nullptr, wanted * kStride, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    count = base == MAP_FAILED ? 0 : wanted;
    if (count)
      madvise(base, count * kStride, MADV_NOHUGEPAGE);
    return count != 0;
  }

  /// A fiber on stack `index` that will run `Body`, which never returns.
  template <void (*Body)()>
  void *createFiber(size_t index) {
    return fcontext::make_fcontext(
        static_cast<std::byte *>(base) + (index + 1) * kStride, kStride,
        [](fcontext::transfer_t previous) {
          *static_cast<void **>(previous.data) = previous.fctx;
          Body();
        });
  }

private:
  /// A kernel's frame, room for the calls that it makes, and an odd number of
  /// cache lines, so that the lanes' frames fall into different cache sets.
  static constexpr size_t kStride = KX_EMU_FRAME_BYTES + (68 << 10) + 11 * 64;

  void *base = nullptr;
  size_t count = 0;
};

} // namespace kx::runtime::emulator

#endif // KX_LIB_RUNTIME_EMULATOR_FIBER_H

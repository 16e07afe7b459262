//===- Sweep.h - One thread's long loops ------------------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_SPECTRAL_SWEEP_H
#define KX_LIB_KERNELS_SPECTRAL_SWEEP_H

#include "Kx/Kernels/Builder/Accessors.h"

namespace mlir::kx::loops {

/// Visits `range` in one thread, `width` indices in each turn of the loop, so
/// that their loads and arithmetic overlap. The last turn may repeat the last
/// index, and then says that it does not count.
inline void sweep(Range range, function_ref<void(Int index, Bool counts)> body,
                  int width = 4) {
  Builder &b = range.end.getBuilder();
  b.forRange(range.begin, range.end, range.end.constant(width), [&](Int first) {
    body(first, b.boolean(true));
    for (int i = 1; i < width; ++i)
      body(min(first + i, range.end - 1), first + i < range.end);
  });
}

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_SPECTRAL_SWEEP_H

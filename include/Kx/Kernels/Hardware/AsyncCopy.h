//===- AsyncCopy.h - cp.async, from global to shared memory -----*- C++ -*-===//

#ifndef KX_KERNELS_HARDWARE_ASYNCCOPY_H
#define KX_KERNELS_HARDWARE_ASYNCCOPY_H

#include "Kx/Kernels/Builder/Memory.h"

namespace mlir::kx {

/// Starts to copy 4, 8 or 16 `bytes`, to which both pointers are aligned.
void copyAsync(Ptr shared, Ptr global, int bytes);
/// The same, but reads only the first `validBytes`, and writes zeros after
/// them.
void copyAsync(Ptr shared, Ptr global, int bytes, Int validBytes);

/// Has Hopper's copy engine bring `bytes` bytes, a multiple of 16, into L2.
void prefetch(Ptr global, Int bytes);

/// Closes a group of the thread's copies.
void commitCopies(Builder &b);
/// Waits until at most `pending` of the thread's groups are in flight.
void waitForCopies(Builder &b, int pending);

} // namespace mlir::kx

#endif // KX_KERNELS_HARDWARE_ASYNCCOPY_H

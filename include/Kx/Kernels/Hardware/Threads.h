//===- Threads.h - Thread indices, barriers and shuffles --------*- C++ -*-===//

#ifndef KX_KERNELS_HARDWARE_THREADS_H
#define KX_KERNELS_HARDWARE_THREADS_H

#include "Kx/Kernels/Builder/Memory.h"

namespace mlir::kx {

inline constexpr int kWarpSize = 32;

// Grids and blocks have one dimension. Every index is an i32.
Int getThreadIndex(Builder &b);
Int getBlockSize(Builder &b);
Int getBlockIndex(Builder &b);
Int getGridSize(Builder &b);
Int getLaneIndex(Builder &b);
/// In a form that ptxas knows to be the same in all lanes.
Int getWarpIndex(Builder &b);
/// A shared pointer that is the same in all lanes, in such a form.
Ptr makeUniform(Ptr shared);
/// Likewise an i32. ptxas takes each result for a new number.
Int makeUniform(Int number);

void syncWarp(Builder &b);
/// The same for the lanes of the mask `members`.
void syncLanes(Int members);
void syncBlock(Builder &b);
/// A block barrier that returns whether `condition` holds in any thread.
Bool anyThread(Bool condition);
/// A barrier for some `count` warps, which may each reach another copy of it.
/// Groups that wait at the same time differ in `id`, from 1 to 15.
void syncWarps(Int id, int count);
/// Likewise, and returns whether `condition` holds in any of their threads.
Bool anyOfWarps(Int id, int count, Bool condition);

/// Waits until `blocks` blocks of a cooperative launch have made this call
/// `round` times (from 1), and orders their global accesses. `counter` is an
/// i32 in global memory that starts at zero.
void syncBlocks(Ptr counter, Int blocks, Int round);

/// Only the lanes of the mask `members` take part.
Number shuffleXor(Number value, Int laneMask, Int members);

// Every lane of the warp takes part in these.
Number shuffle(Number value, Int sourceLane);
Number shuffleXor(Number value, int laneMask);
Bool anyLane(Bool condition);
/// Of i32, or of f64. Neither is negative.
Int findLargestOfLanes(Int number);
Number findLargestOfLanes(Number number);
/// The same number, which is not negative. What follows from it cannot be
/// computed ahead of this point, so a rare path does not hold registers in a
/// common one.
Int pinHere(Int number);

/// The registers of each thread, once a block's warpgroups have shared them
/// out.
struct RegisterShares {
  int compute, help;
};

/// Runs `compute` in the first `groups` warpgroups, and `help` in the last one.
/// `group` is the thread's. With one of each, both have registers enough.
void specializeWarpgroups(Int group, int groups, RegisterShares registers,
                          function_ref<void()> compute,
                          function_ref<void()> help);

/// Waits until the previous kernel of the stream is complete, and lets the next
/// one start. A dependent launch calls this before it touches global memory.
void joinDependentLaunch(Builder &b);

} // namespace mlir::kx

#endif // KX_KERNELS_HARDWARE_THREADS_H

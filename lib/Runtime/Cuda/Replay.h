//===- Replay.h - The graphs of calls that repeat ---------------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_CUDA_REPLAY_H
#define KX_LIB_RUNTIME_CUDA_REPLAY_H

namespace kx::runtime {

/// Drops every graph, as one may hold a kernel that is about to be unloaded.
void forgetReplays();

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_REPLAY_H

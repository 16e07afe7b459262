//===- Scratch.h - cuBLASLt's scratch for a caller with none ----*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_CUDA_SCRATCH_H
#define KX_LIB_RUNTIME_CUDA_SCRATCH_H

#include "Gemm.h"

#include <mutex>

namespace kx::runtime {

/// Held while a product is enqueued, so that two threads on one stream do not
/// interleave kernels that pass data through the scratch.
using ScratchLoan = std::unique_lock<std::mutex>;

/// Gives `gemm` the stream's own scratch if it has none. A graph gets no loan,
/// as it may be replayed on any stream; nor does anyone when memory is short.
KxStatus lendScratch(KxContext &context, Gemm &gemm, ScratchLoan &loan);

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_SCRATCH_H

//===- Stored.h - Algorithms that another run has found ---------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_CUDA_STORED_H
#define KX_LIB_RUNTIME_CUDA_STORED_H

#include "Cuda/Plan.h"

namespace kx::runtime {

/// Makes a new plan prefer `gemm`'s pin, or else the loaded database's entry,
/// if that is valid here. Warns once of a pin that is not.
KxStatus preferStored(KxContext &context, const Gemm &gemm, Plan &plan);

/// As a tuning database has them.
std::string toHex(const lt::Algorithm &algorithm);

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_STORED_H

//===- Passes.h - Conversions out of the kx dialect -------------*- C++ -*-===//

#ifndef KX_CONVERSION_PASSES_H
#define KX_CONVERSION_PASSES_H

#include "Kx/Runtime/Abi.h"

#include "mlir/Pass/Pass.h"

namespace mlir::kx {

enum class Device : KxDevice {
  Cuda = KX_DEVICE_CUDA,
  Cpu = KX_DEVICE_CPU,
  Emulate = KX_DEVICE_EMULATE
};

/// The assembler that `--kx-compile-kernels` runs. Looks on PATH, then in
/// $CUDA_HOME or, if that is unset, /usr/local/cuda.
std::optional<std::string> findPtxas();

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Kx/Conversion/Passes.h.inc"

} // namespace mlir::kx

#endif // KX_CONVERSION_PASSES_H

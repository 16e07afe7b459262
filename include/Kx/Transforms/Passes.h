//===- Passes.h - Passes that stay within the kx dialect --------*- C++ -*-===//

#ifndef KX_TRANSFORMS_PASSES_H
#define KX_TRANSFORMS_PASSES_H

#include "Kx/Dialect/Kx.h"

#include "mlir/Pass/Pass.h"

namespace mlir::kx {

/// The spellings of the `gemm` option.
inline llvm::cl::ValuesClass getBackendOptionValues() {
  return llvm::cl::values(
      clEnumValN(Backend::Auto, "auto", "Whatever is fastest"),
      clEnumValN(Backend::CublasLt, "cublaslt", "cuBLASLt"),
      clEnumValN(Backend::Generated, "generated", "Generated kernels only"));
}

/// The spellings of the `precision` option.
inline llvm::cl::ValuesClass getPrecisionOptionValues() {
  return llvm::cl::values(
      clEnumValN(Precision::Full, "full", "LAPACK's accuracy"),
      clEnumValN(Precision::Fast, "fast", "Fewer digits in f32, if faster"));
}

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Kx/Transforms/Passes.h.inc"

} // namespace mlir::kx

#endif // KX_TRANSFORMS_PASSES_H

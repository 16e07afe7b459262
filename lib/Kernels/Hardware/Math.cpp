//===- Math.cpp - Estimates from the special function unit ----------------===//

#include "Kx/Kernels/Hardware/Math.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::kx {

/// About 22 bits for f32, and 20 for f64.
static Real approximate(StringRef function, Real x) {
  Builder &b = x.getBuilder();
  StringAttr name = b.getStringAttr("llvm.nvvm." + function + ".approx.ftz." +
                                    (x.getType().isF32() ? "f" : "d"));
  auto call = LLVM::CallIntrinsicOp::create(b, x.getType(), name, x.getValue());
  return {b, call.getResult(0)};
}

Real estimatePowerOfTwo(Real x) {
  Builder &b = x.getBuilder();
  auto call = LLVM::CallIntrinsicOp::create(
      b, x.getType(), b.getStringAttr("llvm.nvvm.ex2.approx.ftz"),
      x.getValue());
  return {b, call.getResult(0)};
}

Real refineReciprocal(Real estimate, Real x) {
  return fma(fma(-x, estimate, x.constant(1)), estimate, estimate);
}

// For f64, a step of third order triples the correct bits.

Real estimateReciprocal(Real x) {
  Real estimate = approximate("rcp", x);
  if (x.getType().isF32())
    return estimate;
  Real error = fma(-x, estimate, x.constant(1));
  return fma(fma(error, error, error), estimate, estimate);
}

Real estimateInverseRoot(Real x) {
  Real estimate = approximate("rsqrt", x);
  if (x.getType().isF32())
    return estimate;
  Real error = fma(-(x * estimate), estimate, x.constant(1));
  Real series = fma(error, x.constant(0.375), x.constant(0.5));
  return fma(series, estimate * error, estimate);
}

} // namespace mlir::kx

//===- Math.cpp - Estimates from the special function unit ----------------===//

#include "Kx/Kernels/Hardware/Math.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::kx {

/// About 22 bits for f32, and 20 for f64.
static Number approximate(StringRef function, Number x) {
  Builder &b = x.getBuilder();
  StringAttr name = b.getStringAttr("llvm.nvvm." + function + ".approx.ftz." +
                                    (x.getType().isF32() ? "f" : "d"));
  auto call = LLVM::CallIntrinsicOp::create(b, x.getType(), name, x.getValue());
  return {b, call.getResult(0)};
}

Number estimatePowerOfTwo(Number x) {
  Builder &b = x.getBuilder();
  auto call = LLVM::CallIntrinsicOp::create(
      b, x.getType(), b.getStringAttr("llvm.nvvm.ex2.approx.ftz"),
      x.getValue());
  return {b, call.getResult(0)};
}

Number refineReciprocal(Number estimate, Number x) {
  return fma(fma(-x, estimate, x.constant(1)), estimate, estimate);
}

// For f64, a step of third order triples the correct bits.

Number estimateReciprocal(Number x) {
  Number estimate = approximate("rcp", x);
  if (x.getType().isF32())
    return estimate;
  Number error = fma(-x, estimate, x.constant(1));
  return fma(fma(error, error, error), estimate, estimate);
}

Number estimateInverseRoot(Number x) {
  Number estimate = approximate("rsqrt", x);
  if (x.getType().isF32())
    return estimate;
  Number error = fma(-(x * estimate), estimate, x.constant(1));
  Number series = fma(error, x.constant(0.375), x.constant(0.5));
  return fma(series, estimate * error, estimate);
}

} // namespace mlir::kx

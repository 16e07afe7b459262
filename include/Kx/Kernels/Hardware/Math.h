//===- Math.h - Estimates from the special function unit --------*- C++ -*-===//
//
// IEEE division and square root branch to slow paths. Where the range is known,
// an estimate and Newton's iteration are as accurate, and much shorter.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_HARDWARE_MATH_H
#define KX_KERNELS_HARDWARE_MATH_H

#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

// For f32 and f64 operands and results in the normal range. The error is an ulp
// or two.
Number estimateReciprocal(Number x);
Number estimateInverseRoot(Number x);

/// 2^x in f32, to two ulps. A result below the normal range is 0.
Number estimatePowerOfTwo(Number x);

/// One Newton step toward 1 / x.
Number refineReciprocal(Number estimate, Number x);

} // namespace mlir::kx

#endif // KX_KERNELS_HARDWARE_MATH_H

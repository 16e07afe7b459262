//===- ExpandMath.h - Math ops in terms of C's functions --------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_MATH_EXPANDMATH_H
#define KX_LIB_CONVERSION_MATH_EXPANDMATH_H

#include "mlir/IR/Builders.h"

namespace mlir::kx {

/// Evaluates the function that C calls `name` for doubles. The operands and the
/// result are all f32, or all f64.
using MathCallFn = function_ref<Value(ImplicitLocOpBuilder &b, StringRef name,
                                      ValueRange operands)>;

/// Replaces each scalar op of `math` and `complex`, and `arith.remf` in `root`,
/// unless a processor has instructions for it, by arith, scf and what `call`
/// writes.
void expandMath(Operation *root, MathCallFn call);

Value createFloat(ImplicitLocOpBuilder &b, Type type, double number);

/// Widens or rounds a float.
Value convertFloat(ImplicitLocOpBuilder &b, Value x, Type type);

} // namespace mlir::kx

#endif // KX_LIB_CONVERSION_MATH_EXPANDMATH_H

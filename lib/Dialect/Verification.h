//===- Verification.h - Checks that the op verifiers share ------*- C++ -*-===//

#ifndef KX_LIB_DIALECT_VERIFICATION_H
#define KX_LIB_DIALECT_VERIFICATION_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace mlir::kx {

inline ArrayRef<int64_t> getShape(Value value) {
  return cast<ShapedType>(value.getType()).getShape();
}

inline Type getElementType(Value value) {
  return cast<ShapedType>(value.getType()).getElementType();
}

/// Fails if the operand `name` has another rank than `expected`, or differs
/// from it in a size that is static on both sides.
LogicalResult verifyShape(Operation *op, StringRef name, Value operand,
                          ArrayRef<int64_t> expected);

LogicalResult verifyElementType(Operation *op, StringRef name, Value operand,
                                Type expected);

/// Checks H and tau against the matrices A that they are the factors of.
LogicalResult verifyFactorization(Operation *op, Value a, Value h, Value tau);

} // namespace mlir::kx

#endif // KX_LIB_DIALECT_VERIFICATION_H

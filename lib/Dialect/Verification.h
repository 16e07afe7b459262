//===- Verification.h - What the ops' verifiers share -----------*- C++ -*-===//

#ifndef KX_LIB_DIALECT_VERIFICATION_H
#define KX_LIB_DIALECT_VERIFICATION_H

#include "Kx/Dialect/Kx.h"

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

/// As `verifyElementType`, but 16 bits pass for f32.
LogicalResult verifyComputeType(Operation *op, StringRef name, Value operand,
                                Value like);

LogicalResult verifyTensorsOrMemRefs(DestinationStyleOpInterface op);
LogicalResult verifyMatrices(Operation *op, StringRef name, Value operand);
/// `schedules` may be null.
LogicalResult verifyNotEmpty(Operation *op, ArrayAttr schedules);

/// min(m, n), or dynamic.
int64_t countReflectors(Value matrices);
/// The batch dimensions of `matrices`, followed by `sizes`.
SmallVector<int64_t> getBatchOf(Value matrices, ArrayRef<int64_t> sizes);

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

/// On memrefs, inputs are only read and outputs only written.
void getDestinationStyleEffects(DestinationStyleOpInterface op,
                                Effects &effects);

/// Checks H and tau, either of which may be null, against the matrices A that
/// they are the factors of.
LogicalResult verifyFactorization(Operation *op, Value a, Value h, Value tau);

} // namespace mlir::kx

#endif // KX_LIB_DIALECT_VERIFICATION_H

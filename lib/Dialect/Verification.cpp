//===- Verification.cpp - Checks that the op verifiers share --------------===//

#include "Verification.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

static std::string formatShape(ArrayRef<int64_t> shape) {
  auto formatSize = [](int64_t size) {
    return ShapedType::isDynamic(size) ? "?" : std::to_string(size);
  };
  return "[" + llvm::join(llvm::map_range(shape, formatSize), ", ") + "]";
}

LogicalResult kx::verifyShape(Operation *op, StringRef name, Value operand,
                              ArrayRef<int64_t> expected) {
  if (failed(verifyCompatibleShape(getShape(operand), expected)))
    return op->emitOpError()
           << name << " must have shape " << formatShape(expected)
           << ", but has " << formatShape(getShape(operand));
  return success();
}

LogicalResult kx::verifyElementType(Operation *op, StringRef name,
                                    Value operand, Type expected) {
  if (getElementType(operand) != expected)
    return op->emitOpError() << name << " must have element type " << expected
                             << ", but has " << getElementType(operand);
  return success();
}

LogicalResult kx::verifyFactorization(Operation *op, Value a, Value h,
                                      Value tau) {
  if (failed(verifyElementType(op, "H", h, getElementType(a))) ||
      failed(verifyElementType(op, "tau", tau, getElementType(a))) ||
      failed(verifyShape(op, "H", h, getShape(a))))
    return failure();

  SmallVector<int64_t> shape(getShape(a));
  int64_t n = shape.pop_back_val(), m = shape.pop_back_val();
  bool isKnown = ShapedType::isStatic(m) && ShapedType::isStatic(n);
  shape.push_back(isKnown ? std::min(m, n) : ShapedType::kDynamic);
  return verifyShape(op, "tau", tau, shape);
}

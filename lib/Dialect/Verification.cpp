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

int64_t kx::countReflectors(Value matrices) {
  ArrayRef<int64_t> sizes = getShape(matrices).take_back(2);
  return ShapedType::isDynamicShape(sizes) ? ShapedType::kDynamic
                                           : std::min(sizes[0], sizes[1]);
}

SmallVector<int64_t> kx::getBatchOf(Value matrices, ArrayRef<int64_t> sizes) {
  SmallVector<int64_t> shape(getShape(matrices).drop_back(2));
  llvm::append_range(shape, sizes);
  return shape;
}

LogicalResult kx::verifyFactorization(Operation *op, Value a, Value h,
                                      Value tau) {
  Type element = getComputeType(a);
  if ((h && failed(verifyElementType(op, "H", h, element))) ||
      (tau && failed(verifyElementType(op, "tau", tau, element))) ||
      (h && failed(verifyShape(op, "H", h, getShape(a)))))
    return failure();
  return tau ? verifyShape(op, "tau", tau, getBatchOf(a, countReflectors(a)))
             : success();
}

void kx::getDestinationStyleEffects(DestinationStyleOpInterface op,
                                    Effects &effects) {
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    if (op.isDpsInit(&operand))
      effects.emplace_back(MemoryEffects::Write::get(), &operand, /*stage=*/1,
                           /*effectOnFullRegion=*/true);
    else
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
  }
}

LogicalResult kx::verifyTensorsOrMemRefs(DestinationStyleOpInterface op) {
  if (!op.hasPureTensorSemantics() && !op.hasPureBufferSemantics())
    return op->emitOpError() << "takes all tensors or all memrefs, but has "
                             << op->getOperandTypes();
  for (Type type : op->getOperandTypes())
    if (auto memref = dyn_cast<MemRefType>(type); memref && !memref.isStrided())
      return op->emitOpError() << "needs strided memrefs, but has " << type;
  return success();
}

LogicalResult kx::verifyMatrices(Operation *op, StringRef name, Value operand) {
  if (size_t rank = getShape(operand).size(); rank < 2)
    return op->emitOpError()
           << name << " must have rank 2 or more, but has rank " << rank;
  return success();
}

LogicalResult kx::verifyComputeType(Operation *op, StringRef name,
                                    Value operand, Value like) {
  if (getComputeType(operand) == getComputeType(like))
    return success();
  return verifyElementType(op, name, operand, getComputeType(like));
}

LogicalResult kx::verifyNotEmpty(Operation *op, ArrayAttr schedules) {
  if (schedules && schedules.empty())
    return op->emitOpError() << "has an empty list of schedules";
  return success();
}

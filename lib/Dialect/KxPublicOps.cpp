//===- KxPublicOps.cpp - Verifiers and effects of kx.matmul and kx.qr -----===//

#include "Kx/Dialect/Kx.h"
#include "Verification.h"

using namespace mlir;
using namespace mlir::kx;

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

/// On memrefs, inputs are only read and outputs only written.
static void getDestinationStyleEffects(DestinationStyleOpInterface op,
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

static LogicalResult verifyTensorsOrMemRefs(DestinationStyleOpInterface op) {
  if (!op.hasPureTensorSemantics() && !op.hasPureBufferSemantics())
    return op->emitOpError() << "takes all tensors or all memrefs, but has "
                             << op->getOperandTypes();
  for (Type type : op->getOperandTypes())
    if (auto memref = dyn_cast<MemRefType>(type); memref && !memref.isStrided())
      return op->emitOpError() << "needs strided memrefs, but has " << type;
  return success();
}

static LogicalResult verifyMatrices(Operation *op, StringRef name,
                                    Value operand) {
  if (size_t rank = getShape(operand).size(); rank < 2)
    return op->emitOpError()
           << name << " must have rank 2 or more, but has rank " << rank;
  return success();
}

//===----------------------------------------------------------------------===//
// MatmulOp
//===----------------------------------------------------------------------===//

static LogicalResult verifyMatmulTypes(MatmulOp op) {
  Type input = getElementType(op.getA()), output = getElementType(op.getD());
  if (failed(verifyElementType(op, "B", op.getB(), input)) ||
      (op.getC() && failed(verifyElementType(op, "C", op.getC(), output))))
    return failure();
  bool widens = input.getIntOrFloatBitWidth() == 16 && output.isF32();
  if (output != input && !widens)
    return op.emitOpError() << "cannot give " << output << " from " << input
                            << ": D has the inputs' type, or f32 for 16 bits";

  Type sum = input.isF64() ? input : Float32Type::get(op.getContext());
  for (auto [name, scalar] : {std::pair("alpha", Value(op.getAlpha())),
                              std::pair("beta", Value(op.getBeta()))})
    if (scalar && scalar.getType() != sum)
      return op.emitOpError() << name << " must be " << sum << " for inputs of "
                              << input << ", but is " << scalar.getType();
  return success();
}

/// Checks that op(`input`) is `rows` x `columns`, for each or for all of D's
/// batch.
static LogicalResult verifyMatmulInput(MatmulOp op, StringRef name, Value input,
                                       int64_t rows, int64_t columns,
                                       bool isTransposed) {
  SmallVector<int64_t> shape;
  if (getShape(input).size() != 2)
    llvm::append_range(shape, getShape(op.getD()).drop_back(2));
  if (isTransposed)
    std::swap(rows, columns);
  shape.append({rows, columns});
  return verifyShape(op, name, input, shape);
}

LogicalResult MatmulOp::verify() {
  if (size_t count = getInputs().size(); count != 2 && count != 3)
    return emitOpError() << "takes 2 or 3 inputs, but has " << count;
  if (getBeta() && !getC())
    return emitOpError() << "has a beta, but no C for it to scale";
  if (failed(verifyTensorsOrMemRefs(*this)) ||
      failed(verifyMatmulTypes(*this)) ||
      failed(verifyMatrices(*this, "A", getA())) ||
      failed(verifyMatrices(*this, "D", getD())))
    return failure();

  ArrayRef<int64_t> d = getShape(getD()).take_back(2);
  int64_t m = d[0], n = d[1];
  int64_t k = getShape(getA()).take_back(2)[getTransposeA() ? 0 : 1];
  if (failed(verifyMatmulInput(*this, "A", getA(), m, k, getTransposeA())) ||
      failed(verifyMatmulInput(*this, "B", getB(), k, n, getTransposeB())))
    return failure();
  if (!getC())
    return success();
  return verifyMatmulInput(*this, "C", getC(), m, n, /*isTransposed=*/false);
}

void MatmulOp::getEffects(Effects &effects) {
  getDestinationStyleEffects(*this, effects);
}

//===----------------------------------------------------------------------===//
// QrOp
//===----------------------------------------------------------------------===//

LogicalResult QrOp::verify() {
  if (failed(verifyTensorsOrMemRefs(*this)) ||
      failed(verifyMatrices(*this, "A", getA())))
    return failure();
  if (ArrayAttr schedules = getSchedulesAttr(); schedules && schedules.empty())
    return emitOpError() << "has an empty list of schedules";
  return verifyFactorization(*this, getA(), getH(), getTau());
}

void QrOp::getEffects(Effects &effects) {
  getDestinationStyleEffects(*this, effects);
}

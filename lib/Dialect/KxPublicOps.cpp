//===- KxPublicOps.cpp - Verifiers and effects of kx.matmul and kx.qr -----===//

#include "Kx/Dialect/Epilogue.h"
#include "Kx/Dialect/Kx.h"
#include "Verification.h"

using namespace mlir;
using namespace mlir::kx;

//===----------------------------------------------------------------------===//
// MatmulOp
//===----------------------------------------------------------------------===//

void MatmulOp::build(OpBuilder &builder, OperationState &state,
                     ValueRange inputs, Value d) {
  SmallVector<Type> results;
  if (isa<TensorType>(d.getType()))
    results.push_back(d.getType());
  build(builder, state, results, inputs, d, /*alpha=*/Value(), /*beta=*/Value(),
        /*extras=*/ValueRange(), /*parts=*/ValueRange(), UnitAttr(), UnitAttr(),
        PrecisionAttr(), BackendAttr(), UnitAttr(), AlgorithmAttr(),
        ArrayAttr());
}

FloatType MatmulOp::getSumType() {
  Builder builder(getContext());
  return getElementType(getA()).isF64() ? builder.getF64Type()
                                        : builder.getF32Type();
}

bool MatmulOp::isNormalized() {
  return llvm::all_of(getOperandTypes(), [](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    return memref ? memref.getRank() == 3 && memref.isLastDimUnitStride()
                  : !isa<ShapedType>(type);
  });
}

static LogicalResult verifyMatmulTypes(MatmulOp op) {
  Type input = getElementType(op.getA()), output = getElementType(op.getD());
  bool areBytes = input.isFloat(8) && getElementType(op.getB()).isFloat(8);
  if ((!areBytes && failed(verifyElementType(op, "B", op.getB(), input))) ||
      (op.getC() && failed(verifyElementType(op, "C", op.getC(), output))))
    return failure();
  FloatType sum = op.getSumType();
  if (output.isFloat(8) || output.getIntOrFloatBitWidth() > sum.getWidth())
    return op.emitOpError()
           << "cannot give " << output << " from " << input
           << ": D has from 16 to " << sum.getWidth() << " bits";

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

static LogicalResult verifyExtra(MatmulOp op, size_t index) {
  Value extra = op.getExtras()[index];
  ArrayRef<int64_t> shape = getShape(extra), full = getShape(op.getD());
  bool fits = shape.size() <= full.size();
  for (auto [back, size, wanted] : llvm::zip(
           llvm::seq(shape.size()), llvm::reverse(shape), llvm::reverse(full)))
    fits &= size == wanted || ShapedType::isDynamic(size) ||
            ShapedType::isDynamic(wanted) || (size == 1 && back < 2) ||
            (back >= 2 && !hasBatch(extra));
  if (!fits || (hasBatch(extra) && shape.size() != full.size()))
    return op.emitOpError()
           << "cannot broadcast extra " << index << ", " << extra.getType()
           << ", to " << op.getD().getType();
  if (getElementType(extra).isFloat(8) ||
      getElementType(extra).getIntOrFloatBitWidth() >
          op.getSumType().getWidth())
    return op.emitOpError()
           << "extra " << index << " must have from 16 to "
           << op.getSumType().getWidth() << " bits, but is " << extra.getType();
  return success();
}

static LogicalResult verifySchedules(MatmulOp op) {
  if (size_t count = op.getParts().size(); count != 0 && count != 2)
    return op.emitOpError() << "takes 0 or 2 parts, but has " << count;
  ArrayAttr schedules = op.getSchedulesAttr();
  if (failed(verifyNotEmpty(op, schedules)))
    return failure();
  if (schedules &&
      llvm::any_of(schedules.getValue().drop_back(), llvm::IsaPred<GemmAttr>))
    return op.emitOpError() << "has a schedule after a #kx.gemm, which always "
                            << "applies";
  return success();
}

LogicalResult MatmulOp::verify() {
  if (size_t count = getInputs().size(); count != 2 && count != 3)
    return emitOpError() << "takes 2 or 3 inputs, but has " << count;
  if (getBeta() && !getC())
    return emitOpError() << "has a beta, but no C for it to scale";
  if (failed(verifyTensorsOrMemRefs(*this)) ||
      failed(verifyMatmulTypes(*this)) ||
      failed(verifyMatrices(*this, "A", getA())) ||
      failed(verifyMatrices(*this, "D", getD())) ||
      failed(verifySchedules(*this)))
    return failure();
  for (size_t index = 0; index < getExtras().size(); ++index)
    if (failed(verifyExtra(*this, index)))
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

LogicalResult MatmulOp::verifyRegions() {
  if (getEpilogue().empty())
    return getExtras().empty()
               ? success()
               : emitOpError() << "has extras, but no epilogue to take them";
  Block &body = getEpilogue().front();
  Type sum = getSumType();
  if (!llvm::equal(body.getArgumentTypes(),
                   SmallVector<Type>(getExtras().size() + 1, sum)))
    return emitOpError() << "needs an epilogue with " << getExtras().size() + 1
                         << " arguments of type " << sum << ", but has "
                         << body.getArgumentTypes();
  for (Operation &op : body) {
    if (isEpilogueOp(&op) && llvm::all_of(op.getResultTypes(), [&](Type type) {
          return type == sum || type.isInteger(1);
        }))
      continue;
    InFlightDiagnostic error =
        emitOpError()
        << "has an epilogue with '" << op.getName()
        << "', but takes only kx.activate and plain arithmetic on " << sum;
    error.attachNote(op.getLoc()) << "see the op here";
    return error;
  }
  return success();
}

void MatmulOp::getEffects(Effects &effects) {
  getDestinationStyleEffects(*this, effects);
  for (OpOperand &room : getPartsMutable())
    effects.emplace_back(MemoryEffects::Write::get(), &room);
}

//===----------------------------------------------------------------------===//
// QrOp
//===----------------------------------------------------------------------===//

LogicalResult QrOp::verify() {
  if (failed(verifyTensorsOrMemRefs(*this)) ||
      failed(verifyMatrices(*this, "A", getA())) ||
      failed(verifyNotEmpty(*this, getSchedulesAttr())))
    return failure();
  return verifyFactorization(*this, getA(), getH(), getTau());
}

void QrOp::getEffects(Effects &effects) {
  getDestinationStyleEffects(*this, effects);
}

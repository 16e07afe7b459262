//===- KxPublicOps.cpp - What the public ops' signatures leave open -----===//

#include "Kx/Dialect/Epilogue.h"
#include "Kx/Dialect/Kx.h"
#include "Verification.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"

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
        ArrayAttr(), UnitAttr(), UnitAttr());
}

SmallVector<ArrayOperand> MatmulOp::getArrays() {
  SmallVector<ArraySpec> specs = parseSignature(getSignature(), *this);
  SmallVector<ArrayOperand> arrays;
  for (auto [spec, use] :
       llvm::zip(ArrayRef(specs).drop_back(), getInputsMutable()))
    arrays.push_back({spec, &use});
  arrays.push_back({specs.back(), &getDMutable()});
  // An extra is a C whose repeated dimensions may have any size.
  for (OpOperand &use : getExtrasMutable()) {
    ArrayOperand &extra = arrays.emplace_back(ArrayOperand{specs[2], &use});
    extra.name = "an extra";
    if (!hasRows(use.get()))
      extra.sizes.front() = ArraySpec::kAnySize;
    if (!hasColumns(use.get()))
      extra.sizes.back() = ArraySpec::kAnySize;
    while (extra.getBatchRank() < 0)
      extra.sizes.erase(extra.sizes.begin());
    if (!hasBatch(use.get()))
      extra.sizes.insert(extra.sizes.begin(), extra.getBatchRank(),
                         ArraySpec::kAnySize);
  }
  return arrays;
}

static LogicalResult verifyMatmulTypes(MatmulOp op) {
  Type input = getElementType(op.getA()), output = getElementType(op.getD());
  bool areBytes = input.isFloat(8) && getElementType(op.getB()).isFloat(8);
  if ((!areBytes && failed(verifyElementType(op, "B", op.getB(), input))) ||
      (op.getC() && failed(verifyElementType(op, "C", op.getC(), output))))
    return failure();
  Type sum = op.getSumType();
  if (isComplex(sum) || isComplex(output)) {
    if (failed(verifyElementType(op, "D", op.getD(), input)))
      return failure();
  } else if (output.isFloat(8) ||
             getElementBytes(output) > getElementBytes(sum)) {
    return op.emitOpError()
           << "cannot give " << output << " from " << input
           << ": D has from 16 to " << sum.getIntOrFloatBitWidth() << " bits";
  }

  for (auto [name, scalar] : {std::pair("alpha", Value(op.getAlpha())),
                              std::pair("beta", Value(op.getBeta()))})
    if (scalar && scalar.getType() != sum)
      return op.emitOpError() << name << " must be " << sum << " for inputs of "
                              << input << ", but is " << scalar.getType();
  return success();
}

static LogicalResult verifyExtra(MatmulOp op, size_t index) {
  Value extra = op.getExtras()[index];
  if (getShape(extra).size() > getShape(op.getD()).size())
    return op.emitOpError()
           << "cannot broadcast extra " << index << ", " << extra.getType()
           << ", to " << op.getD().getType();
  if (isComplex(op.getSumType()) || isComplex(extra.getType()))
    return verifyElementType(op, "an extra", extra, op.getSumType());
  unsigned bits = getElementType(extra).getIntOrFloatBitWidth();
  unsigned most = op.getSumType().getIntOrFloatBitWidth();
  if (bits < 16 || bits > most)
    return op.emitOpError() << "extra " << index << " must have from 16 to "
                            << most << " bits, but is " << extra.getType();
  return success();
}

static LogicalResult verifySchedules(MatmulOp op) {
  if (size_t count = op.getParts().size(); count != 0 && count != 2)
    return op.emitOpError() << "takes 0 or 2 parts, but has " << count;
  ArrayAttr schedules = op.getSchedulesAttr();
  if (failed(kx::detail::verifyNotEmpty(op, schedules)))
    return failure();
  if (schedules && !llvm::all_of(schedules.getValue().drop_back(),
                                 llvm::IsaPred<WarpgroupGemmAttr>))
    return op.emitOpError() << "has a schedule after one that always applies";
  return success();
}

LogicalResult MatmulOp::verify() {
  if (size_t count = getInputs().size(); count != 2 && count != 3)
    return emitOpError() << "takes 2 or 3 inputs, but has " << count;
  if (getBeta() && !getC())
    return emitOpError() << "has a beta, but no C for it to scale";
  if (failed(verifyMatmulTypes(*this)) || failed(verifySchedules(*this)))
    return failure();
  for (size_t index = 0; index < getExtras().size(); ++index)
    if (failed(verifyExtra(*this, index)))
      return failure();
  return success();
}

static bool isEpilogueOp(Operation *op) {
  auto isScalar = [](Type type) {
    return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(
               getPartType(type)) ||
           (type.isSignlessInteger() && type.getIntOrFloatBitWidth() <= 64);
  };
  return (isa<ActivateOp, YieldOp>(op) ||
          isa_and_present<arith::ArithDialect, complex::ComplexDialect,
                          math::MathDialect>(op->getDialect())) &&
         llvm::all_of(op->getResultTypes(), isScalar);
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
    if (isEpilogueOp(&op))
      continue;
    InFlightDiagnostic error =
        emitOpError() << "has an epilogue with '" << op.getName()
                      << "', but takes only kx.activate, and arith, complex "
                         "and math on scalars of up to 64 bits";
    error.attachNote(op.getLoc()) << "see the op here";
    return error;
  }
  if (Type type = body.getTerminator()->getOperand(0).getType(); type != sum)
    return emitOpError() << "needs an epilogue that yields " << sum
                         << ", but has " << type;
  return success();
}

void MatmulOp::getEffects(Effects &effects) {
  kx::detail::getEffects(*this, effects);
  for (OpOperand &room : getPartsMutable())
    effects.emplace_back(MemoryEffects::Write::get(), &room);
}

//===----------------------------------------------------------------------===//
// FusedQrOp
//===----------------------------------------------------------------------===//

LogicalResult FusedQrOp::verify() {
  if (!getC() != !getD())
    return emitOpError() << "takes both c and d, or neither";
  return success();
}

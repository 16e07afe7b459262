//===- KxSolverOps.cpp - Verifiers and effects of Q, R and the solvers ----===//

#include "Kx/Dialect/Kx.h"
#include "Verification.h"

using namespace mlir;
using namespace mlir::kx;

static constexpr int64_t kDynamic = ShapedType::kDynamic;

static int64_t getRows(Value matrices) {
  return getShape(matrices).take_back(2).front();
}

static int64_t getColumns(Value matrices) { return getShape(matrices).back(); }

/// The operand that the others are measured against.
static LogicalResult verifyFirst(DestinationStyleOpInterface op,
                                 StringRef name) {
  return success(succeeded(verifyTensorsOrMemRefs(op)) &&
                 succeeded(verifyMatrices(op, name, op->getOperand(0))));
}

/// Checks that `operand` has matrices of `sizes`, in the batch and the compute
/// type of the op's first operand.
static LogicalResult verifyOther(Operation *op, StringRef name, Value operand,
                                 ArrayRef<int64_t> sizes) {
  Value first = op->getOperand(0);
  return success(
      succeeded(verifyComputeType(op, name, operand, first)) &&
      succeeded(verifyShape(op, name, operand, getBatchOf(first, sizes))));
}

template <typename OpTy>
static LogicalResult verifyReflectors(OpTy op) {
  return success(
      succeeded(verifyFirst(op, "H")) &&
      succeeded(verifyNotEmpty(op, op.getSchedulesAttr())) &&
      succeeded(verifyFactorization(op, op.getH(), {}, op.getTau())));
}

/// `input` is multiplied by a square matrix of `order`, and gives `output`.
static LogicalResult verifyProduct(Operation *op, int64_t order, bool isRight,
                                   StringRef inputName, Value input,
                                   StringRef outputName, Value output) {
  int64_t sizes[] = {isRight ? kDynamic : order, isRight ? order : kDynamic};
  return success(
      succeeded(verifyOther(op, inputName, input, sizes)) &&
      succeeded(verifyOther(op, outputName, output, sizes)) &&
      succeeded(verifyShape(op, outputName, output, getShape(input))));
}

LogicalResult ExtractROp::verify() {
  if (failed(verifyFirst(*this, "H")))
    return failure();
  int64_t rows = getComplete() ? getRows(getH()) : countReflectors(getH());
  return verifyOther(*this, "R", getR(), {rows, getColumns(getH())});
}

LogicalResult FormQOp::verify() {
  if (failed(verifyReflectors(*this)))
    return failure();
  int64_t m = getRows(getH());
  return verifyOther(*this, "Q", getQ(),
                     {m, getComplete() ? m : countReflectors(getH())});
}

LogicalResult ApplyQOp::verify() {
  if (failed(verifyReflectors(*this)))
    return failure();
  return verifyProduct(*this, getRows(getH()), getRight(), "C", getC(), "D",
                       getD());
}

LogicalResult SolveTriangularOp::verify() {
  if (failed(verifyFirst(*this, "A")))
    return failure();
  int64_t order = getRows(getA());
  if (ShapedType::isDynamic(order))
    order = getColumns(getA());
  if (failed(verifyOther(*this, "A", getA(), {order, order})))
    return failure();
  return verifyProduct(*this, order, getRight(), "B", getB(), "X", getX());
}

LogicalResult LstsqOp::verify() {
  if (failed(verifyFirst(*this, "A")) ||
      failed(verifyOther(*this, "B", getB(), {getRows(getA()), kDynamic})) ||
      failed(verifyOther(*this, "X", getX(),
                         {getColumns(getA()), getColumns(getB())})))
    return failure();
  return verifyShape(*this, "info", getInfo(), getBatchOf(getA(), {}));
}

LogicalResult FusedQrOp::verify() {
  if (failed(verifyFirst(*this, "A")) ||
      failed(verifyNotEmpty(*this, getSchedulesAttr())) ||
      failed(verifyFactorization(*this, getA(), getH(), getTau())))
    return failure();
  if (!getC() != !getD())
    return emitOpError() << "takes both c and d, or neither";
  int64_t m = getRows(getA()), k = countReflectors(getA());
  if ((getQ() && failed(verifyOther(*this, "Q", getQ(), {m, k}))) ||
      (getR() &&
       failed(verifyOther(*this, "R", getR(), {k, getColumns(getA())}))))
    return failure();
  return getC() ? verifyProduct(*this, m, /*isRight=*/false, "C", getC(), "D",
                                getD())
                : success();
}

void ExtractROp::getEffects(Effects &effects) {
  getDestinationStyleEffects(*this, effects);
}

void FormQOp::getEffects(Effects &effects) {
  getDestinationStyleEffects(*this, effects);
}

void ApplyQOp::getEffects(Effects &effects) {
  getDestinationStyleEffects(*this, effects);
}

void SolveTriangularOp::getEffects(Effects &effects) {
  getDestinationStyleEffects(*this, effects);
}

void LstsqOp::getEffects(Effects &effects) {
  getDestinationStyleEffects(*this, effects);
}

void FusedQrOp::getEffects(Effects &effects) {
  getDestinationStyleEffects(*this, effects);
}

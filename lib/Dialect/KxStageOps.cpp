//===- KxStageOps.cpp - Verifiers of the stages and their regions ---------===//

#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/Kx.h"
#include "Verification.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::kx;

static constexpr int64_t kDynamic = ShapedType::kDynamic;

static LogicalResult verifyOperand(Operation *op, StringRef name, Value operand,
                                   ArrayRef<int64_t> shape, Type element) {
  return success(succeeded(verifyElementType(op, name, operand, element)) &&
                 succeeded(verifyShape(op, name, operand, shape)));
}

static LogicalResult verifyCapacity(Operation *op, StringRef what, int64_t size,
                                    int64_t capacity) {
  if (ShapedType::isStatic(size) && size > capacity)
    return op->emitOpError() << "has " << size << " " << what
                             << ", but its schedule holds " << capacity;
  return success();
}

LogicalResult PanelQrOp::verify() {
  int64_t m = getShape(getA())[1], n = getShape(getA())[2];
  if (triesGram(getScheduleAttr()) && isComplex(getA().getType()))
    return emitOpError() << "takes gram only for real numbers";
  if (ResidentAttr tile = getTile())
    return success(
        succeeded(verifyCapacity(*this, "rows", m, tile.getMaxRows())) &&
        succeeded(verifyCapacity(*this, "columns", n, tile.getMaxColumns())));
  auto streamed = dyn_cast_if_present<StreamedAttr>(getScheduleAttr());
  if (!streamed)
    return success();
  if (streamed.getPanels() > 1 && !getElementType(getA()).isF32())
    return emitOpError() << "takes several panels only in 'f32'";
  return verifyCapacity(*this, "columns", n, streamed.getMaxColumns());
}

/// `wide` is the operand `name`, which has f64's precision.
template <typename OpTy>
static LogicalResult verifyGramStage(OpTy op, StringRef name, Value wide) {
  Type element = getElementType(op.getA());
  int columns = op.getSchedule().getColumns();
  if (columns > getMaxWideGram(element))
    return op.emitOpError() << "takes at most " << getMaxWideGram(element)
                            << " columns of " << element;
  if (Value first = op.getFirst()) {
    if (!getPartType(element).isF32())
      return op.emitOpError() << "has no second try for " << element;
    int64_t batch = getShape(wide)[0], n = getShape(wide)[2];
    int64_t rows = ShapedType::isStatic(n) ? 2 * n + 1 : kDynamic;
    if (failed(verifyOperand(op, "first", first, {batch, rows, n},
                             getWideType(element))))
      return failure();
  }
  return success(
      succeeded(verifyElementType(op, name, wide, getWideType(element))) &&
      succeeded(
          verifyCapacity(op, "columns", getShape(op.getA()).back(), columns)));
}

LogicalResult FormGramOp::verify() {
  return verifyGramStage(*this, "G", getG());
}

LogicalResult FactorGramOp::verify() {
  if (getTau() && getPositive())
    return emitOpError() << "is positive only without tau";
  if (getAgain() && !getFirst())
    return emitOpError() << "has again only with first";
  if (getAgain() &&
      failed(verifyShape(*this, "again", getAgain(), getShape(getFailed()))))
    return failure();
  return verifyGramStage(*this, "G", getG());
}

LogicalResult MultiplyUpperOp::verify() {
  return verifyGramStage(*this, "M", getM());
}

/// V and T of `op` must hold `k` reflectors, which may be dynamic, for the rows
/// of `matrices`.
template <typename OpTy>
static LogicalResult verifyFactors(OpTy op, Value matrices, int64_t k) {
  int64_t batch = getShape(matrices)[0], m = getShape(matrices)[1];
  Type element = getElementType(matrices);
  TypedValue<MemRefType> v = op.getV(), t = op.getT();
  if (op.getForm() == WyForm::Stacked &&
      (!element.isF64() || !v.getType().isLastDimUnitStride()))
    return op.emitOpError()
           << "needs 'f64' and a last stride of 1 in a stacked "
           << "V, but has " << v.getType();
  if (op.getForm() != WyForm::Split) {
    k = ShapedType::isStatic(k) ? k : getShape(v).back();
    int64_t width = op.isPlain() ? k : kSplitWidth;
    return success(
        succeeded(verifyOperand(op, "V", v, {batch, m, k}, element)) &&
        succeeded(verifyOperand(op, "T", t, {batch, k, width}, element)));
  }

  if (!element.isF32())
    return op.emitOpError() << "splits only 'f32', but has " << element;
  if (!v.getType().isLastDimUnitStride() || !t.getType().isLastDimUnitStride())
    return op.emitOpError() << "needs a last stride of 1 in a split V and T";
  int64_t length = getShape(v).back();
  if (ShapedType::isStatic(m) && ShapedType::isStatic(length) &&
      length < getSplitLength(m))
    return op.emitOpError()
           << "needs " << getSplitLength(m) << " elements for a split V of "
           << m << " rows, but has " << length;
  int64_t blocks =
      ShapedType::isStatic(k)
          ? llvm::divideCeilSigned(std::max<int64_t>(k, 1), kSplitWidth)
          : getShape(v)[1];
  Type half = Float16Type::get(op.getContext());
  return success(
      succeeded(verifyOperand(op, "V", v, {batch, blocks, length}, half)) &&
      succeeded(verifyOperand(op, "T", t, {batch, blocks, kSplitTile}, half)));
}

LogicalResult BuildWyOp::verify() {
  int64_t m = getShape(getH())[1], k = getShape(getH())[2];
  if (ShapedType::isStatic(m) && ShapedType::isStatic(k) && k > m)
    return emitOpError() << "has " << k << " reflectors, but only " << m
                         << " rows";
  return verifyFactors(*this, getH(), k);
}

/// An op that applies V and T to `c`.
template <typename OpTy>
static LogicalResult verifyUpdate(OpTy op, Value c) {
  FusedUpdateAttr schedule = op.getScheduleAttr();
  ArrayRef<int64_t> shape = getShape(c);
  if (schedule && schedule.getWyForm() != op.getForm())
    return op.emitOpError() << "has a schedule for the "
                            << stringifyWyForm(schedule.getWyForm()) << " form";
  if (!op.isPlain()) {
    if (op.getWork())
      return op.emitOpError() << "takes work only in the plain form";
    if (schedule &&
        failed(verifyCapacity(op, "rows", shape[1], schedule.getMaxRows())))
      return failure();
    return verifyFactors(op, c, kDynamic);
  }
  if (!op.getWork())
    return op.emitOpError() << "needs work in the plain form";
  int64_t k = getShape(op.getV()).back();
  if (failed(verifyFactors(op, c, k)))
    return failure();
  return verifyOperand(
      op, "work", op.getWork(),
      {shape[0], ShapedType::isStatic(k) ? 2 * k : kDynamic, shape[2]},
      getElementType(c));
}

LogicalResult ApplyWyOp::verify() { return verifyUpdate(*this, getC()); }

LogicalResult ExpandWyOp::verify() { return verifyUpdate(*this, getQ()); }

LogicalResult ConvertOp::verify() {
  Type source = getElementType(getSource()),
       target = getElementType(getTarget());
  if (source.isF32() == target.isF32())
    return emitOpError() << "converts between 'f32' and 16 bits, but has "
                         << source << " and " << target;
  if (!getSource().getType().isStrided() || !getTarget().getType().isStrided())
    return emitOpError() << "needs strided memrefs, but has "
                         << getOperandTypes();
  return verifyShape(*this, "the target", getTarget(), getShape(getSource()));
}

/// Stages, their buffers, and the control flow, arithmetic and views between
/// them.
static bool canRunInKernel(Operation *op) {
  if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
    return false;
  if (isa<scf::ForOp, scf::IfOp>(op))
    return op->getNumResults() == 0;
  return isa<memref::AllocOp, memref::DeallocOp>(op) ||
         (op->getNumRegions() == 0 && isMemoryEffectFree(op));
}

LogicalResult KernelOp::verify() {
  auto verifyOp = [&](Operation *op) {
    if (isStage(op))
      return WalkResult::skip();
    if (canRunInKernel(op))
      return WalkResult::advance();
    InFlightDiagnostic error = emitOpError();
    error << "holds stages on memrefs, and loops and branches without results, "
          << "but has '" << op->getName() << "'";
    error.attachNote(op->getLoc()) << "see the op here";
    return WalkResult::interrupt();
  };
  return failure(
      getRegion().walk<WalkOrder::PreOrder>(verifyOp).wasInterrupted());
}

LogicalResult WhereOp::verifyRegions() {
  auto hasBatch = [&](Value operand) {
    auto type = dyn_cast<MemRefType>(operand.getType());
    return !type ||
           (operand != getFlags() && type.getRank() > 0 &&
            succeeded(verifyCompatibleDims(
                {type.getDimSize(0), getFlags().getType().getDimSize(0)})));
  };
  auto verifyOp = [&](Operation *op) -> WalkResult {
    if (isa<PublicOpInterface>(op) && !isStage(op))
      return op->emitOpError("is in a kx.where, but is no stage");
    if (isStage(op) && !llvm::all_of(op->getOperands(), hasBatch))
      return op->emitOpError("is in a kx.where, so its arrays must have the "
                             "batch of the flags, and not be those");
    return success();
  };
  return failure(getRegion().walk(verifyOp).wasInterrupted());
}

LogicalResult OverlapOp::verifyRegions() {
  auto usesScratch = [](Region &region) {
    return region.walk([](ScratchOp) { return WalkResult::interrupt(); })
        .wasInterrupted();
  };
  if (usesScratch(getUrgent()) && usesScratch(getOther()))
    return emitOpError() << "uses kx.scratch in both regions, which would race";
  return success();
}

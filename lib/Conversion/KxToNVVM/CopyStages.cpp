//===- CopyStages.cpp - Copies, fills and the like as stages --------------===//

#include "ElementwiseStage.h"
#include "Lowerings.h"

namespace mlir::kx {

/// The type in which `op` moves the elements of `memref`, so that types of one
/// width share a kernel.
static FailureOr<Type> getCarrierType(Operation *op, Value memref) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  if (type && type.isStrided() && isComplex(type) && findElement(type))
    return type.getElementType();
  if (type && type.isStrided() && type.getElementType().isIntOrFloat()) {
    mlir::Builder b(op->getContext());
    if (type.getElementType().isInteger(1))
      return b.getI8Type();
    Type carriers[] = {b.getI8Type(), b.getF16Type(), b.getF32Type(),
                       b.getF64Type()};
    for (Type carrier : carriers)
      if (carrier.getIntOrFloatBitWidth() == type.getElementTypeBitWidth())
        return carrier;
  }
  return op->emitOpError(
             "needs a strided memref of i1 or of numbers of 8 to 64 bits "
             "to run on the device, but has ")
         << memref.getType();
}

FailureOr<Stage> prepareCopy(Operation *op, Operands &operands) {
  Value from = op->getOperand(0), to = op->getOperand(1);
  FailureOr<Type> carrier = getCarrierType(op, from);
  if (failed(carrier) || failed(getCarrierType(op, to)))
    return failure();
  ElementwiseStage stage(operands);
  StridedArray source = stage.pass(from, *carrier);
  StridedArray target = stage.pass(to, *carrier);
  return stage.finish(
      [=](const ElementTile &tile) { emitCopy(tile, source, target); });
}

/// Fills `target` with the low bits of `pattern`.
static Stage finishFill(ElementwiseStage &stage, const StridedArray &target,
                        Int pattern) {
  unsigned width = target.data.getElementType().getIntOrFloatBitWidth();
  Int bits = pattern.to(pattern.getBuilder().getIntegerType(width));
  return stage.finish(
      [=](const ElementTile &tile) { emitFill(tile, bits, target); });
}

FailureOr<Stage> prepareFill(Operation *op, Operands &operands) {
  Value value = operands.getScalar(op->getOperand(0)),
        memref = op->getOperand(1);
  FailureOr<Type> carrier = getCarrierType(op, memref);
  if (failed(carrier))
    return failure();
  Type element = cast<MemRefType>(memref.getType()).getElementType();
  if (value.getType() != element || element.isSignedInteger() ||
      element.isUnsignedInteger())
    return op->emitOpError("needs a signless value of the element type ")
           << element << " to run on the device, but has " << value.getType();

  Builder &host = operands.getHost();
  if (isComplex(element)) {
    ElementwiseStage stage(operands);
    StridedArray target = stage.pass(memref, element);
    return stage.finish(
        [=, number = operands.pass(Number(host, value))](
            const ElementTile &tile) { emitFill(tile, number, target); });
  }
  Int bits =
      element.isInteger() ? Int(host, value) : Number(host, value).getBits();
  if (element.isInteger(1))
    bits = select(Bool(host, value), host.i32(1), 0);
  ElementwiseStage stage(operands);
  StridedArray target = stage.pass(memref, *carrier);
  return finishFill(stage, target, operands.pass(bits.to(host.getIndexType())));
}

LogicalResult splitIntoParts(KernelOp kernel, Value source, Value parts,
                             int count, KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels, "split");
  ElementwiseStage stage(launch);
  StridedArray whole = stage.pass(source, launch.getHost().getF32Type());
  Layout layout = launch.getLayout(parts);
  Int partStride = launch.pass(layout.strides[0]);
  layout.sizes[0] = layout.sizes[0] / count;
  layout.strides[0] = layout.strides[0] * count;
  StridedArray target = stage.pass(launch.passPointer(parts), layout);
  return launchAlone(stage.finish([&](const ElementTile &tile) {
    emitSplit(tile, whole, target, count, partStride);
  }),
                     launch);
}

LogicalResult clearWords(KernelOp kernel, Value memref, Int count,
                         KernelTable &kernels) {
  if (getConstantIntValue(count.getValue()) == 0)
    return success();
  KernelLaunch launch(kernel, kernels, "clear");
  Builder &host = launch.getHost();
  ElementwiseStage stage(launch);
  StridedArray words = stage.pass(
      launch.passPointer(memref).as(host.getF32Type()),
      {host.index(0), {Int(host, count.getValue())}, {host.index(1)}});
  return launchAlone(finishFill(stage, words, launch.pass(host.index(0))),
                     launch);
}

/// A stage that reads `source`, and writes all of `target`.
static Stage
prepareMap(Operands &operands, Value source, Value target,
           std::function<void(const ElementTile &, const StridedArray &,
                              const StridedArray &)>
               emit) {
  ElementwiseStage stage(operands);
  StridedArray from = stage.pass(source, getElementTypeOrSelf(source));
  StridedArray to = stage.pass(target, getElementTypeOrSelf(target));
  return stage.finish([=, emit = std::move(emit)](const ElementTile &tile) {
    emit(tile, from, to);
  });
}

Stage prepare(ConvertOp op, Operands &operands) {
  return prepareMap(operands, op.getSource(), op.getTarget(), emitCopy);
}

Stage prepare(ConjugateOp op, Operands &operands) {
  return prepareMap(operands, op.getX(), op.getY(), emitConjugate);
}

Stage prepare(UnpackVOp op, Operands &operands) {
  return prepareMap(operands, op.getH(), op.getV(), emitUnpackV);
}

Stage prepare(FlipColumnsOp op, Operands &operands) {
  return prepareMap(operands, op.getH(), op.getQ(), emitFlipColumns);
}

Stage prepare(ExtractROp op, Operands &operands) {
  bool isInPlace = op.getH() == op.getR(), positive = op.getPositive();
  return prepareMap(operands, op.getH(), op.getR(),
                    [=](const ElementTile &tile, const StridedArray &h,
                        const StridedArray &r) {
                      isInPlace ? emitClearLower(tile, r)
                                : emitExtractR(tile, h, r, positive);
                    });
}

} // namespace mlir::kx

//===- CheckInput.cpp - Refuse IR that verifies, but has no meaning -------===//

#include "Kx/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/ShapedOpInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXCHECKINPUTPASS
#include "Kx/Transforms/Passes.h.inc"

using Constants = DenseMap<Value, Attribute>;

/// Notes the result of integer arithmetic on what is known, and changes no IR.
static void evaluate(Operation *op, Constants &constants) {
  if (op->getNumResults() != 1 || !op->getResult(0).getType().isIntOrIndex() ||
      op->getNumRegions() != 0 || !isMemoryEffectFree(op))
    return;
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value value) { return constants.lookup(value); });
  if (llvm::is_contained(operands, Attribute()))
    return;
  Operation *copy = op->clone();
  SmallVector<OpFoldResult> results;
  if (succeeded(copy->fold(operands, results)) && !results.empty()) {
    auto same = dyn_cast<Value>(results[0]);
    constants[op->getResult(0)] =
        same ? constants.lookup(same) : cast<Attribute>(results[0]);
  }
  copy->erase();
}

static LogicalResult checkDimension(ShapedDimOpInterface op,
                                    const Constants &constants) {
  auto type = dyn_cast<ShapedType>(op.getShapedValue().getType());
  auto index = dyn_cast_if_present<IntegerAttr>(
      constants.lookup(dyn_cast<Value>(op.getDimension())));
  if (!index || !type || !type.hasRank() ||
      index.getValue().ult(type.getRank()))
    return success();
  return op->emitOpError() << "asks for dimension " << index.getInt() << " of "
                           << type;
}

static LogicalResult checkSteps(Operation *op, const Constants &constants) {
  auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(op);
  if (!slice || isa<memref::ReinterpretCastOp>(op))
    return success();
  for (OpFoldResult step : slice.getMixedStrides()) {
    if (Attribute known = constants.lookup(dyn_cast<Value>(step)))
      step = known;
    if (isZeroInteger(step))
      return op->emitOpError() << "has a stride of 0";
  }
  return success();
}

static LogicalResult checkSize(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!type || !type.hasRank() ||
      !getPartType(type.getElementType()).isIntOrFloat())
    return success();
  int64_t bytes = getElementBytes(type.getElementType());
  // The strides of an empty array must not overflow either.
  for (int64_t size : type.getShape())
    if (llvm::MulOverflow(bytes, std::max<int64_t>(size, 1), bytes))
      return emitError(value.getLoc()) << "no memory can hold " << type;
  return success();
}

namespace {
struct KxCheckInput : impl::KxCheckInputPassBase<KxCheckInput> {
  void runOnOperation() override {
    Constants constants;
    auto check = [&](Operation *op) {
      evaluate(op, constants);
      auto dim = dyn_cast<ShapedDimOpInterface>(op);
      bool isSound = (!dim || succeeded(checkDimension(dim, constants))) &&
                     succeeded(checkSteps(op, constants));
      for (ValueRange values :
           {ValueRange(op->getOperands()), ValueRange(op->getResults())})
        for (Value value : values)
          isSound = isSound && succeeded(checkSize(value));
      return WalkResult(success(isSound));
    };
    if (getOperation().walk<WalkOrder::PreOrder>(check).wasInterrupted())
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace

} // namespace mlir::kx

//===- KxStageOps.cpp - Verifiers of the stages and their regions ---------===//

#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/Kx.h"
#include "Verification.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::kx;

static constexpr int64_t kDynamic = ShapedType::kDynamic;

static LogicalResult verifyUnitColumnStrides(Operation *op) {
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<MemRefType>(operand.get().getType());
    if (type && type.getRank() > 1 && !type.isLastDimUnitStride())
      return op->emitOpError()
             << "operand #" << operand.getOperandNumber()
             << " needs a unit column stride, but is " << type;
  }
  return success();
}

static LogicalResult verifyOperand(Operation *op, StringRef name, Value operand,
                                   ArrayRef<int64_t> shape, Type element) {
  return success(succeeded(verifyElementType(op, name, operand, element)) &&
                 succeeded(verifyShape(op, name, operand, shape)));
}

static LogicalResult verifySplitSource(Operation *op, Type element) {
  if (!element.isF32())
    return op->emitOpError() << "splits only 'f32', but has " << element;
  return success();
}

/// `v` and `t` must hold `blocks` blocks of reflectors with up to `m` rows.
static LogicalResult verifySplitFactors(Operation *op, Value v, Value t,
                                        int64_t batch, int64_t blocks,
                                        int64_t m) {
  int64_t length = getShape(v).back();
  if (ShapedType::isStatic(m) && ShapedType::isStatic(length) &&
      length < getSplitLength(m))
    return op->emitOpError()
           << "needs " << getSplitLength(m) << " elements for a split V of "
           << m << " rows, but has " << length;
  if (failed(verifyShape(op, "V", v, {batch, blocks, length})))
    return failure();
  return verifyOperand(op, "T", t, {batch, blocks, kSplitTile},
                       getElementType(v));
}

static int64_t twice(int64_t size) {
  return ShapedType::isStatic(size) ? 2 * size : kDynamic;
}

/// The sizes of a stage's batch of matrices.
static std::array<int64_t, 3> getSizes(Value matrices) {
  ArrayRef<int64_t> shape = getShape(matrices);
  return {shape[0], shape[1], shape[2]};
}

static LogicalResult verifyCapacity(Operation *op, StringRef what, int64_t size,
                                    int64_t capacity) {
  if (ShapedType::isStatic(size) && size > capacity)
    return op->emitOpError() << "has " << size << " " << what
                             << ", but its schedule holds " << capacity;
  return success();
}

LogicalResult PanelQrOp::verify() {
  if (failed(verifyUnitColumnStrides(*this)))
    return failure();
  auto [batch, m, n] = getSizes(getA());
  if (triesGram(getScheduleAttr()) && !getElementType(getA()).isF32())
    return emitOpError() << "can use a Gram matrix only for 'f32', but has "
                         << getElementType(getA());
  if (auto tile = dyn_cast_if_present<ResidentAttr>(getScheduleAttr()))
    if (failed(verifyCapacity(*this, "rows", m, tile.getMaxRows())) ||
        failed(verifyCapacity(*this, "columns", n, tile.getMaxColumns())))
      return failure();
  if (auto streamed = dyn_cast_if_present<StreamedAttr>(getScheduleAttr()))
    if (failed(verifyCapacity(*this, "columns", n, streamed.getColumns())))
      return failure();
  return verifyFactorization(*this, getA(), getH(), getTau());
}

LogicalResult BuildWyOp::verify() {
  auto [batch, m, k] = getSizes(getH());
  Type element = getElementType(getH());
  if (failed(verifyUnitColumnStrides(*this)) ||
      failed(verifyOperand(*this, "tau", getTau(), {batch, k}, element)))
    return failure();
  if (ShapedType::isStatic(m) && ShapedType::isStatic(k) && k > m)
    return emitOpError() << "has " << k << " reflectors, but only " << m
                         << " rows";
  if (!isSplit())
    return success(
        succeeded(verifyOperand(*this, "V", getV(), {batch, m, k}, element)) &&
        succeeded(verifyOperand(*this, "T", getT(), {batch, k, k}, element)));

  if (failed(verifySplitSource(*this, element)))
    return failure();
  int64_t blocks =
      ShapedType::isStatic(k)
          ? llvm::divideCeilSigned(std::max<int64_t>(k, 1), kSplitWidth)
          : getShape(getV())[1];
  return verifySplitFactors(*this, getV(), getT(), batch, blocks, m);
}

template <typename OpTy>
static LogicalResult verifyPlainUpdate(OpTy op, Value c) {
  auto [batch, m, n] = getSizes(c);
  int64_t k = getShape(op.getV()).back();
  Type element = getElementType(c);
  if (op.getSchedule())
    return op.emitOpError() << "takes a schedule only in the split form";
  if (!op.getWork())
    return op.emitOpError() << "needs work in the plain form";
  if (failed(verifyOperand(op, "V", op.getV(), {batch, m, k}, element)) ||
      failed(verifyOperand(op, "T", op.getT(), {batch, k, k}, element)))
    return failure();
  return verifyOperand(op, "work", op.getWork(), {batch, twice(k), n}, element);
}

/// An op that applies V and T to `c`.
template <typename OpTy>
static LogicalResult verifyUpdate(OpTy op, Value c) {
  if (failed(verifyUnitColumnStrides(op)))
    return failure();
  if (!op.isSplit())
    return verifyPlainUpdate(op, c);
  auto [batch, m, n] = getSizes(c);
  if (op.getWork())
    return op.emitOpError() << "takes work only in the plain form";
  if (FusedUpdateAttr schedule = op.getScheduleAttr())
    if (failed(verifyCapacity(op, "rows", m, schedule.getMaxRows())))
      return failure();
  if (failed(verifySplitSource(op, getElementType(c))))
    return failure();
  return verifySplitFactors(op, op.getV(), op.getT(), batch,
                            getShape(op.getV())[1], m);
}

LogicalResult ApplyWyOp::verify() {
  if (failed(verifyOperand(*this, "D", getD(), getShape(getC()),
                           getElementType(getC()))))
    return failure();
  return verifyUpdate(*this, getC());
}

LogicalResult ExpandWyOp::verify() { return verifyUpdate(*this, getQ()); }

LogicalResult UnpackVOp::verify() {
  if (failed(verifyUnitColumnStrides(*this)))
    return failure();
  return verifyOperand(*this, "V", getV(), getShape(getH()),
                       getElementType(getH()));
}

LogicalResult BuildTOp::verify() {
  if (failed(verifyUnitColumnStrides(*this)))
    return failure();
  int64_t batch = getShape(getTau())[0], k = getShape(getTau())[1];
  return verifyOperand(*this, "T", getT(), {batch, k, k},
                       getElementType(getTau()));
}

LogicalResult FlipColumnsOp::verify() {
  if (failed(verifyUnitColumnStrides(*this)))
    return failure();
  return verifyOperand(*this, "Q", getQ(), getShape(getH()),
                       getElementType(getH()));
}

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

/// `probes` is G or Z, which has a row for each column of the square `r`.
static LogicalResult verifyProbes(Operation *op, Value r, StringRef name,
                                  Value probes) {
  auto [batch, rows, n] = getSizes(r);
  return success(succeeded(verifyUnitColumnStrides(op)) &&
                 succeeded(verifyShape(op, "R", r, {batch, n, n})) &&
                 succeeded(verifyOperand(op, name, probes, {batch, n, kDynamic},
                                         getElementType(r))));
}

LogicalResult ProbeRankOp::verify() {
  if (failed(verifyProbes(*this, getR(), "G", getG())))
    return failure();
  return verifyOperand(*this, "U", getU(), getShape(getR()),
                       getElementType(getR()));
}

LogicalResult ReportRankOp::verify() {
  int64_t batch = getShape(getR()).front();
  if (failed(verifyProbes(*this, getR(), "Z", getZ())) ||
      failed(verifyShape(*this, "info", getInfo(), batch)))
    return failure();
  return verifyOperand(*this, "X", getX(), {batch, kDynamic, kDynamic},
                       getElementType(getR()));
}

/// Stages, their buffers, and the arithmetic and views between them.
static bool canRunInKernel(Operation &op) {
  if (llvm::any_of(op.getResultTypes(), llvm::IsaPred<TensorType>))
    return false;
  return isStage(&op) || isa<memref::AllocOp, memref::DeallocOp>(op) ||
         (op.getNumRegions() == 0 && isMemoryEffectFree(&op));
}

LogicalResult KernelOp::verify() {
  for (Operation &op : getRegion().getOps()) {
    if (canRunInKernel(op))
      continue;
    InFlightDiagnostic error = emitOpError()
                               << "holds stages, matmuls, copies and fills on "
                               << "memrefs, but has '" << op.getName() << "'";
    error.attachNote(op.getLoc()) << "see the op here";
    return error;
  }
  return success();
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

//===- LinalgBody.cpp - A linalg op's scalar code, on the device ----------===//

#include "LinalgBody.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::kx {

static bool isNumber(Type type) {
  return type.isIndex() ||
         (type.isSignlessInteger() && type.getIntOrFloatBitWidth() <= 64) ||
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type) ||
         (isa<ComplexType>(type) && findElement(type));
}

static bool isPassable(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref ? memref.isStrided() && isNumber(memref.getElementType())
                : isNumber(type);
}

static LogicalResult checkTypes(Operation *op) {
  for (TypeRange types :
       {TypeRange(op->getOperands()), TypeRange(op->getResults())})
    for (Type type : types)
      if (!isPassable(type))
        return op->emitOpError("has no lowering for the GPU on ") << type;
  return success();
}

static LogicalResult checkDivisors(Operation *op, AffineMap map) {
  auto visit = [](AffineExpr expression) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(expression);
    auto divisor =
        binary ? dyn_cast<AffineConstantExpr>(binary.getRHS()) : nullptr;
    bool divides = expression.getKind() != AffineExprKind::Add &&
                   expression.getKind() != AffineExprKind::Mul;
    return WalkResult(failure(divides && divisor && divisor.getValue() <= 0));
  };
  for (AffineExpr result : map.getResults())
    if (result.walk(visit).wasInterrupted())
      return op->emitOpError("divides by a number that is not positive, in ")
             << AffineMapAttr::get(map);
  return success();
}

static LogicalResult checkScalarOp(Operation *op) {
  if (failed(checkTypes(op)))
    return failure();
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return checkDivisors(op, apply.getMap());
  auto dim = dyn_cast<memref::DimOp>(op);
  bool passesArrays =
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<MemRefType>);
  if (!passesArrays &&
      (isa_and_present<arith::ArithDialect, complex::ComplexDialect,
                       math::MathDialect>(op->getDialect()) ||
       isa<linalg::IndexOp, linalg::YieldOp, memref::LoadOp, scf::ConditionOp,
           scf::ForOp, scf::IfOp, scf::WhileOp, scf::YieldOp>(op) ||
       (dim && dim.getConstantIndex())))
    return success();
  return op->emitOpError("has no lowering for the GPU");
}

LogicalResult LinalgBody::check(linalg::LinalgOp op) {
  if (failed(checkTypes(op)))
    return failure();
  for (AffineMap map : op.getIndexingMapsArray())
    if (failed(checkDivisors(op, map)))
      return failure();
  return failure(op.getBlock()
                     ->walk<WalkOrder::PreOrder>([](Operation *step) {
                       return WalkResult(checkScalarOp(step));
                     })
                     .wasInterrupted());
}

Type LinalgBody::getStoredType(Type type) {
  return type.isIndex() || type.isInteger(1)
             ? IntegerType::get(type.getContext(), type.isIndex() ? 64 : 8)
             : type;
}

Scalar LinalgBody::fromStored(Scalar stored, Type type) {
  Int bits(stored.getBuilder(), stored.getValue());
  if (type.isInteger(1))
    return bits != 0;
  return type.isIndex() ? bits.to(type) : stored;
}

Scalar LinalgBody::toStored(Scalar value) {
  Builder &b = value.getBuilder();
  if (value.getType().isInteger(1))
    return {b, b.emit<arith::ExtUIOp>(b.getI8Type(), value.getValue())};
  return value.getType().isIndex() ? Int(b, value.getValue()).toI64() : value;
}

LinalgBody::LinalgBody(linalg::LinalgOp op, KernelLaunch &launch)
    : op(op), launch(launch), b(launch.getDevice()) {
  for (const Range &range : op.createLoopRanges(launch.getHost(), op.getLoc()))
    extents.push_back(launch.getHost().index(range.size));
  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  for (Value value : used)
    pass(value);
  op->walk([&](memref::DimOp dim) {
    Int size = launch.getSize(dim.getSource(),
                              static_cast<int>(*dim.getConstantIndex()));
    scalars.map(dim.getResult(), launch.passScalar(size.getValue()));
  });
}

void LinalgBody::pass(Value value) {
  if (!isa<MemRefType>(value.getType()))
    return scalars.map(value, launch.passScalar(value));
  StridedArray &array = arrays[value];
  array.data =
      launch.passPointer(value).as(getStoredType(getElementTypeOrSelf(value)));
  for (Int stride : launch.getLayout(value).strides)
    array.strides.push_back(launch.pass(stride));
}

std::optional<Layout> LinalgBody::getLayout(OpOperand &operand,
                                            ArrayRef<unsigned> loops) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  if (!arrays.contains(operand.get()) ||
      !llvm::all_of(map.getResults(), [](AffineExpr index) {
        return isa<AffineDimExpr>(index) || index == 0;
      }))
    return std::nullopt;
  Layout own = launch.getLayout(operand.get()), layout{own.offset, {}, {}};
  for (unsigned loop : loops) {
    layout.sizes.push_back(extents[loop]);
    Int &stride = layout.strides.emplace_back(launch.getHost().index(0));
    for (auto [index, step] : llvm::zip_equal(map.getResults(), own.strides))
      if (index.isFunctionOfDim(loop))
        stride = step + stride;
  }
  return layout;
}

bool LinalgBody::isLong() const {
  constexpr int kMostSteps = 32;
  int steps = 0;
  op.getBlock()->walk([&](Operation *step) {
    bool mayBeCall =
        isa_and_present<complex::ComplexDialect, math::MathDialect>(
            step->getDialect()) &&
        !isa<complex::AddOp, complex::ConjOp, complex::CreateOp, complex::ImOp,
             complex::MulOp, complex::ReOp, complex::SubOp, math::AbsFOp,
             math::AbsIOp, math::FmaOp>(step);
    steps += mayBeCall || isa<arith::RemFOp>(step) ? kMostSteps : 1;
  });
  return steps > kMostSteps;
}

Ints LinalgBody::apply(AffineMap map, ValueRange operands) const {
  return llvm::map_to_vector(
      *affine::expandAffineMap(b, b.getLoc(), map, operands),
      [&](Value index) { return Int(b, index); });
}

Ptr LinalgBody::locate(Value memref, ArrayRef<Int> indices) const {
  const StridedArray &array = arrays.at(memref);
  Int offset = b.i64(0);
  for (auto [index, stride] : llvm::zip_equal(indices, array.strides))
    offset = offset + index.toI64() * stride;
  return array.data + offset;
}

Ptr LinalgBody::locate(OpOperand &operand, ArrayRef<Int> point) const {
  auto loops = llvm::map_to_vector(
      point, [&](Int i) { return i.to(b.getIndexType()).getValue(); });
  return locate(operand.get(),
                apply(op.getMatchingIndexingMap(&operand), loops));
}

Scalar LinalgBody::load(OpOperand &operand, ArrayRef<Int> point) const {
  if (!arrays.contains(operand.get()))
    return {b, scalars.lookup(operand.get())};
  return fromStored(locate(operand, point).load(),
                    getElementTypeOrSelf(operand.get()));
}

void LinalgBody::store(OpOperand &operand, ArrayRef<Int> point,
                       Scalar value) const {
  locate(operand, point).store(toStored(value));
}

Scalar LinalgBody::replace(Operation *step, ArrayRef<Int> point,
                           const IRMapping &values) const {
  auto lookUp = [&](ValueRange operands) {
    return llvm::map_to_vector(operands,
                               [&](Value x) { return values.lookup(x); });
  };
  if (auto index = dyn_cast<linalg::IndexOp>(step))
    return point[index.getDim()].to(b.getIndexType());
  if (auto sum = dyn_cast<affine::AffineApplyOp>(step))
    return apply(sum.getMap(), lookUp(sum.getOperands())).front();
  if (auto dim = dyn_cast<memref::DimOp>(step))
    return {b, scalars.lookup(dim.getResult())};
  auto gather = dyn_cast<memref::LoadOp>(step);
  if (!gather)
    return {};
  Ints indices = llvm::map_to_vector(lookUp(gather.getIndices()),
                                     [&](Value i) { return Int(b, i); });
  return fromStored(locate(gather.getMemRef(), indices).load(),
                    gather.getType());
}

void LinalgBody::emit(Block &block, ArrayRef<Int> point,
                      IRMapping &values) const {
  for (Operation &step : block) {
    if (Value result = replace(&step, point, values).getValue()) {
      values.map(step.getResult(0), result);
      continue;
    }
    if (isa<linalg::YieldOp>(step))
      continue;
    Operation *copy = b.cloneWithoutRegions(step, values);
    OpBuilder::InsertionGuard guard(b);
    for (auto [from, to] :
         llvm::zip_equal(step.getRegions(), copy->getRegions()))
      for (Block &inner : from) {
        SmallVector<Location> locations(inner.getNumArguments(), step.getLoc());
        Block *own =
            b.createBlock(&to, {}, inner.getArgumentTypes(), locations);
        values.map(inner.getArguments(), own->getArguments());
        emit(inner, point, values);
      }
  }
}

SmallVector<Scalar> LinalgBody::evaluate(ArrayRef<Int> point,
                                         ArrayRef<Scalar> elements) const {
  IRMapping values = scalars;
  for (auto [operand, element] : llvm::zip_equal(op->getOpOperands(), elements))
    if (op.payloadUsesValueFromOperand(&operand))
      values.map(
          op.getMatchingBlockArgument(&operand),
          (element.getValue() ? element : load(operand, point)).getValue());
  emit(*op.getBlock(), point, values);
  return llvm::map_to_vector(
      op.getBlock()->getTerminator()->getOperands(),
      [&](Value value) { return Scalar(b, values.lookup(value)); });
}

} // namespace mlir::kx

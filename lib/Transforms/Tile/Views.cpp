//===- Views.cpp - Windows on the operands of stages ----------------------===//

#include "Views.h"

#include "Kx/Dialect/Fusion.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

static Value getEmptyWindow(Builder &b, Value memref, ValueRange sizes) {
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  return memref::ReinterpretCastOp::create(b, memref, b.getIndexAttr(0),
                                           getAsOpFoldResult(sizes), strides);
}

Value getWindow(Value memref, ArrayRef<Span> spans) {
  Builder &b = spans.front().size.getBuilder();
  SmallVector<Value> offsets{b.index(0).getValue()};
  SmallVector<Value> sizes{getSize(b, memref, 0).getValue()};
  for (const Span &span : spans) {
    offsets.push_back(span.offset.getValue());
    sizes.push_back(span.size.getValue());
  }
  // A subview may not start at the end of a static size, even if it is empty.
  auto type = cast<MemRefType>(memref.getType());
  for (auto [offset, size] : llvm::zip_equal(offsets, type.getShape()))
    if (getConstantIntValue(offset) == size)
      return getEmptyWindow(b, memref, sizes);
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  return b.emit<memref::SubViewOp>(memref, getAsOpFoldResult(offsets),
                                   getAsOpFoldResult(sizes), strides);
}

Value allocate(ArrayRef<Int> sizes, Type element) {
  return memref::AllocOp::create(sizes.front().getBuilder(),
                                 getFoldResults(sizes), element);
}

void deallocate(Builder &b, ArrayRef<Value> buffers) {
  for (Value buffer : buffers)
    if (buffer)
      memref::DeallocOp::create(b, buffer);
}

Value getTranspose(Builder &b, Value memref) {
  auto swap =
      AffineMap::getPermutationMap(ArrayRef<unsigned>{0, 2, 1}, b.getContext());
  return memref::TransposeOp::create(b, memref, AffineMapAttr::get(swap));
}

Value getByRows(Builder &b, Value memref) {
  Layout layout = Layout::of(b, memref);
  Bool turns = layout.strides[1] < layout.strides[2];
  for (Ints *pair : {&layout.sizes, &layout.strides}) {
    Int first = (*pair)[1], second = (*pair)[2];
    (*pair)[1] = select(turns, second, first);
    (*pair)[2] = select(turns, first, second);
  }
  return layout.applyTo(memref);
}

Value getDiagonal(Value memref, Int length) {
  auto [offset, sizes, strides] = Layout::of(length.getBuilder(), memref);
  return Layout{
      offset, {sizes[0], length}, {strides[0], strides[1] + strides[2]}}
      .applyTo(memref);
}

LogicalResult checkNormalized(Operation *op) {
  if (isNormalized(op))
    return success();
  return op->emitOpError("needs memrefs with one batch dimension; run "
                         "--kx-bufferize and --kx-normalize-operands first");
}

Value eraseLayout(Builder &b, Value memref, ArrayRef<int64_t> shape) {
  constexpr int64_t kAny = ShapedType::kDynamic;
  Type type = MemRefType::get(
      shape, getElementTypeOrSelf(memref),
      StridedLayoutAttr::get(b.getContext(), kAny, {kAny, kAny, kAny}));
  return b.emit<memref::CastOp>(type, memref);
}

Value selectMatrices(Bool condition, Value ifTrue, Value ifFalse) {
  if (condition.isNever())
    return ifFalse;
  if (condition.isAlways())
    return ifTrue;
  Builder &b = condition.getBuilder();
  SmallVector<int64_t> anyShape(3, ShapedType::kDynamic);
  ifTrue = eraseLayout(b, ifTrue, anyShape);
  return arith::SelectOp::create(b, condition.getValue(), ifTrue,
                                 eraseLayout(b, ifFalse, anyShape));
}

} // namespace mlir::kx

//===- Views.cpp - Windows on the operands of stages ----------------------===//

#include "Views.h"

#include "Kx/Dialect/Fusion.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

Int getSize(Builder &b, Value memref, int dimension) {
  int64_t size = cast<MemRefType>(memref.getType()).getDimSize(dimension);
  if (ShapedType::isStatic(size))
    return b.index(size);
  return {b, b.emit<memref::DimOp>(memref, b.index(dimension).getValue())};
}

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
  auto mixed = llvm::map_to_vector(
      sizes, [](Int size) { return getAsOpFoldResult(size.getValue()); });
  return memref::AllocOp::create(sizes.front().getBuilder(), mixed, element);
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

Value getDiagonal(Value memref, Int length) {
  Builder &b = length.getBuilder();
  auto layout = memref::ExtractStridedMetadataOp::create(b, memref);
  Int step = Int(b, layout.getStrides()[1]) + 1;
  SmallVector<Value> sizes{layout.getSizes()[0], length.getValue()};
  SmallVector<Value> strides{layout.getStrides()[0], step.getValue()};
  return memref::ReinterpretCastOp::create(
      b, memref, OpFoldResult(layout.getOffset()), getAsOpFoldResult(sizes),
      getAsOpFoldResult(strides));
}

LogicalResult checkNormalized(Operation *op) {
  if (hasStageOperands(op))
    return success();
  return op->emitOpError("needs memrefs with one batch dimension and unit "
                         "column stride; run --kx-bufferize and "
                         "--kx-normalize-operands first");
}

Value eraseLayout(Builder &b, Value memref, ArrayRef<int64_t> shape) {
  constexpr int64_t kAny = ShapedType::kDynamic;
  Type type = MemRefType::get(
      shape, getElementTypeOrSelf(memref),
      StridedLayoutAttr::get(b.getContext(), kAny, {kAny, kAny, 1}));
  return b.emit<memref::CastOp>(type, memref);
}

} // namespace mlir::kx

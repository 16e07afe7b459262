//===- Views.cpp - Windows on the operands of stages ----------------------===//

#include "Views.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

Int getSize(Builder &b, Value memref, int dimension) {
  int64_t size = cast<MemRefType>(memref.getType()).getDimSize(dimension);
  if (ShapedType::isStatic(size))
    return b.index(size);
  return {b, b.emit<memref::DimOp>(memref, b.index(dimension).getValue())};
}

Value getWindow(Value memref, ArrayRef<Span> spans) {
  Builder &b = spans.front().size.getBuilder();
  SmallVector<Value> offsets{b.index(0).getValue()};
  SmallVector<Value> sizes{getSize(b, memref, 0).getValue()};
  for (const Span &span : spans) {
    offsets.push_back(span.offset.getValue());
    sizes.push_back(span.size.getValue());
  }
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  return b.emit<memref::SubViewOp>(memref, getAsOpFoldResult(offsets),
                                   getAsOpFoldResult(sizes), strides);
}

Value eraseLayout(Builder &b, Value memref, ArrayRef<int64_t> shape) {
  constexpr int64_t kAny = ShapedType::kDynamic;
  Type type = MemRefType::get(
      shape, getElementTypeOrSelf(memref),
      StridedLayoutAttr::get(b.getContext(), kAny, {kAny, kAny, 1}));
  return b.emit<memref::CastOp>(type, memref);
}

} // namespace mlir::kx

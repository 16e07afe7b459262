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

static Value getSubView(Value memref, ArrayRef<Span> spans) {
  Builder &b = spans.front().size.getBuilder();
  SmallVector<Value> offsets, sizes;
  for (const Span &span : spans) {
    offsets.push_back(span.offset.getValue());
    sizes.push_back(span.size.getValue());
  }
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  return b.emit<memref::SubViewOp>(memref, getAsOpFoldResult(offsets),
                                   getAsOpFoldResult(sizes), strides);
}

Value getWindow(Value memref, ArrayRef<Span> spans) {
  Builder &b = spans.front().size.getBuilder();
  SmallVector<Span> all{Span::first(getSize(b, memref, 0))};
  llvm::append_range(all, spans);
  return getSubView(memref, all);
}

Value getSubBatch(Value memref, Span matrices) {
  SmallVector<Span> all{matrices};
  for (int i = 1; i < cast<MemRefType>(memref.getType()).getRank(); ++i)
    all.push_back(Span::first(getSize(matrices.size.getBuilder(), memref, i)));
  return getSubView(memref, all);
}

} // namespace mlir::kx

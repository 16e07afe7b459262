//===- MemRefs.cpp - A memref's sizes and strides as values ---------------===//

#include "Kx/Kernels/Builder/MemRefs.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

Int getSize(Builder &b, Value memref, int dimension) {
  int64_t size = cast<MemRefType>(memref.getType()).getDimSize(dimension);
  if (ShapedType::isStatic(size))
    return b.index(size);
  return {b, b.emit<memref::DimOp>(memref, b.index(dimension).getValue())};
}

Ints getSizes(Builder &b, Value memref) {
  Ints sizes;
  for (int i = 0; i < cast<MemRefType>(memref.getType()).getRank(); ++i)
    sizes.push_back(getSize(b, memref, i));
  return sizes;
}

Layout Layout::of(Builder &b, Value memref) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, memref);
  auto wrap = [&](OpFoldResult number) { return b.index(number); };
  return {wrap(metadata.getConstifiedMixedOffset()), getSizes(b, memref),
          llvm::map_to_vector(metadata.getConstifiedMixedStrides(), wrap)};
}

Value Layout::applyTo(Value memref) const {
  return memref::ReinterpretCastOp::create(
      offset.getBuilder(), memref, getAsOpFoldResult(offset.getValue()),
      getFoldResults(sizes), getFoldResults(strides));
}

Value getSlice(Value memref, Int first, Int count) {
  Builder &b = count.getBuilder();
  Ints sizes = getSizes(b, memref), offsets(sizes.size(), b.index(0));
  offsets.front() = first;
  sizes.front() = count;
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  return memref::SubViewOp::create(b, memref, getFoldResults(offsets),
                                   getFoldResults(sizes), strides);
}

SmallVector<Value> getValues(ArrayRef<Int> ints) {
  return llvm::map_to_vector(ints, std::mem_fn(&Int::getValue));
}

SmallVector<OpFoldResult> getFoldResults(ArrayRef<Int> ints) {
  return getAsOpFoldResult(getValues(ints));
}

} // namespace mlir::kx

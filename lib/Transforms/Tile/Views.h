//===- Views.h - Windows on the operands of stages --------------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_VIEWS_H
#define KX_LIB_TRANSFORMS_TILE_VIEWS_H

#include "Kx/Kernels/Builder/MemRefs.h"

namespace mlir::kx {

/// Indices from `offset`, `size` of them.
struct Span {
  Int offset, size;

  Int getEnd() const { return offset + size; }

  static Span first(Int size) { return {size.constant(0), size}; }
  static Span between(Int begin, Int end) { return {begin, end - begin}; }
};

/// The whole batch of `memref`, and `spans` of its other dimensions.
Value getWindow(Value memref, ArrayRef<Span> spans);

Value allocate(ArrayRef<Int> sizes, Type element);
/// Frees the buffers that are not null.
void deallocate(Builder &b, ArrayRef<Value> buffers);

/// Views of a batch of matrices.
Value getTranspose(Builder &b, Value memref);
/// The transpose if that is nearer to row-major, and otherwise the matrices.
Value getByRows(Builder &b, Value memref);
Value getDiagonal(Value memref, Int length);

/// Fails, and names the passes to run first, unless `op` is normalized.
LogicalResult checkNormalized(Operation *op);

/// A batch of matrices, cast to `shape` with any offset and strides.
Value eraseLayout(Builder &b, Value memref, ArrayRef<int64_t> shape);
/// One of two batches of matrices.
Value selectMatrices(Bool condition, Value ifTrue, Value ifFalse);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_VIEWS_H

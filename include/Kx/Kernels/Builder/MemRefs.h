//===- MemRefs.h - A memref's sizes and strides as values -------*- C++ -*-===//

#ifndef KX_KERNELS_BUILDER_MEMREFS_H
#define KX_KERNELS_BUILDER_MEMREFS_H

#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// Where the elements of a memref are. All are indices, and what the type fixes
/// is a constant.
struct Layout {
  Int offset;
  Ints sizes, strides;

  static Layout of(Builder &b, Value memref);
  /// A view of the buffer behind `memref` that has this layout.
  Value applyTo(Value memref) const;
};

Int getSize(Builder &b, Value memref, int dimension);
Ints getSizes(Builder &b, Value memref);

/// `count` whole matrices of a batch, from `first` on.
Value getSlice(Value memref, Int first, Int count);

SmallVector<Value> getValues(ArrayRef<Int> ints);
/// With the constants as attributes.
SmallVector<OpFoldResult> getFoldResults(ArrayRef<Int> ints);

} // namespace mlir::kx

#endif // KX_KERNELS_BUILDER_MEMREFS_H

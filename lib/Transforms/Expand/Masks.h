//===- Masks.h - Batches whose matrices have their own sizes ----*- C++ -*-===//
//
// A count is a memref with an i32 for each matrix.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_TRANSFORMS_EXPAND_MASKS_H
#define KX_LIB_TRANSFORMS_EXPAND_MASKS_H

#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// Copies what lies within `rows` and `columns`, and writes zeros beyond. Null
/// `columns` stand for all.
void copyMasked(Builder &b, Value source, Value rows, Value columns,
                Value target);

/// Sets the diagonal of the square `matrices` to 1, from entry `first` on.
void padDiagonal(Builder &b, Value matrices, Value first);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_EXPAND_MASKS_H

//===- Matrix.h - Row-major matrices in global memory -----------*- C++ -*-===//

#ifndef KX_KERNELS_LAYOUTS_MATRIX_H
#define KX_KERNELS_LAYOUTS_MATRIX_H

#include "Kx/Kernels/Builder/Memory.h"

namespace mlir::kx {

/// Sizes and the stride are i64, so that offsets are too.
struct Matrix {
  Ptr data;
  Int rows, columns, rowStride;

  Type getElementType() const { return data.getElementType(); }
  Ptr getRow(Int row) const { return data + row * rowStride; }

  /// What lies from (row, column) on. Its sizes may be negative.
  Matrix from(Int row, Int column) const {
    return {getRow(row) + column, rows - row, columns - column, rowStride};
  }

  /// Whether every row starts at a multiple of `bytes`, a power of two.
  Bool hasRowsAlignedTo(int bytes) const {
    Int address = data.getAddress();
    return ((address | rowStride * data.getElementBytes()) & (bytes - 1)) == 0;
  }
};

/// A memref of rank 3, or one of rank 2 as matrices of one row.
struct Batch {
  Matrix first;
  Int size, stride;

  Matrix operator[](Int index) const {
    return {first.data + index * stride, first.rows, first.columns,
            first.rowStride};
  }
};

} // namespace mlir::kx

#endif // KX_KERNELS_LAYOUTS_MATRIX_H

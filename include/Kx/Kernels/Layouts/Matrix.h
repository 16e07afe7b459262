//===- Matrix.h - Views of matrices in global memory ------------*- C++ -*-===//

#ifndef KX_KERNELS_LAYOUTS_MATRIX_H
#define KX_KERNELS_LAYOUTS_MATRIX_H

#include "Kx/Kernels/Builder/Memory.h"

namespace mlir::kx {

/// The least that an access to global memory moves.
inline constexpr int kSectorBytes = 32;

/// Strides are i64, so that offsets are too. Any strides work. Where
/// wide accesses pay, a uniform branch asks whether the rows or the columns are
/// contiguous.
struct Matrix {
  Ptr data;
  Int rows, columns, rowStride, columnStride;

  Type getElementType() const { return data.getElementType(); }
  Ptr at(Int row, Int column) const {
    return data + (row * rowStride + column * columnStride);
  }
  Ptr getRow(Int row) const { return data + row * rowStride; }
  /// Of a matrix of one row.
  Ptr operator[](Int column) const { return data + column * columnStride; }

  /// What lies from (row, column) on. Its sizes may be negative.
  Matrix from(Int row, Int column) const {
    return {at(row, column), rows - row, columns - column, rowStride,
            columnStride};
  }
  Matrix transposed() const {
    return {data, columns, rows, columnStride, rowStride};
  }
  Matrix transposedIf(Bool flips) const {
    return {data, select(flips, columns, rows), select(flips, rows, columns),
            select(flips, columnStride, rowStride),
            select(flips, rowStride, columnStride)};
  }
  /// With the last row first.
  Matrix reversed() const {
    return {getRow(rows - 1), rows, columns, 0 - rowStride, columnStride};
  }

  /// Whether the rows are contiguous, and start at multiples of `bytes`, a
  /// power of two.
  Bool hasRowsAlignedTo(int bytes) const {
    Int starts = data.getAddress() | rowStride * data.getElementBytes();
    return ((starts & (bytes - 1)) == 0) & (columnStride == 1);
  }
  Bool isColumnMajor() const { return (rowStride == 1) & (columnStride != 1); }
};

/// Both have the same sizes.
inline Matrix select(Bool condition, const Matrix &ifTrue,
                     const Matrix &ifFalse) {
  return {select(condition, ifTrue.data, ifFalse.data), ifTrue.rows,
          ifTrue.columns,
          select(condition, ifTrue.rowStride, ifFalse.rowStride),
          select(condition, ifTrue.columnStride, ifFalse.columnStride)};
}

/// A memref of rank 3, or one of a lower rank as matrices of one row.
struct Batch {
  Matrix first;
  Int size, stride;

  Matrix operator[](Int index) const {
    Matrix matrix = first;
    matrix.data = first.data + index * stride;
    return matrix;
  }
};

/// The matrices of a batch that the `kx.where` ops around a kernel leave to it.
struct Selection {
  /// Flags, and the value that a matrix must have there.
  SmallVector<std::pair<Batch, int>, 1> tests;

  bool isAll() const { return tests.empty(); }
  /// Beyond the batch, the answer is that of its last matrix.
  Bool contains(Int matrix) const {
    Builder &b = matrix.getBuilder();
    Bool passes = b.boolean(true);
    for (const auto &[flags, value] : tests) {
      Number flag = flags[min(matrix, flags.size - 1)].data.load();
      passes = passes & (Int(b, flag.getValue()) == value);
    }
    return passes;
  }
};

} // namespace mlir::kx

#endif // KX_KERNELS_LAYOUTS_MATRIX_H

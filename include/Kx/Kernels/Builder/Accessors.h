//===- Accessors.h - Arrays as the functions that reach them ----*- C++ -*-===//
//
// Code that is written with these does not know where an array lies, or whether
// it is computed on the fly. It serves the CPU and the device alike.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_BUILDER_ACCESSORS_H
#define KX_KERNELS_BUILDER_ACCESSORS_H

#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx::loops {

/// The indices from `begin` up to, but without, `end`.
struct Range {
  Int begin, end;
};
inline Range upTo(Int end) { return {end.constant(0), end}; }

template <typename T>
struct List {
  std::function<T(Int)> load;
  std::function<void(Int, T)> store;

  T operator()(Int i) const { return load(i); }
};

/// Elements have the type that is computed in, whatever their type in memory:
/// they are widened when they are read, and rounded when they are written.
using Vector = List<Number>;
using Indices = List<Int>;

/// As Vector. A matrix that is computed on the fly has no `store`.
struct Matrix {
  Int rows, columns;
  std::function<Number(Int, Int)> load;
  std::function<void(Int, Int, Number)> store;

  /// Column j starts at entry j `stride` of `entries`.
  static Matrix ofColumns(const Vector &entries, Int rows, Int columns,
                          Int stride) {
    return {rows, columns,
            [=](Int i, Int j) { return entries(j * stride + i); },
            [=](Int i, Int j, Number x) { entries.store(j * stride + i, x); }};
  }
  /// A packed row-major matrix.
  static Matrix ofRows(const Vector &entries, Int rows, Int columns) {
    return ofColumns(entries, /*rows=*/columns, /*columns=*/rows, columns)
        .transposed();
  }

  Number operator()(Int i, Int j) const { return load(i, j); }

  Matrix transposed() const {
    return {columns, rows, [load = load](Int i, Int j) { return load(j, i); },
            [store = store](Int i, Int j, Number x) { store(j, i, x); }};
  }
  Matrix conjugated() const {
    return {rows, columns,
            [load = load](Int i, Int j) { return conj(load(i, j)); },
            [store = store](Int i, Int j, Number x) { store(i, j, conj(x)); }};
  }
  Matrix adjoint() const { return transposed().conjugated(); }
  Matrix block(Range rowRange, Range columnRange) const {
    Int top = rowRange.begin, left = columnRange.begin;
    return {rowRange.end - top, columnRange.end - left,
            [=, load = load](Int i, Int j) { return load(i + top, j + left); },
            [=, store = store](Int i, Int j, Number x) {
              store(i + top, j + left, x);
            }};
  }
  Vector getColumn(Int j) const {
    return {[=, load = load](Int i) { return load(i, j); },
            [=, store = store](Int i, Number x) { store(i, j, x); }};
  }
  Vector getRow(Int i) const { return transposed().getColumn(i); }
};

} // namespace mlir::kx::loops

#endif // KX_KERNELS_BUILDER_ACCESSORS_H

//===- StreamedRows.h - The rows of a panel that stay in memory -*- C++ -*-===//
//
// Each column costs one sweep over these rows. Most sweeps only read: they redo
// the last few reflections in registers, which is cheaper than to have stored
// them and gives the same bits. A thread has the same elements in every sweep,
// so no barrier stands between its stores and its loads.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_QR_PANEL_STREAMEDROWS_H
#define KX_KERNELS_QR_PANEL_STREAMEDROWS_H

#include "Kx/Kernels/Layouts/Matrix.h"
#include "Kx/Kernels/Qr/Panel/ColumnLayout.h"

namespace mlir::kx {

/// A thread's share of one column's products with the reflector's column.
class ColumnDot {
public:
  ColumnDot(const ColumnLayout &layout, Int column, Type element);

  /// Adds a few rows in their own type, and that sum to the total in f64: by
  /// Kahan's summation, if their type is no narrower.
  void add(ArrayRef<Number> entries);
  /// In the reflector's own column, it is zero only if all entries were.
  Number getTotal() const;

private:
  const ColumnLayout &layout;
  Int column;
  Var<Number> total, carry, floor;
};

class StreamedRows {
public:
  /// The rows of one column that a thread has in flight.
  static int getDepth(Type element);

  /// `h` receives the results, and is `a` or disjoint from it.
  StreamedRows(Builder &b, const ColumnLayout &layout, const Matrix &a,
               const Matrix &h);

  /// The largest magnitude, for each part, among the thread's entries of `a`.
  Number findLargest();
  /// Has `scale` applied to each entry of the thread's column of `a`.
  void scaleInput(Number scale) { inputScale = scale; }

  /// Brings the rows up to date, and adds their products to `dot`.
  void accumulate(ColumnDot &dot);
  /// Has the thread's column multiplied by `columnFactor` in the next sweep.
  void boost(Number columnFactor);
  /// Has the next reflection applied: a column gains `coefficient` times the
  /// reflector's column, and is then multiplied by `columnFactor`. Only a
  /// column that is finished may have a factor other than 1.
  void reflect(Number coefficient, Number columnFactor);
  /// Stores what is pending.
  void finish();

private:
  class Chunk;
  Ptr locateCoefficient(Int reflection) const;
  void forEachChunk(function_ref<void(const Chunk &)> visit);
  void sweep(function_ref<void(ArrayRef<Number>)> consume);

  Builder &b;
  const ColumnLayout &layout;
  Matrix a, h;
  Number inputScale;

  /// Whether the rows are still in `a`, and whether the next sweep stores.
  Var<Bool> isUntouched, mustStore;
  Var<Bool> runsBackward;
  /// Memory has seen `stored` reflections, and the columns before that one are
  /// final. `pending` more are kept as `coefficients`, and one `factor`.
  Var<Int> stored, pending;
  Ptr coefficients;
  Var<Number> factor;
};

/// `entry` * `scale`, but never zero unless `entry` is: that decides whether a
/// column has a reflector.
Number scaleKeepingNonzero(Number entry, Number scale);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_PANEL_STREAMEDROWS_H

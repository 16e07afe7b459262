//===- StreamedPanel.cpp - Householder QR of a panel of any height --------===//
//
// The rows that meet the diagonal stay in registers, so that the sweeps over
// the others treat every row alike. One reduction for each column gives its
// norm and the coefficients of the update together.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Panel/StreamedPanel.h"

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"
#include "Kx/Kernels/Qr/Panel/StreamedRows.h"

namespace mlir::kx {
namespace {

/// The first `rows` rows. Every block of the team keeps its own copy, so that
/// pivots never cross blocks; only the first block's counts in sums.
class TopRows {
public:
  TopRows(Builder &b, const ColumnLayout &layout, const Matrix &a, Int rows)
      : layout(layout), rows(rows),
        pivots(
            layout.team.allocate(a.getElementType(), 2 * layout.getColumns())),
        entries(llvm::divideCeilSigned(layout.getColumns(),
                                       layout.getRowsPerBlock()),
                1, b.real(a.getElementType(), 0)) {
    forEach([&](Int row, Var<Number> &entry) {
      entry = a.at(row, layout.getColumn()).loadIf(exists(a, row));
    });
  }

  /// Visits the thread's entries. Those outside the matrix are zero.
  void forEach(function_ref<void(Int row, Var<Number> &entry)> visit) {
    for (int i = 0; i < entries.getRows(); ++i)
      visit(layout.getRowInBlock() + i * layout.getRowsPerBlock(), entries(i));
  }

  /// Makes row `j` what `getPivot(j)` reads after the next barrier.
  void publishPivots(Int j) {
    forEach([&](Int row, Var<Number> &entry) {
      locatePivot(j).storeIf(row == j, entry);
    });
  }
  Number getPivot(Int j) const { return locatePivot(j).load(); }

  /// Adds the products of the rows below `j` to `dot`.
  void accumulate(Int j, ColumnDot &dot) {
    Numbers below;
    forEach([&](Int row, Var<Number> &entry) {
      below.push_back(select(layout.isFirstBlock() & (row > j), entry, 0));
    });
    dot.add(below);
  }

  void store(const Matrix &h) {
    forEach([&](Int row, Var<Number> &entry) {
      h.at(row, layout.getColumn())
          .storeIf(layout.isFirstBlock() & exists(h, row), entry);
    });
  }

private:
  Bool exists(const Matrix &matrix, Int row) const {
    return (row < rows) & (layout.getColumn() < matrix.columns);
  }
  /// Two buffers alternate, since a warp may be one column ahead of another.
  Ptr locatePivot(Int j) const {
    return pivots + (j % 2 * layout.getColumns() + layout.getColumn());
  }

  const ColumnLayout &layout;
  Int rows;
  Ptr pivots;
  Registers<Number> entries;
};

class StreamedPanel {
public:
  StreamedPanel(const Team &team, int columns, const Matrix &a, const Matrix &h)
      : b(team.getBuilder()),
        layout(team, columns, getWideType(a.getElementType())), h(h),
        element(a.getElementType()), reflectors(min(a.rows, a.columns).toI32()),
        top(b, layout, a, reflectors),
        rest(b, layout, a.from(reflectors, b.i32(0)),
             h.from(reflectors, b.i32(0))) {}

  void factor(const Matrix &tau) {
    scaleColumns();
    b.forRange(reflectors, [&](Int j) {
      Number columnTau = reflect(j, measure(j));
      tau[j].storeIf(layout.isFirstBlock() & (layout.team.getThread() == 0),
                     columnTau);
    });
    rest.finish();
    top.store(h);
  }

private:
  /// What a reflection needs to know about column j, and its products with the
  /// thread's own column.
  struct Measures {
    Number alpha, squares, dot;
    /// Undoes the boosts that `alpha`, `squares` and `dot` have had.
    Number unboost;
  };

  void scaleColumns();
  Measures measure(Int j);
  /// Returns tau.
  Number reflect(Int j, const Measures &measures);

  Builder &b;
  ColumnLayout layout;
  Matrix h;
  Type element;
  Int reflectors;
  TopRows top;
  StreamedRows rest;
  ColumnScale scale;
};

} // namespace

void StreamedPanel::scaleColumns() {
  Number largest = rest.findLargest();
  top.forEach(
      [&](Int, Number entry) { largest = max(largest, absParts(entry)); });
  largest = layout.allReduce(largest.widen(), larger);
  scale = ColumnScale::of(largest.to(element));
  rest.scaleInput(scale.forward);
  top.forEach([&](Int, Var<Number> &entry) {
    entry = scaleKeepingNonzero(entry, scale.forward);
  });
}

StreamedPanel::Measures StreamedPanel::measure(Int j) {
  Var<Number> alpha = b.real(element, 1);
  Number one = alpha.constant(1);
  Var<Number> squares = one, dot = alpha, boosted = one, unboost = one;
  top.publishPivots(j);
  // All threads of all blocks see the same sums, so they repeat together.
  b.doWhile([&] {
    ColumnDot products(layout, j, element);
    rest.accumulate(products);
    top.accumulate(j, products);
    dot = layout.allReduce(products.getTotal()).to(element);
    squares = layout.getFromColumn(getRealPart(dot), j);
    alpha = layout.getFromColumn(top.getPivot(j), j) * boosted;

    // The vote tells ptxas that the lanes agree.
    Bool isTooSmall = anyLane(needsBoost(alpha, squares));
    b.when(isTooSmall, [&] {
      double boost = getBoost(element);
      Number factor = select(layout.getColumn() != j, one, boost);
      rest.boost(factor);
      top.forEach([&](Int row, Var<Number> &entry) {
        entry = select(row > j, entry * factor, entry);
      });
      boosted = boosted * boost;
      unboost = unboost * (1 / boost);
    });
    return isTooSmall;
  });
  return {alpha, squares, dot, unboost};
}

Number StreamedPanel::reflect(Int j, const Measures &measures) {
  Reflector reflector =
      Reflector::from(measures.alpha, measures.squares,
                      needsReflector(measures.alpha, measures.squares));
  Int column = layout.getColumn();
  Number pivot = top.getPivot(j);
  Number projection = reflector.project(pivot, measures.dot);
  Number coefficient =
      select(column > j, reflector.getCoefficient(projection), 0);
  Number factor = select(column == j, reflector.scale, 1);
  rest.reflect(coefficient, factor);

  Number r = select(column == j, reflector.beta * measures.unboost,
                    fma(reflector.head, coefficient, pivot));
  top.forEach([&](Int row, Var<Number> &entry) {
    Number below =
        fma(layout.getFromColumn(entry, j), coefficient, entry) * factor;
    entry = select((row >= j) & (column >= j),
                   select(row == j, r * scale.backward, below), entry);
  });
  return reflector.tau;
}

void emitStreamedPanel(const Team &team, int columns, const Matrix &a,
                       const Matrix &h, const Matrix &tau) {
  StreamedPanel(team, columns, a, h).factor(tau);
}

} // namespace mlir::kx

//===- StreamedPanel.cpp - Householder QR of a panel of any height --------===//
//
// The rows that meet the diagonal stay in registers, so that the sweeps over
// the others treat every row alike. One reduction for each column gives its
// norm and the coefficients of the update together.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/StreamedPanel.h"

#include "Kx/Kernels/Qr/Reflector.h"
#include "Kx/Kernels/Qr/StreamedRows.h"

namespace mlir::kx {
namespace {

/// The first `rows` rows. Every block of the team keeps its own copy, so that
/// pivots never cross blocks; only the first block's counts in sums.
class TopRows {
public:
  TopRows(Builder &b, const ColumnTeam &team, const Matrix &a, Int rows)
      : team(team), rows(rows),
        pivots(allocateShared(b, a.getElementType(), 2 * team.getColumns())),
        entries(
            llvm::divideCeilSigned(team.getColumns(), team.getRowsPerBlock()),
            1, b.real(a.getElementType(), 0)) {
    forEach([&](Int row, Var<Real> &entry) {
      entry = (a.getRow(row) + team.getColumn()).loadIf(exists(a, row));
    });
  }

  /// Visits the thread's entries. Those outside the matrix are zero.
  void forEach(function_ref<void(Int row, Var<Real> &entry)> visit) {
    for (int i = 0; i < entries.getRows(); ++i)
      visit(team.getRowInBlock() + i * team.getRowsPerBlock(), entries(i));
  }

  /// Makes row `j` what `getPivot(j)` reads after the next barrier.
  void publishPivots(Int j) {
    forEach([&](Int row, Var<Real> &entry) {
      locatePivot(j).storeIf(row == j, entry);
    });
  }
  Real getPivot(Int j) const { return locatePivot(j).load(); }

  /// Adds the products of the rows below `j` to `dot`.
  void accumulate(Int j, ColumnDot &dot) {
    Reals below;
    forEach([&](Int row, Var<Real> &entry) {
      below.push_back(select(team.isFirstBlock() & (row > j), entry, 0));
    });
    dot.add(below);
  }

  void store(const Matrix &h) {
    forEach([&](Int row, Var<Real> &entry) {
      (h.getRow(row) + team.getColumn())
          .storeIf(team.isFirstBlock() & exists(h, row), entry);
    });
  }

private:
  Bool exists(const Matrix &matrix, Int row) const {
    return (row < rows) & (team.getColumn() < matrix.columns);
  }
  /// Two buffers alternate, since a warp may be one column ahead of another.
  Ptr locatePivot(Int j) const {
    return pivots + (j % 2 * team.getColumns() + team.getColumn());
  }

  const ColumnTeam &team;
  Int rows;
  Ptr pivots;
  Registers<Real> entries;
};

class StreamedPanel {
public:
  StreamedPanel(Builder &b, ColumnTeam &team, const Matrix &a, const Matrix &h)
      : b(b), team(team), h(h), element(a.getElementType()),
        reflectors(min(a.rows, a.columns).toI32()), top(b, team, a, reflectors),
        rest(b, team, a.from(reflectors, b.i32(0)),
             h.from(reflectors, b.i32(0))) {}

  void factor(Ptr tau) {
    scaleColumns();
    b.forRange(reflectors, [&](Int j) {
      Real columnTau = reflect(j, measure(j));
      (tau + j).storeIf(team.isFirstBlock() & (getThreadIndex(b) == 0),
                        columnTau);
    });
    rest.finish();
    top.store(h);
  }

private:
  /// What a reflection needs to know about column j, and its products with the
  /// thread's own column.
  struct Measures {
    Real alpha, squares, dot;
    /// Undoes the boosts that `alpha`, `squares` and `dot` have had.
    Real unboost;
  };

  void scaleColumns();
  Measures measure(Int j);
  /// Returns tau.
  Real reflect(Int j, const Measures &measures);

  Builder &b;
  ColumnTeam &team;
  Matrix h;
  Type element;
  Int reflectors;
  TopRows top;
  StreamedRows rest;
  ColumnScale scale;
};

} // namespace

void StreamedPanel::scaleColumns() {
  Real largest = rest.findLargest();
  top.forEach([&](Int, Real entry) { largest = max(largest, abs(entry)); });
  largest = team.allReduce(largest.to(b.getF64Type()),
                           [](Real x, Real y) { return max(x, y); });
  scale = ColumnScale::of(largest.to(element));
  rest.scaleInput(scale.forward);
  top.forEach([&](Int, Var<Real> &entry) {
    entry = scaleKeepingNonzero(entry, scale.forward);
  });
}

StreamedPanel::Measures StreamedPanel::measure(Int j) {
  Real one = b.real(element, 1);
  Var<Real> alpha = one, squares = one, dot = one, boosted = one, unboost = one;
  top.publishPivots(j);
  // All threads of all blocks see the same sums, so they repeat together.
  b.doWhile([&] {
    ColumnDot products(team, j, element);
    rest.accumulate(products);
    top.accumulate(j, products);
    dot = team.allReduce(products.getTotal(), std::plus<>()).to(element);
    squares = team.getFromColumn(dot, j);
    alpha = team.getFromColumn(top.getPivot(j), j) * boosted;

    // The vote tells ptxas that the lanes agree.
    Bool isTooSmall = anyLane(needsBoost(alpha, squares));
    b.when(isTooSmall, [&] {
      double boost = getBoost(element);
      Real factor = select(team.getColumn() != j, one, boost);
      rest.boost(factor);
      top.forEach([&](Int row, Var<Real> &entry) {
        entry = select(row > j, entry * factor, entry);
      });
      boosted = boosted * boost;
      unboost = unboost * (1 / boost);
    });
    return isTooSmall;
  });
  return {alpha, squares, dot, unboost};
}

Real StreamedPanel::reflect(Int j, const Measures &measures) {
  Reflector reflector =
      Reflector::from(measures.alpha, measures.squares, measures.squares != 0);
  Int column = team.getColumn();
  Real pivot = top.getPivot(j);
  Real projection = reflector.project(pivot, measures.dot);
  Real coefficient =
      select(column > j, reflector.getCoefficient(projection), 0);
  Real factor = select(column == j, reflector.scale, 1);
  rest.reflect(coefficient, factor);

  Real r = select(column == j, reflector.beta * measures.unboost,
                  fma(reflector.head, coefficient, pivot));
  top.forEach([&](Int row, Var<Real> &entry) {
    Real below = fma(team.getFromColumn(entry, j), coefficient, entry) * factor;
    entry = select((row >= j) & (column >= j),
                   select(row == j, r * scale.backward, below), entry);
  });
  return reflector.tau;
}

void emitStreamedPanel(Builder &b, ColumnTeam &team, const Matrix &a,
                       const Matrix &h, Ptr tau) {
  StreamedPanel(b, team, a, h).factor(tau);
}

} // namespace mlir::kx

//===- Pivoting.h - Householder QR with pivots, for a crew ------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_CREW_PIVOTING_H
#define KX_LIB_KERNELS_CREW_PIVOTING_H

#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx::loops {

/// A matrix in a crew's room, and then its factorization.
class Pivoted {
public:
  /// The room for matrices of up to these sizes.
  static Int countBytes(Int rows, Int columns, int elementBytes);

  /// The rows or columns of a triangle that a thread works on in its registers.
  static int getBand(Type element) { return 32 / getElementBytes(element); }

  /// The room from `byte` on has been counted for `maxColumns`.
  Pivoted(CrewMemory &memory, Int byte, int elementBytes, Int maxColumns,
          Int rows, Int columns);

  /// Column j. Once it is factored, it has R above the diagonal, and from there
  /// down its reflector's v, with the 1.
  Vector operator[](Int j) const;

  void load(Crew &crew, function_ref<Number(Int, Int)> entry) const;

  /// Brings the columns to norm 1, or else near it by powers of two.
  void scale(Crew &crew, Bool normalizes) const;

  struct Options {
    /// As for `scale`. If not, the columns are compared at their own scales.
    Bool normalizes;
    /// Whether each step takes the largest column, and that column's largest
    /// entry. With both, every row keeps its digits (Powell and Reid).
    Bool pivotsColumns, pivotsRows;
    /// It ends before the first column of which no more than this is left.
    Number floor;
  };
  /// Follows `scale`, and returns the number of steps.
  Int factor(Crew &crew, const Options &options) const;

  // These take a vector `c` of `rows` entries, and end with a `sync`.

  /// Applies the first `count` steps, or undoes them.
  void applySteps(Crew &crew, Int count, const Vector &c) const;
  void undoSteps(Crew &crew, Int count, const Vector &c) const;
  /// Solves in place with the leading triangle of the order `count`, or with
  /// its conjugate transpose.
  void solve(Crew &crew, Int count, const Vector &c) const;
  void solveTransposed(Crew &crew, Int count, const Vector &c) const;

  Int rows, columns;
  /// Column j of R is that of column `order(j)` of the matrix, over `units(j)`.
  Indices order;
  Vector units, diagonal, tau;
  /// What is left of each column's norm. It is free after `factor`.
  Vector keys;

private:
  void scaleColumn(Crew &crew, Int j, Bool normalizes) const;
  void choosePivot(Crew &crew, Int j, const Options &options) const;
  void makeReflector(Crew &crew, Int j) const;
  void swapRows(Crew &crew, Int j, const Vector &c) const;
  Number reflect(Crew &crew, Int j, const Vector &c,
                 bool inverse = false) const;

  /// Step j first swaps rows j and `swaps(j)`.
  Indices swaps;
  Vector entries;
  Int stride;
};

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_CREW_PIVOTING_H

//===- GramFactors.h - Reflectors from a Gram matrix ------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_QR_PANEL_GRAMFACTORS_H
#define KX_LIB_KERNELS_QR_PANEL_GRAMFACTORS_H

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Layouts/SharedTile.h"

namespace mlir::kx {

/// The 32 x 32 part of the method, in a block's shared memory and in f64. With
/// A = (A1; A2), it finds R, the top V1 of V, T, and M with V2 = A2 M.
class GramFactors {
public:
  /// Rows are so far apart, so that a column lies in different banks.
  static constexpr int kStride = 34;
  /// The f64 values of `work`, which may be in other use until `solve`.
  static constexpr int kWorkElements = 5 * 32 * kStride;

  GramFactors(const Team &team, Ptr work, Type element);

  // The inputs: all of A^T A, A1, and a number that is zero only if A is
  // zero below its diagonal.
  Ptr getGram(Int row, Int column) const;
  const SharedTile &getTop() const { return top; }
  Ptr getBelowFlag() const { return gram + (kGramElements - 1); }

  /// By the whole block, after a barrier. Returns, the same in all threads,
  /// whether the results are as good as those of Householder's method in the
  /// panel's type.
  Bool solve(Int columns);

  /// Likewise, after `solve` of an f64 panel. If it `isWanted` and may help,
  /// keeps that R and returns true. The next inputs are then those of A R^-1,
  /// and the results those of A.
  Bool tryToPrecondition(Bool isWanted, Int columns);
  Bool isPreconditioned() const { return hasKeptR; }
  /// By one warp: multiplies 32 rows by that R^-1.
  void precondition(const SharedTile &rows) const;

  // The results. H holds R and V1. All but M have the panel's type.
  Number getH(Int row, Int column) const;
  Number getT(Int row, Int column) const;
  /// Columns are contiguous. If A2 is zero, they may hold any numbers.
  Ptr getM(Int row, Int column) const { return getRow(m, column) + row; }

private:
  using Column = Registers<Number>;
  /// The padding of its last row has room for the flag.
  static constexpr int kGramElements = 32 * 33;
  static Ptr getRow(Ptr matrix, Int j) { return matrix + j * kStride; }
  Number loadTop(Int row, Int column) const;
  Bool isZero(Int column) const;
  Number loadR(Int row, Int column) const;
  Number maskReflector(Int column, Number value) const;

  void endStage();
  void runSteps(int lag, function_ref<void(Int j, int length)> step);
  void stepCholesky(Column &column, Int j, int length);
  void stepLu(Column &column, Int j, int length);
  Number stepSolve(Column &row, Int j, int length);
  void runCholesky();
  void runLu();
  void runSolve();
  Number getCondition() const;
  Bool isInRange(Int columns) const;
  Bool isAccurate(Int columns) const;

  Builder &b;
  const Team &team;
  Type element;
  Int lane, warp;
  Var<Bool> isTriangular, hasKeptR;
  Ptr gram;
  SharedTile top;
  Ptr pivots, scales, norms;
  /// Row j starts at its diagonal entry.
  Ptr schur, k, x;
  /// Stored by columns. Those of `t` are padded as the rows of `gram` are.
  Ptr m, u, t;
  /// Rows like those of `schur`, and then the inverses of their first entries.
  Ptr keptR;
};

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_PANEL_GRAMFACTORS_H

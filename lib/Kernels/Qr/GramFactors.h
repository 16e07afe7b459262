//===- GramFactors.h - Reflectors from a Gram matrix ------------*- C++ -*-===//

#ifndef KX_KERNELS_QR_GRAMFACTORS_H
#define KX_KERNELS_QR_GRAMFACTORS_H

#include "Elimination.h"
#include "Kx/Kernels/Layouts/SharedTile.h"

namespace mlir::kx {

/// The 32 x 32 part of the method, in a block's shared memory and in f64. With
/// A = (A1; A2), it finds R, the top V1 of V, T, and M with V2 = A2 M.
class GramFactors {
public:
  static constexpr int kStrideOfM = 34;
  /// The f64 values of `work`, which may be in other use until `eliminate`.
  static constexpr int kWorkElements =
      2 * Elimination::kSharedElements + 32 * kStrideOfM;
  /// The f64 values from `getGram(0, 0)` to `getBelowFlag()`.
  static constexpr int kGramElements = 32 * 36;

  GramFactors(Ptr work, bool hasWideMma);

  // The inputs: all of A^T A, A1 in f32, and a number that is zero only if A is
  // zero below its diagonal.
  Ptr getGram(Int row, Int column) const;
  const SharedTile &getTop() const { return top; }
  Ptr getBelowFlag() const { return gram + (kGramElements - 1); }

  /// By the whole block, after a barrier.
  void eliminate();
  /// By the whole block. Returns, the same in all threads, whether the results
  /// are as good as those of Householder's method in f32.
  Bool finish() const;

  // The results. H holds R and V1. All but M are f32.
  Real getH(Int row, Int column) const;
  Real getTau(Int column) const;
  /// A column is contiguous.
  Ptr getM(Int row, Int column) const;
  /// By the whole block. Hands each thread pairs of adjacent entries.
  void computeT(function_ref<void(Int row, Int column, ArrayRef<Real>)> use);

private:
  void endStep() const;
  void runCholesky();
  void runLu();
  Real loadTop(Int row, Int column) const;
  Bool isZero(Int column) const;
  Real maskReflector(Int column, Real value) const;
  Real getSignedInverseNorm(Int j) const { return (scales + 2 * j).load(); }
  Real getInverseHead(Int j) const { return (scales + 2 * j + 1).load(); }
  Reals multiply(function_ref<Real(Int, Int)> getLeft,
                 function_ref<Real(Int, Int)> getRight) const;

  Builder &b;
  bool hasWideMma;
  Int lane, warp;
  Bool isTriangular;
  Ptr gram;
  SharedTile top;
  Ptr inverseNorms, scales, m;
  Elimination cholesky, lu;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_GRAMFACTORS_H

//===- Elimination.h - Gaussian elimination by four warps--------*- C++ -*-===//

#ifndef KX_KERNELS_QR_ELIMINATION_H
#define KX_KERNELS_QR_ELIMINATION_H

#include "Kx/Kernels/Builder/Memory.h"

namespace mlir::kx {

/// Eliminates a 32 x 32 matrix of f64 in four warps' registers, without
/// pivoting. The places that fall free take the inverses of the two triangular
/// factors. With unit diagonals, these are L^-1 on the left and U^-1 on the
/// right.
///
/// Step j publishes row and column j in shared memory, which then has all the
/// results: the pivot's row and column from the diagonal on, and before it row
/// j of L^-1 and column j of U^-1.
class Elimination {
public:
  static constexpr int kOrder = 32;
  static constexpr int kSharedElements = 2 * kOrder * kOrder;

  explicit Elimination(Ptr shared) : shared(shared) {}

  /// What a step does after a row and column have been published.
  struct Rules {
    /// Must wait for at least the four warps.
    function_ref<void(Int j)> barrier;
    /// Returns the pivot for the diagonal entry. It may first add to the
    /// thread's entries of the row, from `first` on, and must leave those
    /// before column j.
    function_ref<Real(Int j, Real diagonal, MutableArrayRef<Real> row,
                      int first)>
        getPivot;
    function_ref<void(Int j, Real pivot, Real inverse)> finish;
    bool needsLeftInverse;
  };
  void run(function_ref<Real(Int row, Int column)> getEntry,
           const Rules &rules) const;

  /// Entry `index` of what step j has published.
  Ptr getRowEntry(Int j, Int index) const;
  Ptr getColumnEntry(Int j, Int index) const;
  /// The four entries of step j's row that this thread has the columns of.
  Reals loadRow(Int j) const;
  /// The column of the thread's entry `q` of a row.
  static Int getColumn(Builder &b, int q);

private:
  void step(Registers<Real> &tile, Int j, int q, const Rules &rules) const;

  Ptr shared;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_ELIMINATION_H

//===- RowWeights.h - The scale of each row's error -------------*- C++ -*-===//
//
// Householder QR keeps a row's digits only if no heavier row follows it. So a
// row's weight is the largest norm of any row from it on: for rows in falling
// order, its own.
//
//===----------------------------------------------------------------------===//

#ifndef KX_TOOLS_KX_CHECKS_ROWWEIGHTS_H
#define KX_TOOLS_KX_CHECKS_ROWWEIGHTS_H

#include "Matrix.h"

namespace kx {

/// It takes the magnitudes of matrices, whose columns have been divided as
/// those of A were.
class RowWeights {
public:
  /// `exponents` are from `equilibrate`, and `type` is that of the factors.
  RowWeights(Matrix<double> a, llvm::ArrayRef<int> exponents, KxType type);

  Wide operator[](int64_t row) const { return weights[row]; }

  /// The largest norm of a row of `error`, over that row's weight.
  double measure(Matrix<double> error) const;

  /// The most that one reflection of H can add to a row, over that row's
  /// weight. Rounding that sum is an error that no algorithm avoids but by
  /// luck.
  double getGrowth(Matrix<double> h) const;

private:
  std::vector<Wide> sumRowSquares(Matrix<double> &matrix) const;

  llvm::ArrayRef<int> exponents;
  std::vector<Wide> weights;
};

/// Whether a pivot of H has lost half the digits of `eps` to cancellation.
/// Rounding then steers the reflections that follow, and with them the growth.
bool hasCancelledPivot(Matrix<double> h, double eps);

} // namespace kx

#endif // KX_TOOLS_KX_CHECKS_ROWWEIGHTS_H

//===- Gram.h - The reference of a wide Gram panel --------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTOLOOPS_GRAM_H
#define KX_LIB_CONVERSION_KXTOLOOPS_GRAM_H

#include "LoopBuilder.h"

namespace mlir::kx::loops {

/// The `first` of `kx.factor_gram`.
struct FirstTry {
  Matrix p, inverse;
  Vector nudges;

  explicit FirstTry(const Matrix &all);
  /// `a` is of `element`.
  Matrix nudge(const Matrix &a, Type element) const;
};

/// The operands of a Gram stage, for one matrix of at most `most` columns.
struct GramOperands {
  int most;
  Type element;
  Matrix a, g;
  std::optional<FirstTry> first;
};

void formGram(LoopBuilder &b, const GramOperands &operands);
/// Returns whether the matrix passes. In a first try, it is not told of
/// `first`.
Bool factorGram(LoopBuilder &b, const GramOperands &operands, const Matrix &h,
                const std::optional<Vector> &tau, bool positive);
/// Writes `first` before the first try, and returns `again`.
Bool prepareSecondTry(LoopBuilder &b, const GramOperands &operands);

} // namespace mlir::kx::loops

#endif // KX_LIB_CONVERSION_KXTOLOOPS_GRAM_H

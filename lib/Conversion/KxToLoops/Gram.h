//===- Gram.h - The reference of kx.factor_gram -----------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTOLOOPS_GRAM_H
#define KX_LIB_CONVERSION_KXTOLOOPS_GRAM_H

#include "LoopBuilder.h"

namespace mlir::kx::loops {

/// For one matrix of at most `most` columns. Returns whether it passes.
Bool factorGram(LoopBuilder &b, int most, Type element, const Matrix &a,
                const Matrix &g, const Matrix &h,
                const std::optional<Vector> &tau, bool positive);

} // namespace mlir::kx::loops

#endif // KX_LIB_CONVERSION_KXTOLOOPS_GRAM_H

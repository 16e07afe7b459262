//===- Products.h - Reference sums and matrix products ----------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTOLOOPS_PRODUCTS_H
#define KX_LIB_CONVERSION_KXTOLOOPS_PRODUCTS_H

#include "LoopBuilder.h"

namespace mlir::kx::loops {

/// Receives the row, the column and the value of an element of a product.
using ElementFn = function_ref<void(Int, Int, Number)>;

Number sum(LoopBuilder &b, Range range, function_ref<Number(Int)> term);
Number sumSquares(LoopBuilder &b, Range range, function_ref<Number(Int)> entry);
/// The largest magnitude, or a NaN.
Number findLargest(LoopBuilder &b, Range range,
                   function_ref<Number(Int)> entry);

/// A power of two that brings `largest` to within 2^-500 and 2^500, where a sum
/// of squares neither overflows nor underflows.
Number getSafeScale(Number largest);

/// Computes the row x^T A, for one strip of columns at a time, and hands each
/// strip to `consume`, which may overwrite those columns of A.
void combineRows(LoopBuilder &b, const Vector &x, const Matrix &a,
                 function_ref<void(Range, const Vector &)> consume);

/// Hands each element of `lhs` `rhs` to `consume`, walking the rows of `rhs`.
void multiply(LoopBuilder &b, const Matrix &lhs, const Matrix &rhs,
              ElementFn consume);

/// The same for `lhs` `rhs`^T.
void multiplyByTranspose(LoopBuilder &b, const Matrix &lhs, const Matrix &rhs,
                         ElementFn consume);

void copy(LoopBuilder &b, const Matrix &source, const Matrix &target);

} // namespace mlir::kx::loops

#endif // KX_LIB_CONVERSION_KXTOLOOPS_PRODUCTS_H

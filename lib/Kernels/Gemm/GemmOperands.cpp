//===- GemmOperands.cpp - Elements of a product's operands ----------------===//

#include "Kx/Kernels/Gemm/Gemm.h"

namespace mlir::kx {

Bool hasRealFactors(Builder &host, MatmulOp op) {
  Bool areReal = host.boolean(true);
  for (Value factor : {op.getAlpha(), op.getBeta()})
    if (factor)
      areReal = areReal & !hasImaginaryPart({host, factor});
  return areReal;
}

/// Each entry's parts become neighbours in its row.
static void viewAsReal(Batch &batch) {
  Matrix &first = batch.first;
  first.data = first.data.as(getPartType(first.getElementType()));
  for (Int *count : {&first.columns, &first.rowStride, &batch.stride})
    *count = *count * 2;
  first.columnStride = first.columnStride.constant(1);
}

GemmOperands GemmOperands::embed() const {
  GemmOperands real = *this;
  real.output.sumType = getPartType(output.sumType);
  real.output.alpha = getRealPart(output.alpha);
  viewAsReal(real.output.d);
  if (output.c) {
    real.output.beta = getRealPart(output.beta);
    viewAsReal(*real.output.c);
  }
  if (split)
    viewAsReal(real.split->partials);
  return real;
}

Number GemmOperands::loadLeft(Int matrix, Int row, Int k) const {
  int terms = getTermsPerEntry();
  Matrix a = transposeA ? lhs[matrix].transposed() : lhs[matrix];
  Number entry = conjIf(conjugateA, a.at(row, k / terms).load());
  if (terms == 1)
    return entry;
  return select(k % 2 == 0, getParts(entry)[0], getParts(entry)[1]);
}

Number GemmOperands::loadRight(Int matrix, Int k, Int column) const {
  int terms = getTermsPerEntry();
  Matrix b = transposeB ? rhs[matrix].transposed() : rhs[matrix];
  Number entry = conjIf(conjugateB, b.at(k / terms, column / terms).load());
  if (terms == 1)
    return entry;
  Numbers parts = getParts(entry);
  return select(k % 2 == column % 2, parts[0],
                select(k % 2 == 0, parts[1], -parts[1]));
}

} // namespace mlir::kx

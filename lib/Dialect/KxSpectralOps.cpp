//===- KxSpectralOps.cpp - Verifiers of the stages of eigh and svd --------===//

#include "Kx/Dialect/Kx.h"
#include "Verification.h"

using namespace mlir;
using namespace mlir::kx;

template <typename OpTy>
static LogicalResult verifyVectors(OpTy op) {
  if (static_cast<bool>(op.getU()) != (op.getV() && op.getBidiagonal()))
    return op.emitOpError("takes u exactly if it takes v and is bidiagonal");
  return success();
}

static LogicalResult verifyRows(Operation *op, StringRef name, Value operand,
                                int64_t rows) {
  return verifyShape(op, name, operand,
                     {ShapedType::kDynamic, rows, ShapedType::kDynamic});
}

LogicalResult DiagonalizeOp::verify() {
  for (Value vectors : {getV(), getU()})
    if (vectors &&
        getPartType(getElementType(vectors)) != getElementType(getD()))
      return emitOpError("needs vectors of the precision of D, but has ")
             << vectors.getType();
  return verifyVectors(*this);
}

LogicalResult SolveSpectrumOp::verify() {
  if (static_cast<bool>(getU()) != (getV() && getSingular()))
    return emitOpError("takes u exactly if it takes v and is singular");
  int64_t m = getA().getType().getDimSize(1),
          n = getA().getType().getDimSize(2);
  if (ShapedType::isStatic(m) && ShapedType::isStatic(n) &&
      (getSingular() ? m < n : m != n))
    return emitOpError("needs a square A, or a tall one if it is singular");
  return success();
}

LogicalResult SolveBlocksOp::verify() {
  if (failed(verifyVectors(*this)))
    return failure();
  return verifyRows(*this, "spectrum", getSpectrum(), kSpectrumRows);
}

LogicalResult MergeBlocksOp::verify() {
  if (failed(verifyRows(*this, "spectrum", getSpectrum(), kSpectrumRows)))
    return failure();
  return verifyRows(*this, "terms", getTerms(), kTermRows);
}

LogicalResult FormFactorsOp::verify() {
  return verifyRows(*this, "terms", getTerms(), kTermRows);
}

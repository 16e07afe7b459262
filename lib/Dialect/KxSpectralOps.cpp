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

template <typename OpTy>
static LogicalResult verifyBlocks(OpTy op) {
  return success(
      succeeded(verifyVectors(op)) &&
      succeeded(verifyShape(op, "spectrum", op.getSpectrum(),
                            {ShapedType::kDynamic, kSpectrumRows,
                             ShapedType::kDynamic})));
}

LogicalResult DiagonalizeOp::verify() {
  for (Value vectors : {getV(), getU()})
    if (vectors && getPartType(getElementType(vectors)) != getElementType(getD()))
      return emitOpError("needs vectors of the precision of D, but has ")
             << vectors.getType();
  return verifyVectors(*this);
}

LogicalResult SolveBlocksOp::verify() { return verifyBlocks(*this); }

LogicalResult MergeBlocksOp::verify() {
  return getV() ? verifyBlocks(*this) : emitOpError("needs v");
}

//===- Solvers.cpp - Q from the right -------------------------------------===//

#include "Expansions.h"
#include "Tile/Views.h"

namespace mlir::kx {

/// C op(Q) is the conjugate transpose of op(Q)^H C^H.
bool expand(Builder &b, ApplyQOp op) {
  if (!op.getRight())
    return false;
  Value c = getTranspose(b, op.getC());
  Value d = op.getD() == op.getC() ? c : getTranspose(b, op.getD());
  bool conjugates = isComplex(d.getType());
  if (conjugates)
    ConjugateOp::create(b, std::exchange(c, d), d);
  ApplyQOp::create(b, TypeRange(), op.getH(), op.getTau(), c, d,
                   /*right=*/false, !op.getTranspose(), op.getSchedulesAttr(),
                   op.getPrecisionAttr());
  if (conjugates)
    ConjugateOp::create(b, d, d);
  return true;
}

} // namespace mlir::kx

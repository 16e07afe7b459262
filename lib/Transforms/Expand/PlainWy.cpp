//===- PlainWy.cpp - The plain WY stages as matmuls -----------------------===//

#include "Expansions.h"
#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Tile/PlainFactors.h"

namespace mlir::kx {

bool expand(Builder &b, BuildWyOp op) {
  Operation *previous = getPreviousEffect(op);
  if (!op.isPlain() || (previous && continuesRun(previous, op)))
    return false;
  PlainFactors{op.getV(), op.getT(), Value(), op.getPrecision()}.build(
      b, op.getH(), op.getTau(),
      findSizeBound(op.getT(), 1).value_or(INT64_MAX));
  return true;
}

bool expand(Builder &b, ApplyWyOp op) {
  if (!op.isPlain())
    return false;
  PlainFactors{op.getV(), op.getT(), op.getWork(), op.getPrecision()}.apply(
      b, op.getC(), op.getD(), op.getInverse());
  return true;
}

bool expand(Builder &b, ExpandWyOp op) {
  if (!op.isPlain())
    return false;
  PlainFactors{op.getV(), op.getT(), op.getWork()}.expand(b, op.getQ(),
                                                          {b, op.getOrder()});
  return true;
}

} // namespace mlir::kx

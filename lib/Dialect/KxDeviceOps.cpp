//===- KxDeviceOps.cpp - Verifiers of the device instructions -------------===//

#include "Kx/Dialect/Kx.h"

using namespace mlir;
using namespace mlir::kx;

LogicalResult WarpgroupMmaOp::verify() {
  size_t products = getOffsets().size();
  if (products == 0 || getLhs().size() != 4 * products)
    return emitOpError() << "needs four registers for each of its " << products
                         << " products, but has " << getLhs().size();
  if (getNumResults() != 16 && getNumResults() != 32)
    return emitOpError() << "gives 16 or 32 sums, but has " << getNumResults();
  for (int32_t offset : getOffsets())
    if (offset < 0 || offset % 32 != 0)
      return emitOpError() << "needs offsets that are multiples of 32, but has "
                           << offset;
  return success();
}

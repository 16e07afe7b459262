//===- KxDeviceOps.cpp - Verifiers of the device instructions -------------===//

#include "Kx/Dialect/Kx.h"

using namespace mlir;
using namespace mlir::kx;

LogicalResult WarpgroupMmaOp::verify() {
  size_t products = getOffsets().size();
  if (products == 0 || getLhs().size() != 4 * products)
    return emitOpError() << "needs four registers for each of its " << products
                         << " products, but has " << getLhs().size();
  if (!llvm::is_contained({16, 32, 64, 96}, getNumResults()))
    return emitOpError() << "gives 16, 32, 64 or 96 sums, but has "
                         << getNumResults();
  for (int32_t offset : getOffsets())
    if (offset < 0 || offset % 32 != 0)
      return emitOpError() << "needs offsets that are multiples of 32, but has "
                           << offset;
  return success();
}

LogicalResult WarpgroupMmaAsyncOp::verify() {
  size_t sums = getNumResults();
  if (sums == 0 || sums > 128 || sums % 32 != 0)
    return emitOpError() << "gives 32, 64, 96 or 128 sums, but has " << sums;
  if (!getAddend().empty() && getAddend().size() != sums)
    return emitOpError() << "has " << sums << " sums, but "
                         << getAddend().size() << " addends";
  Type lhs = getLhsType(), rhs = getRhsType();
  auto isByte = llvm::IsaPred<Float8E4M3FNType, Float8E5M2Type>;
  if (!(isByte(lhs) && isByte(rhs)) &&
      !(lhs == rhs && isa<Float16Type, BFloat16Type, FloatTF32Type>(lhs)))
    return emitOpError() << "cannot multiply " << lhs << " by " << rhs;
  if ((getTransposeLhs() || getTransposeRhs()) && !lhs.isFloat(16))
    return emitOpError() << "cannot transpose " << lhs;
  return success();
}

LogicalResult AwaitSumsOp::verify() {
  if (getNumResults() < 2 || getNumResults() != getNumOperands())
    return emitOpError() << "returns its 2 or more operands, but has "
                         << getNumOperands() << " and " << getNumResults()
                         << " results";
  return success();
}

//===- Guards.cpp - What holds whenever an op runs ------------------------===//

#include "Guards.h"

#include "ShapeComputation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace mlir::kx {

/// The guards that together say the same as `guard`, if it has any.
static SmallVector<Guard, 2> takeApart(Guard guard) {
  auto [condition, holds] = guard;
  Operation *op = condition.getDefiningOp();
  if (!op)
    return {};
  if (isa<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_One()))
    return {{op->getOperand(0), !holds}};
  if (holds ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op))
    return {{op->getOperand(0), holds}, {op->getOperand(1), holds}};
  return {};
}

SmallVector<Guard> findGuards(Operation *op, func::FuncOp function) {
  SetVector<Guard, SmallVector<Guard>> all;
  for (Region *region = op->getParentRegion(); region != &function.getBody();
       region = region->getParentRegion())
    if (auto branch = dyn_cast<scf::IfOp>(region->getParentOp()))
      all.insert({branch.getCondition(), region == &branch.getThenRegion()});
  for (size_t next = 0; next < all.size(); ++next)
    if (!followsFromShapes(all[next].getPointer(), function))
      all.insert_range(takeApart(all[next]));
  return all.takeVector();
}

} // namespace mlir::kx

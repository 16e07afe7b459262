//===- Operands.cpp - Where a stage finds its operands --------------------===//

#include "Operands.h"

namespace mlir::kx {

Batch Operands::passBatch(Value memref) {
  Layout layout = getLayout(memref);
  size_t rank = layout.sizes.size();
  Batch batch;
  Matrix &first = batch.first;
  first.data = passPointer(memref);
  Builder &device = first.data.getBuilder();
  batch.size = pass(layout.sizes.front());
  batch.stride = pass(layout.strides.front());
  first.rows = rank > 2 ? pass(layout.sizes[1]) : device.i64(1);
  first.rowStride = rank > 2 ? pass(layout.strides[1]) : device.i64(0);
  first.columns = rank > 1 ? pass(layout.sizes.back()) : device.i64(1);
  first.columnStride = rank > 1 ? pass(layout.strides.back()) : device.i64(1);
  return batch;
}

Selection Operands::passSelection() {
  Selection selection;
  for (auto where = kernel->getParentOfType<WhereOp>(); where;
       where = where->getParentOfType<WhereOp>())
    selection.tests.emplace_back(passBatch(where.getFlags()), where.getValue());
  return selection;
}

} // namespace mlir::kx

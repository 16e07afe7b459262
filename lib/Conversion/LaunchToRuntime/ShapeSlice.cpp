//===- ShapeSlice.cpp - The part of a function that needs no data ---------===//

#include "ShapeSlice.h"

#include "Kx/Dialect/Kx.h"

#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace mlir::kx;
using namespace mlir::kx::host;

static LogicalResult refuse(Operation *root, Location cause) {
  InFlightDiagnostic error =
      emitError(root->getLoc())
      << "'" << root->getName()
      << "' must follow from the shapes of the function's inputs";
  error.attachNote(cause) << "it depends on this";
  return error;
}

FailureOr<ShapeSlice> ShapeSlice::of(ArrayRef<Operation *> roots,
                                     ArrayRef<Value> unknown) {
  ShapeSlice slice;
  SetVector<Operation *> &ops = slice.ops;
  size_t next = 0;
  for (Operation *root : roots) {
    for (ops.insert(root); next < ops.size(); ++next) {
      Operation *op = ops[next];
      // The ops inside a region are judged one by one, as they are needed.
      if (op != root && !isMemoryEffectFree(op) && !isa<WorkspaceOp>(op) &&
          !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>())
        return refuse(root, op->getLoc());

      auto shape = dyn_cast<ResultShapeOp>(op);
      for (Value operand : shape ? shape.getSizes() : op->getOperands()) {
        if (llvm::is_contained(unknown, operand))
          return refuse(root, operand.getLoc());
        if (Operation *definition = operand.getDefiningOp())
          ops.insert(definition);
      }
      for (Region &region : op->getRegions())
        for (Block &block : region)
          if (block.mightHaveTerminator())
            ops.insert(block.getTerminator());
      if (!isa<func::FuncOp>(op->getParentOp()))
        ops.insert(op->getParentOp());
    }
  }
  return slice;
}

Operation *ShapeSlice::clone(OpBuilder &builder, Operation *op,
                             IRMapping &mapping) const {
  Operation *copy = builder.clone(*op, mapping);
  op->walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *nested) {
    if (contains(nested))
      return WalkResult::advance();
    Operation *unwanted = mapping.lookup(nested);
    unwanted->dropAllUses();
    unwanted->erase();
    return WalkResult::skip();
  });
  return copy;
}

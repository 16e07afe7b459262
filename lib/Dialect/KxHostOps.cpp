//===- KxHostOps.cpp - Verifiers and folds of the host ops ----------------===//

#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::kx;

static LogicalResult verifyInEntryBlock(Operation *op) {
  if (!isa<FunctionOpInterface>(op->getParentOp()) ||
      !op->getBlock()->isEntryBlock())
    return op->emitOpError() << "must be in the entry block of a function";
  return success();
}

LogicalResult RequireOp::verify() {
  size_t holes = getMessage().count("{}");
  if (holes != getValues().size())
    return emitOpError() << "has " << holes << " '{}' in its message, but "
                         << getValues().size() << " values";
  return success();
}

LogicalResult RequireOp::canonicalize(RequireOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult ResultShapeOp::verify() {
  if (failed(verifyInEntryBlock(*this)))
    return failure();
  auto function = cast<FunctionOpInterface>((*this)->getParentOp());
  auto argument = dyn_cast<BlockArgument>(getOutput());
  if (!argument || argument.getOwner() != (*this)->getBlock() ||
      !function.getArgAttr(argument.getArgNumber(), KxDialect::kOutputAttrName))
    return emitOpError() << "must name an argument marked "
                         << KxDialect::kOutputAttrName;
  size_t count = getOutput().getType().getNumDynamicDims();
  if (count != getSizes().size())
    return emitOpError() << "needs " << count << " sizes for "
                         << getOutput().getType() << ", but has "
                         << getSizes().size();
  if (llvm::count_if(argument.getUsers(), llvm::IsaPred<ResultShapeOp>) > 1)
    return emitOpError() << "must be the only one for argument "
                         << argument.getArgNumber();
  return success();
}

LogicalResult WorkspaceOp::verify() {
  if (failed(verifyInEntryBlock(*this)))
    return failure();
  if (*(*this)->getBlock()->getOps<WorkspaceOp>().begin() != *this)
    return emitOpError() << "must be the only one in its function";
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  // Nothing is left to check once the module has been compiled.
  Operation *root =
      symbols.lookupNearestSymbolFrom(*this, getKernel().getRootReference());
  if (isa_and_present<gpu::BinaryOp>(root))
    return success();

  auto kernel =
      symbols.lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(*this, getKernel());
  if (!kernel)
    return emitOpError() << getKernel() << " does not name an llvm.func";
  if (isa<gpu::GPUModuleOp>(root) &&
      kernel.getNumArguments() != getArguments().size())
    return emitOpError() << "passes " << getArguments().size()
                         << " arguments, but " << getKernel() << " takes "
                         << kernel.getNumArguments();
  return success();
}

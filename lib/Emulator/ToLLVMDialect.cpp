//===- ToLLVMDialect.cpp - A kernel's scf, arith and math ops -------------===//

#include "Lowering.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::kx::emulator {

/// Lowering a region op moves all that follows it into a new block. From the
/// last op to the first that takes linear time, and not quadratic.
static void flattenRegions(LLVM::LLVMFuncOp function) {
  RewritePatternSet set(function.getContext());
  populateSCFToControlFlowConversionPatterns(set);
  FrozenRewritePatternSet patterns(std::move(set));
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();

  SmallVector<Operation *> ops;
  function.getBody().walk<WalkOrder::PreOrder, ReverseIterator>(
      [&](Operation *op) {
        if (op->getNumRegions())
          ops.push_back(op);
      });
  // An op that stays is reported with the others that have no model.
  PatternRewriter rewriter(function.getContext());
  for (Operation *op : ops)
    (void)applicator.matchAndRewrite(op, rewriter);
}

LogicalResult lowerToLLVMDialect(LLVM::LLVMFuncOp function) {
  flattenRegions(function);

  MLIRContext *context = function.getContext();
  LLVMTypeConverter converter(context);
  RewritePatternSet patterns(context);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  ConversionTarget target(*context);
  target.addLegalDialect<LLVM::LLVMDialect>();
  return applyPartialConversion(function, target, std::move(patterns));
}

} // namespace mlir::kx::emulator

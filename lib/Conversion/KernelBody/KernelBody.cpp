//===- KernelBody.cpp - What the GPU and the emulator share ---------------===//

#include "Kx/Conversion/KernelBody.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"

using namespace mlir;

/// Lowering an scf op moves the rest of its block. A kernel is one long block,
/// so only going from last to first takes linear time.
static void lowerStructuredControlFlow(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();

  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (op->getNumRegions() && isa<scf::SCFDialect>(op->getDialect()))
      ops.push_back(op);
  });
  PatternRewriter rewriter(root->getContext());
  for (Operation *op : ops)
    (void)applicator.matchAndRewrite(op, rewriter);
}

RewritePatternSet kx::prepareKernelBody(Operation *root,
                                        const LLVMTypeConverter &converter) {
  // Most complex numbers are taken apart as soon as they are made.
  root->walk([](complex::CreateOp op) {
    if (op->use_empty())
      op.erase();
  });
  lowerStructuredControlFlow(root);
  RewritePatternSet patterns(root->getContext());
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  populateComplexToLLVMConversionPatterns(converter, patterns,
                                          complex::ComplexRangeFlags::basic);
  populateMathToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  return patterns;
}

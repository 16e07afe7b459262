//===- DeviceToLLVM.cpp - Kernel bodies to the LLVM and NVVM dialects -----===//

#include "Kx/Conversion/Passes.h"
#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/InlinePtx.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::kx {
#define GEN_PASS_DEF_CONVERTKXDEVICETOLLVMPASS
#include "Kx/Conversion/Passes.h.inc"
} // namespace mlir::kx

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
  // An op that is left is illegal in the conversion that follows.
  for (Operation *op : ops)
    (void)applicator.matchAndRewrite(op, rewriter);
}

namespace {
struct ConvertKxDeviceToLLVMPass
    : kx::impl::ConvertKxDeviceToLLVMPassBase<ConvertKxDeviceToLLVMPass> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    lowerStructuredControlFlow(getOperation());

    LLVMTypeConverter converter(context);
    RewritePatternSet patterns(context);
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    populateMathToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    populateNVVMToLLVMConversionPatterns(patterns);
    kx::populateInlinePtxPatterns(patterns);

    // An NVVM op is neither legal nor illegal: it stays if it has an intrinsic.
    ConversionTarget target(*context);
    target.addLegalDialect<LLVM::LLVMDialect>();
    target.addIllegalDialect<arith::ArithDialect, cf::ControlFlowDialect,
                             kx::KxDialect, scf::SCFDialect>();
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace

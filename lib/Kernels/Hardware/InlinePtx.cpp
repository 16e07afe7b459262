//===- InlinePtx.cpp - Assembly for instructions that NVVM lacks ----------===//

#include "Kx/Kernels/Hardware/InlinePtx.h"

#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kx;

static LogicalResult lowerStoreAsync(StoreAsyncOp op,
                                     PatternRewriter &rewriter) {
  auto sharedAddress = [&](Value pointer) -> Value {
    return LLVM::PtrToIntOp::create(rewriter, op.getLoc(),
                                    rewriter.getI32Type(), pointer);
  };
  Value operands[] = {sharedAddress(op.getAddress()), op.getValue(),
                      sharedAddress(op.getBarrier())};
  Type type = op.getValue().getType();
  std::string assembly =
      llvm::formatv("st.async.weak.shared::cluster.mbarrier::complete_tx::"
                    "bytes.f{0} [$0], $1, [$2];",
                    type.getIntOrFloatBitWidth());
  StringRef constraints = type.isF64() ? "r,d,r,~{memory}" : "r,f,r,~{memory}";
  rewriter.replaceOpWithNewOp<LLVM::InlineAsmOp>(
      op, TypeRange(), operands, assembly, constraints,
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
  return success();
}

void kx::populateInlinePtxPatterns(RewritePatternSet &patterns) {
  patterns.add(lowerStoreAsync);
}

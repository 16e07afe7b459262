//===- KxToCublasLt.cpp - Offer matmuls to cuBLASLt -----------------------===//

#include "Kx/Conversion/Passes.h"
#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::kx {
#define GEN_PASS_DEF_CONVERTKXTOCUBLASLTPASS
#include "Kx/Conversion/Passes.h.inc"
} // namespace mlir::kx

using namespace mlir;
using namespace mlir::kx;

/// With less, cuBLASLt leaves out some of its Hopper kernels.
constexpr int64_t kScratchBytes = 32 << 20;

static bool isNormalized(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref && memref.getRank() == 3 && memref.isLastDimUnitStride();
}

/// The op that a library call can stand in for: `matmul`, or its kernel. Null
/// if it shares that kernel.
static Operation *getReplaceable(MatmulOp matmul) {
  auto kernel = matmul->getParentOfType<KernelOp>();
  if (!kernel)
    return matmul;
  return llvm::hasSingleElement(*kernel.getBody()) &&
                 matmul->getParentOp() == kernel
             ? kernel.getOperation()
             : nullptr;
}

static LogicalResult offer(MatmulOp matmul) {
  Backend backend = matmul.getBackend().value_or(Backend::Auto);
  if (backend == Backend::Generated)
    return success();
  bool required = backend == Backend::CublasLt;
  auto decline = [&](StringRef reason) -> LogicalResult {
    if (!required)
      return success();
    return matmul.emitOpError() << "asks for cuBLASLt, but " << reason;
  };
  if (!isNormalized(matmul.getD().getType()) ||
      !llvm::all_of(matmul.getInputs().getTypes(), isNormalized))
    return decline("its operands are not memrefs of rank 3 with unit column "
                   "stride; run --kx-normalize-operands first");
  Operation *original = getReplaceable(matmul);
  if (!original)
    return decline("it shares a kx.kernel with other ops");

  ImplicitLocOpBuilder builder(matmul.getLoc(), original);
  Value scratch = ScratchOp::create(
      builder, MemRefType::get({kScratchBytes}, builder.getI8Type()));
  Value ran = CublasLtOp::create(builder, builder.getI1Type(), matmul.getA(),
                                 matmul.getB(), matmul.getC(), matmul.getD(),
                                 matmul.getAlpha(), matmul.getBeta(), scratch,
                                 matmul.getTransposeA(), matmul.getTransposeB(),
                                 required, matmul.getAutotune());
  // With k = 0 even a required call declines.
  auto a = cast<MemRefType>(matmul.getA().getType());
  if (required && a.getDimSize(matmul.getTransposeA() ? 1 : 2) > 0) {
    original->erase();
    return success();
  }
  auto branch = scf::IfOp::create(builder, ran, /*withElseRegion=*/true);
  original->moveBefore(branch.elseYield());
  matmul.setBackend(Backend::Generated);
  matmul.setAutotune(false);
  return success();
}

namespace {
struct ConvertKxToCublasLtPass
    : kx::impl::ConvertKxToCublasLtPassBase<ConvertKxToCublasLtPass> {
  void runOnOperation() override {
    SmallVector<MatmulOp> matmuls;
    getOperation().walk([&](MatmulOp op) { matmuls.push_back(op); });
    for (MatmulOp matmul : matmuls)
      if (failed(offer(matmul)))
        signalPassFailure();
  }
};
} // namespace

//===- KxToCublasLt.cpp - Offer matmuls to cuBLASLt -----------------------===//

#include "Kx/Conversion/Passes.h"
#include "Kx/Dialect/Fusion.h"
#include "Kx/Kernels/Builder/MemRefs.h"
#include "Kx/Kernels/Gemm/Gemm.h"
#include "Kx/Planning/GemmProblem.h"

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

/// The library takes matrices whose rows or columns are contiguous. C has the
/// order of D, and a bias needs rows.
static Bool hasLibraryLayouts(kx::Builder &b, MatmulOp op,
                              const LibraryForm &form) {
  auto hasRows = [&](Value memref) {
    return Layout::of(b, memref).strides[2] == 1;
  };
  auto hasLines = [&](Value memref) {
    return hasRows(memref) | (Layout::of(b, memref).strides[1] == 1);
  };
  Value c = form.c ? form.c : op.getD();
  Bool byRows = hasRows(c) & hasRows(op.getD());
  Bool byColumns =
      !(hasRows(c) | hasRows(op.getD())) & hasLines(c) & hasLines(op.getD());
  return hasLines(op.getA()) & hasLines(op.getB()) &
         (form.bias ? byRows & hasRows(form.bias) : byRows | byColumns);
}

static LogicalResult offer(MatmulOp matmul) {
  Backend backend = matmul.getBackend().value_or(Backend::Auto);
  std::optional<LibraryForm> form = matchLibraryForm(matmul);
  if (backend == Backend::Generated || !form)
    return success();
  // Which epilogues and conjugates the library has for a layout shows only at
  // run time.
  bool required = backend == Backend::CublasLt &&
                  matmul.getEpilogue().empty() && !matmul.getConjugateA() &&
                  !matmul.getConjugateB();
  auto decline = [&](StringRef reason) -> LogicalResult {
    if (!required)
      return success();
    return matmul.emitOpError() << "asks for cuBLASLt, but " << reason;
  };
  if (!isNormalized(matmul))
    return decline("its operands are not memrefs of rank 3; "
                   "run --kx-normalize-operands first");
  Operation *original = getReplaceable(matmul);
  if (!original)
    return decline("it shares a kx.kernel with other ops");

  kx::Builder builder(original);
  Value scratch = ScratchOp::create(
      builder, MemRefType::get({kScratchBytes}, builder.getI8Type()));
  auto activation = form->activation ? ActivationAttr::get(matmul.getContext(),
                                                           *form->activation)
                                     : nullptr;
  Bool isOffered = hasLibraryLayouts(builder, matmul, *form) &
                   hasRealFactors(builder, matmul);
  auto getReal = [&](Value factor) {
    return factor ? getRealPart({builder, factor}).getValue() : Value();
  };
  Value alpha = getReal(matmul.getAlpha()), beta = getReal(matmul.getBeta());
  Var<Bool> ran = builder.boolean(false);
  builder.when(isOffered, [&] {
    ran = {builder,
           CublasLtOp::create(
               builder, builder.getI1Type(), matmul.getA(), matmul.getB(),
               form->c, matmul.getD(), alpha, beta, form->bias, form->scaleA,
               form->scaleB, scratch, matmul.getTransposeA(),
               matmul.getTransposeB(), required, matmul.getAutotune(),
               activation, matmul.getAlgorithmAttr(), matmul.getConjugateA(),
               matmul.getConjugateB())};
  });
  // With k = 0 even a required call declines.
  auto a = cast<MemRefType>(matmul.getA().getType());
  if (required && isOffered.isAlways() &&
      a.getDimSize(matmul.getTransposeA() ? 1 : 2) > 0) {
    original->erase();
    return success();
  }
  auto branch =
      scf::IfOp::create(builder, ran.getValue(), /*withElseRegion=*/true);
  original->moveBefore(branch.elseYield());
  matmul.setBackend(Backend::Generated);
  matmul.setAutotune(false);
  matmul.removeAlgorithmAttr();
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

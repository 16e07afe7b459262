//===- KxToNVVM.cpp - From kx.kernel regions to kernels and launches ------===//

#include "Kx/Conversion/Passes.h"
#include "Kx/Dialect/Fusion.h"
#include "Lowerings.h"
#include "Stage.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::kx {

#define GEN_PASS_DEF_CONVERTKXTONVVMPASS
#include "Kx/Conversion/Passes.h.inc"

/// Leaves to the host all that it can compute.
static void hoistInvariants(KernelOp kernel) {
  Region &region = kernel.getRegion();
  region.walk<WalkOrder::PreOrder>([&](Operation *op) {
    bool isInvariant = llvm::none_of(op->getOperands(), [&](Value operand) {
      return region.isAncestor(operand.getParentRegion());
    });
    if (isInvariant && op->getNumResults() != 0 && isMemoryEffectFree(op) &&
        (op->getParentOp() == kernel || isSpeculatable(op)))
      op->moveBefore(kernel);
    return op->getNumRegions() == 0 || isStage(op) ? WalkResult::skip()
                                                   : WalkResult::advance();
  });
}

/// Whether `buffer` is an H or a tau that can stay in a panel's registers.
static bool staysInRegisters(Value buffer) {
  return llvm::any_of(buffer.getUsers(), [&](Operation *first) {
    auto panel = dyn_cast<PanelQrOp>(first);
    if (!panel || !panel.getTile() || panel.getTile().getGram())
      return false;
    SmallVector<Operation *> run = getRun(panel);
    return llvm::all_of(buffer.getUses(), [&](OpOperand &use) {
      Operation *user = use.getOwner();
      if (user == panel)
        return use != panel.getAMutable();
      return isa<memref::DeallocOp>(user) ||
             (llvm::is_contained(run, user) &&
              use.getOperandNumber() < countFactorOperands(user));
    });
  });
}

static WalkResult check(Operation *op) {
  if (isa<memref::AllocOp>(op) && !staysInRegisters(op->getResult(0)))
    return op->emitOpError("is in a kernel, but is no H or tau that a resident "
                           "panel hands on");
  auto apply = dyn_cast<ApplyQOp>(op);
  if (isa<PublicOpInterface>(op) && !isa<MatmulOp>(op) &&
      (!isNormalized(op) || (apply && apply.getRight())))
    return op->emitOpError("is not ready for a kernel; run "
                           "--kx-normalize-operands and --kx-decompose first");
  return success();
}

static LogicalResult lowerKernel(KernelOp kernel, KernelTable &kernels) {
  hoistInvariants(kernel);
  if (kernel.walk(check).wasInterrupted())
    return failure();
  SmallVector<Operation *> ops;
  for (Operation &op : kernel.getRegion().getOps())
    if (!isa<memref::AllocOp, memref::DeallocOp>(op))
      ops.push_back(&op);
  if (ops.empty())
    return success();
  Operation *first = ops.front();
  bool isOwned = !isStage(first) || getRun(first) != ops;
  bool isLinalg = isa<linalg::LinalgOp>(first) && !isa<linalg::FillOp>(first);
  if (kernel->getParentOfType<WhereOp>() &&
      (isOwned || isLinalg ||
       isa<CondenseOp, CrewOpInterface, SplitHalvesOp>(first)))
    return refuseSelection(first);
  if (isOwned)
    return lowerOwnedKernel(kernel, kernels);
  if (auto gram = dyn_cast<FormGramOp>(first))
    return lowerFormGram(kernel, gram, kernels);
  if (auto split = dyn_cast<SplitHalvesOp>(first))
    return lowerHalves(kernel, split, kernels);
  if (auto project = dyn_cast<ProjectHalvesOp>(first))
    return lowerHalves(kernel, project, kernels);
  if (auto subtract = dyn_cast<SubtractHalvesOp>(first))
    return lowerHalves(kernel, subtract, kernels);
  if (auto condense = dyn_cast<CondenseOp>(first))
    return lowerCondense(kernel, condense, kernels);
  if (auto matmul = dyn_cast<MatmulOp>(first))
    return lowerMatmul(kernel, matmul, kernels);
  if (auto crew = dyn_cast<CrewOpInterface>(first))
    return lowerCrew(kernel, crew, kernels);
  if (auto panel = dyn_cast<PanelQrOp>(first); panel && !panel.getTile())
    return lowerStreamedPanel(kernel, panel, kernels);
  if (isLinalg)
    return lowerLinalg(kernel, first, kernels);
  KernelLaunch launch(kernel, kernels);
  FailureOr<Stage> stage = prepareStage(ops, launch);
  return failed(stage) ? failure() : launchAlone(*stage, launch);
}

namespace {
struct ConvertKxToNVVM : impl::ConvertKxToNVVMPassBase<ConvertKxToNVVM> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    std::optional<Chip> target = lookUpChip(chip, module.getLoc());
    if (!target)
      return signalPassFailure();
    if (target->isCpu()) {
      emitError(module.getLoc(), "chip 'cpu' runs no kernels; use "
                                 "--kx-lower-to-cpu, or name a GPU's chip");
      return signalPassFailure();
    }

    SmallVector<KernelOp> regions;
    module.walk([&](KernelOp kernel) { regions.push_back(kernel); });
    KernelTable kernels{*target, SymbolTable(module)};
    for (KernelOp kernel : regions) {
      if (failed(lowerKernel(kernel, kernels)))
        return signalPassFailure();
      kernel.erase();
    }
    // Their kernels read the flags themselves.
    IRRewriter rewriter(module);
    module.walk([&](WhereOp where) {
      rewriter.inlineBlockBefore(where.getBody(), where);
      rewriter.eraseOp(where);
    });
  }
};
} // namespace

} // namespace mlir::kx

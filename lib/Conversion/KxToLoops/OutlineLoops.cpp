//===- OutlineLoops.cpp - A function for each op's loops ------------------===//

#include "Kx/Conversion/Passes.h"
#include "LoopBuilder.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::kx {
#define GEN_PASS_DEF_KXOUTLINELOOPSPASS
#include "Kx/Conversion/Passes.h.inc"
} // namespace mlir::kx

using namespace mlir;

/// No op reads what another left in the stack's pool, so each function gets
/// storage of its own.
static bool isCloned(Operation *op) {
  return op->hasTrait<OpTrait::ConstantLike>() ||
         op->hasAttr(kx::loops::kPooledAttrName);
}

/// Returns the values that have become its arguments. Upstream's
/// `makeRegionIsolatedFromAbove` misses the uses in nested regions.
static SmallVector<Value> isolate(Region &region) {
  SetVector<Value> used;
  getUsedValuesDefinedAbove(region, used);
  auto builder = OpBuilder::atBlockBegin(&region.front());
  SmallVector<Value> captured;
  for (Value value : used) {
    Operation *op = value.getDefiningOp();
    Value inside;
    if (op && isCloned(op)) {
      inside = builder.clone(*op)->getResult(0);
    } else {
      inside = region.addArgument(value.getType(), value.getLoc());
      captured.push_back(value);
    }
    replaceAllUsesInRegionWith(value, inside, region);
  }
  return captured;
}

static void outline(scf::ExecuteRegionOp scope, SymbolTable &symbols) {
  IRRewriter rewriter(scope);
  Region &region = scope.getRegion();
  SmallVector<Value> captured = isolate(region);
  auto function = func::FuncOp::create(
      scope.getLoc(), "kx.loops",
      rewriter.getFunctionType(region.getArgumentTypes(), {}));
  function.setPrivate();
  function.setNoInline(true);
  function->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(scope.getContext(), LLVM::Linkage::Internal));
  symbols.insert(function);
  function.getBody().takeBody(region);

  rewriter.setInsertionPointToEnd(&function.front());
  rewriter.replaceOpWithNewOp<func::ReturnOp>(function.front().getTerminator());
  rewriter.setInsertionPoint(scope);
  rewriter.replaceOpWithNewOp<func::CallOp>(scope, function, captured);
}

namespace {
struct KxOutlineLoopsPass
    : kx::impl::KxOutlineLoopsPassBase<KxOutlineLoopsPass> {
  void runOnOperation() override {
    SmallVector<scf::ExecuteRegionOp> scopes;
    getOperation().walk([&](scf::ExecuteRegionOp scope) {
      if (scope.getNoInline() && scope.getNumResults() == 0 &&
          scope.getRegion().hasOneBlock())
        scopes.push_back(scope);
    });
    SymbolTable symbols(getOperation());
    for (scf::ExecuteRegionOp scope : scopes)
      outline(scope, symbols);
  }
};
} // namespace

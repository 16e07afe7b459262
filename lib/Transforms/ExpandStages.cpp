//===- ExpandStages.cpp - The plain WY stages as matmuls ------------------===//

#include "Kx/Dialect/Fusion.h"
#include "Kx/Transforms/Passes.h"
#include "Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXEXPANDSTAGESPASS
#include "Kx/Transforms/Passes.h.inc"

/// A single TF32 product fails QR's gates even for `fast`, so every matmul here
/// has full precision.
static MatmulOp createMatmul(Builder &b, ValueRange inputs, Value d,
                             Value alpha = {}) {
  auto op = MatmulOp::create(b, inputs, d);
  if (alpha)
    op.getAlphaMutable().assign(alpha);
  op.setPrecision(Precision::Full);
  return op;
}

/// D = V^T C. cuBLASLt may add a column's terms one after another. If they are
/// equal its error grows with their number, and passes QR's gate beyond this.
static void createProjection(Builder &b, Value v, Value c, Value d) {
  constexpr int kMaxLibraryRows = 8192;
  auto create = [&] {
    MatmulOp op = createMatmul(b, {v, c}, d);
    op.setTransposeA(true);
    return op;
  };
  b.when(
      getSize(b, v, 1) <= kMaxLibraryRows, [&] { create(); },
      [&] { create().setBackend(Backend::Generated); });
}

static void expand(BuildWyOp op) {
  Builder b(op.getLoc(), op->getBlock(), op->getIterator());
  UnpackVOp::create(b, op.getH(), op.getV());
  createProjection(b, op.getV(), op.getV(), op.getT());
  BuildTOp::create(b, op.getTau(), op.getT());
  op.erase();
}

static LogicalResult expand(ApplyWyOp op) {
  if (!op.getWork())
    return op.emitOpError("needs a work operand to expand to matmuls");
  Builder b(op.getLoc(), op->getBlock(), op->getIterator());
  Int k = getSize(b, op.getV(), 2);
  Span columns = Span::first(getSize(b, op.getC(), 2));
  Value w = getWindow(op.getWork(), {Span::first(k), columns});
  Value y = getWindow(op.getWork(), {{k, k}, columns});
  Real minusOne = b.real(op.getC().getType().getElementType(), -1);
  createProjection(b, op.getV(), op.getC(), w);
  createMatmul(b, {op.getT(), w}, y).setTransposeA(true);
  createMatmul(b, {op.getV(), y, op.getC()}, op.getD(), minusOne.getValue());
  op.erase();
  return success();
}

namespace {
struct KxExpandStages : impl::KxExpandStagesPassBase<KxExpandStages> {
  void runOnOperation() override {
    WalkResult result = getOperation().walk([](Operation *op) -> WalkResult {
      if (op->getParentOfType<KernelOp>())
        return success();
      if (auto apply = dyn_cast<ApplyWyOp>(op); apply && !apply.isSplit())
        return expand(apply);
      if (auto build = dyn_cast<BuildWyOp>(op);
          build && !build.isSplit() && !getResidentPanel(build))
        expand(build);
      return success();
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::kx

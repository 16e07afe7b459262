//===- KxToLoops.cpp - Ops and stages to reference loops ------------------===//
//
// Each op becomes a loop over its batch around a routine for one matrix.
//
//===----------------------------------------------------------------------===//

#include "Epilogue.h"
#include "Householder.h"
#include "Kx/Conversion/Passes.h"
#include "Kx/Dialect/Kx.h"
#include "Products.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::kx {
#define GEN_PASS_DEF_CONVERTKXTOLOOPSPASS
#include "Kx/Conversion/Passes.h.inc"
} // namespace mlir::kx

using namespace mlir;
using namespace mlir::kx;
using namespace mlir::kx::loops;

static void lower(LoopBuilder &b, MatmulOp op) {
  Scalar alpha = op.getAlpha() ? b.widen(op.getAlpha()) : b.real(1);
  Scalar beta = op.getBeta() ? b.widen(op.getBeta()) : b.real(1);
  b.forEachIndex(op.getD(), 2, [&](ValueRange batch) {
    Matrix lhs = b.matrix(op.getA(), batch), rhs = b.matrix(op.getB(), batch);
    Matrix d = b.matrix(op.getD(), batch);
    auto finish = [&](Scalar i, Scalar j, Scalar product) {
      Scalar result = alpha * product;
      if (op.getC()) {
        // With beta = 0, not even a NaN in C reaches D.
        Scalar withC = result + beta * b.matrix(op.getC(), batch)(i, j);
        result = select(beta.isNot(b.real(0)), withC, result);
      }
      d.store(i, j, applyEpilogue(op, batch, i, j, result));
    };
    if (op.getTransposeA())
      lhs = lhs.transposed();
    if (op.getTransposeB())
      multiplyByTranspose(b, lhs, rhs, finish);
    else
      multiply(b, lhs, rhs, finish);
  });
}

template <typename OpTy>
  requires llvm::is_one_of<OpTy, QrOp, PanelQrOp>::value
static void lower(LoopBuilder &b, OpTy op) {
  b.forEachIndex(op.getH(), 2, [&](ValueRange batch) {
    Matrix h = b.matrix(op.getH(), batch);
    if (op.getA() != op.getH())
      copy(b, b.matrix(op.getA(), batch), h);
    factor(b, h, b.vector(op.getTau(), batch));
  });
}

static void lower(LoopBuilder &b, BuildWyOp op) {
  b.forEachIndex(op.getH(), 2, [&](ValueRange batch) {
    Matrix h = b.matrix(op.getH(), batch);
    Matrix v = b.matrix(op.getV(), batch), t = b.matrix(op.getT(), batch);
    Vector tau = b.vector(op.getTau(), batch);
    if (op.isSplit())
      buildSplitWy(b, h, tau, v, t);
    else
      buildPlainWy(b, h, tau, v, t);
  });
}

static void lower(LoopBuilder &b, ApplyWyOp op) {
  b.forEachIndex(op.getD(), 2, [&](ValueRange batch) {
    Matrix v = b.matrix(op.getV(), batch), t = b.matrix(op.getT(), batch);
    Matrix c = b.matrix(op.getC(), batch), d = b.matrix(op.getD(), batch);
    if (op.isSplit())
      applySplitWy(b, v, t, c, d);
    else
      applyPlainWy(b, v, t, c, d, b.matrix(op.getWork(), batch));
  });
}

static void lower(LoopBuilder &b, UnpackVOp op) {
  b.forEachIndex(op.getV(), 2, [&](ValueRange batch) {
    Matrix h = b.matrix(op.getH(), batch);
    copy(b, getReflectors(b, h), b.matrix(op.getV(), batch));
  });
}

static void lower(LoopBuilder &b, BuildTOp op) {
  b.forEachIndex(op.getT(), 2, [&](ValueRange batch) {
    buildT(b, b.vector(op.getTau(), batch), b.matrix(op.getT(), batch));
  });
}

template <typename OpTy>
  requires llvm::is_one_of<OpTy, KernelOp, OverlapOp>::value
static void lower(LoopBuilder &b, OpTy op) {
  for (Region &region : op->getRegions())
    op->getBlock()->getOperations().splice(op->getIterator(),
                                           region.front().getOperations());
}

static void lower(LoopBuilder &b, memref::CopyOp op) {
  b.forEachIndex(op.getTarget(), 0, [&](ValueRange indices) {
    Value element = memref::LoadOp::create(b, op.getSource(), indices);
    memref::StoreOp::create(b, element, op.getTarget(), indices);
  });
}

static void lower(LoopBuilder &b, linalg::FillOp op) {
  Value target = op.getOutputs().front();
  Value element = convertScalarToDtype(b, op.getLoc(), op.getInputs().front(),
                                       getElementTypeOrSelf(target),
                                       /*isUnsignedCast=*/false);
  b.forEachIndex(target, 0, [&](ValueRange indices) {
    memref::StoreOp::create(b, element, target, indices);
  });
}

template <typename OpTy>
static LogicalResult replaceWithLoops(OpTy op, StackPool &pool) {
  for (Type type : op->getOperandTypes()) {
    if (isa<TensorType>(type))
      return op.emitOpError() << "is on tensors; run --kx-bufferize first";
    if (isa<UnrankedMemRefType>(type))
      return op.emitOpError() << "needs ranked memrefs, but has " << type;
  }
  LoopBuilder builder(op, pool);
  lower(builder, op);
  op.erase();
  return success();
}

namespace {
struct ConvertKxToLoopsPass
    : kx::impl::ConvertKxToLoopsPassBase<ConvertKxToLoopsPass> {
  void runOnOperation() override {
    StackPool pool;
    WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      return TypeSwitch<Operation *, LogicalResult>(op)
          .Case<ApplyWyOp, BuildTOp, BuildWyOp, KernelOp, MatmulOp, OverlapOp,
                PanelQrOp, QrOp, UnpackVOp, linalg::FillOp, memref::CopyOp>(
              [&](auto op) { return replaceWithLoops(op, pool); })
          .Default(success());
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

//===- KxToLoops.cpp - Ops and stages to reference loops ------------------===//
//
// Each op becomes a loop over its batch around a routine for one matrix.
//
//===----------------------------------------------------------------------===//

#include "BlockWy.h"
#include "Dialect/EachOp.h"
#include "Epilogue.h"
#include "Gram.h"
#include "Householder.h"
#include "Kx/Conversion/Passes.h"
#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/MemRefs.h"
#include "Kx/Kernels/Crew/Jobs.h"
#include "Products.h"
#include "SerialCrew.h"
#include "Solves.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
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
  Number alpha = op.getAlpha() ? b.widen(op.getAlpha()) : b.f64(1);
  Number beta = op.getBeta() ? b.widen(op.getBeta()) : b.f64(1);
  b.forEachIndex(op.getD(), 2, [&](ValueRange batch) {
    Matrix lhs = b.matrix(op.getA(), batch), rhs = b.matrix(op.getB(), batch);
    Matrix d = b.matrix(op.getD(), batch);
    auto finish = [&](Int i, Int j, Number product) {
      Number result = alpha * product;
      if (op.getC()) {
        // With beta = 0, not even a NaN in C reaches D.
        Number withC = result + beta * b.matrix(op.getC(), batch)(i, j);
        result = select(beta != 0, withC, result);
      }
      d.store(i, j, applyEpilogue(b, op, batch, i, j, result));
    };
    if (op.getConjugateA())
      lhs = lhs.conjugated();
    if (op.getConjugateB())
      rhs = rhs.conjugated();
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

static void lower(LoopBuilder &b, CondenseOp op) {
  b.forEachIndex(op.getH(), 2, [&](ValueRange batch) {
    Vector rowTau = op.getRowTau() ? b.vector(op.getRowTau(), batch) : Vector();
    condense(b, b.matrix(op.getH(), batch), getSize(b, op.getD(), 1),
             b.vector(op.getD(), batch), b.vector(op.getE(), batch),
             b.vector(op.getTau(), batch), op.getRowTau() ? &rowTau : nullptr);
  });
}

static void storeFlag(LoopBuilder &b, Bool flag, Value flags,
                      ValueRange batch) {
  memref::StoreOp::create(b, select(flag, b.i32(1), 0).getValue(), flags,
                          batch);
}

template <typename OpTy>
static GramOperands getGramOperands(LoopBuilder &b, OpTy op, ValueRange batch) {
  GramOperands operands{op.getSchedule().getColumns(),
                        getComputeType(op.getA()),
                        b.matrix(op.getA(), batch),
                        b.matrix(op.getG(), batch),
                        {}};
  if (op.getFirst())
    operands.first.emplace(b.matrix(op.getFirst(), batch));
  return operands;
}

static void lower(LoopBuilder &b, FormGramOp op) {
  b.forEachIndex(op.getG(), 2, [&](ValueRange batch) {
    formGram(b, getGramOperands(b, op, batch));
  });
}

static void lower(LoopBuilder &b, FactorGramOp op) {
  b.forEachIndex(op.getG(), 2, [&](ValueRange batch) {
    std::optional<Vector> tau;
    if (op.getTau())
      tau = b.vector(op.getTau(), batch);
    GramOperands operands = getGramOperands(b, op, batch);
    if (op.getAgain()) {
      storeFlag(b, prepareSecondTry(b, operands), op.getAgain(), batch);
      operands.first.reset();
    }
    Bool passes = factorGram(b, operands, b.matrix(op.getH(), batch), tau,
                             op.getPositive());
    storeFlag(b, !passes, op.getFailed(), batch);
  });
}

static void lower(LoopBuilder &b, MultiplyUpperOp op) {
  b.forEachIndex(op.getD(), 2, [&](ValueRange batch) {
    Matrix a = b.matrix(op.getA(), batch), m = b.matrix(op.getM(), batch);
    Matrix d = b.matrix(op.getD(), batch);
    if (op.getFirst())
      a = FirstTry(b.matrix(op.getFirst(), batch))
              .nudge(a, getComputeType(op.getA()));
    b.forEach(upTo(d.rows), [&](Int i) {
      b.forEachBackward(upTo(d.columns), [&](Int j) {
        d.store(i, j,
                sum(b, upTo(j + 1), [&](Int k) { return a(i, k) * m(k, j); }));
      });
    });
  });
}

static void lower(LoopBuilder &b, BuildWyOp op) {
  b.forEachIndex(op.getH(), 2, [&](ValueRange batch) {
    Matrix h = b.matrix(op.getH(), batch);
    Matrix v = b.matrix(op.getV(), batch), t = b.matrix(op.getT(), batch);
    Vector tau = b.vector(op.getTau(), batch);
    switch (op.getForm()) {
    case WyForm::Plain:
      return buildPlainWy(b, h, tau, v, t);
    case WyForm::Split:
      return buildSplitWy(b, h, tau, {op.getV(), batch[0]},
                          {op.getT(), batch[0]});
    case WyForm::Stacked:
      return buildStackedWy(b, h, tau, v, t);
    }
  });
}

template <typename OpTy>
static void applyWy(LoopBuilder &b, OpTy op, ValueRange batch, const Matrix &c,
                    const Matrix &d, bool inverse) {
  Matrix v = b.matrix(op.getV(), batch), t = b.matrix(op.getT(), batch);
  switch (op.getForm()) {
  case WyForm::Plain:
    return applyPlainWy(b, v, t, c, d, b.matrix(op.getWork(), batch), inverse);
  case WyForm::Split:
    return applySplitWy(b, {op.getV(), batch[0]}, {op.getT(), batch[0]}, c, d,
                        inverse);
  case WyForm::Stacked:
    return applyStackedWy(b, v, t, c, d, inverse);
  }
}

static void lower(LoopBuilder &b, ApplyWyOp op) {
  b.forEachIndex(op.getD(), 2, [&](ValueRange batch) {
    applyWy(b, op, batch, b.matrix(op.getC(), batch),
            b.matrix(op.getD(), batch), op.getInverse());
  });
}

static void lower(LoopBuilder &b, ExpandWyOp op) {
  b.forEachIndex(op.getQ(), 2, [&](ValueRange batch) {
    Matrix q = b.matrix(op.getQ(), batch);
    setIdentity(b, q, {b, op.getOrder()});
    applyWy(b, op, batch, q, q, /*inverse=*/true);
  });
}

static void lower(LoopBuilder &b, SplitHalvesOp op) {
  b.forEachIndex(op.getV(), 2, [&](ValueRange batch) {
    Bool isLight = splitHalves(
        b, b.matrix(op.getV(), batch), b.matrix(op.getHigh(), batch),
        b.matrix(op.getLow(), batch), op.getPrecision() != Precision::Normwise);
    storeFlag(b, isLight, op.getLight(), batch);
  });
}

static void lower(LoopBuilder &b, ProjectHalvesOp op) {
  b.forEachIndex(op.getW(), 2, [&](ValueRange batch) {
    Matrix v =
        joinHalves(b.matrix(op.getHigh(), batch), b.matrix(op.getLow(), batch));
    multiply(b, v.transposed(), b.matrix(op.getC(), batch),
             b.matrix(op.getW(), batch).store);
  });
}

static void lower(LoopBuilder &b, SubtractHalvesOp op) {
  b.forEachIndex(op.getD(), 2, [&](ValueRange batch) {
    Matrix v =
        joinHalves(b.matrix(op.getHigh(), batch), b.matrix(op.getLow(), batch));
    Matrix c = b.matrix(op.getC(), batch), d = b.matrix(op.getD(), batch);
    multiply(b, v, b.matrix(op.getY(), batch),
             [&](Int i, Int j, Number term) { d.store(i, j, c(i, j) - term); });
  });
}

static void lower(LoopBuilder &b, ExtractROp op) {
  b.forEachIndex(op.getR(), 2, [&](ValueRange batch) {
    Matrix h = b.matrix(op.getH(), batch);
    extractR(b, h, b.matrix(op.getR(), batch), op.getPositive());
  });
}

static void lower(LoopBuilder &b, FlipColumnsOp op) {
  b.forEachIndex(op.getQ(), 2, [&](ValueRange batch) {
    Matrix h = b.matrix(op.getH(), batch);
    flipColumns(b, h, b.matrix(op.getQ(), batch));
  });
}

static void lower(LoopBuilder &b, FormQOp op) {
  b.forEachIndex(op.getQ(), 2, [&](ValueRange batch) {
    Matrix h = b.matrix(op.getH(), batch), q = b.matrix(op.getQ(), batch);
    formQ(b, h, b.vector(op.getTau(), batch), q);
    if (op.getPositive())
      flipColumns(b, h, q);
  });
}

static void lower(LoopBuilder &b, ApplyQOp op) {
  b.forEachIndex(op.getD(), 2, [&](ValueRange batch) {
    Matrix h = b.matrix(op.getH(), batch), d = b.matrix(op.getD(), batch);
    if (op.getC() != op.getD())
      copy(b, b.matrix(op.getC(), batch), d);
    applyQ(b, h, b.vector(op.getTau(), batch), op.getRight() ? d.adjoint() : d,
           op.getTranspose() != op.getRight());
  });
}

static void lower(LoopBuilder &b, SolveTriangularOp op) {
  b.forEachIndex(op.getX(), 2, [&](ValueRange batch) {
    auto view = [&](Value operand, bool transpose) {
      Matrix matrix = b.matrix(operand, batch);
      return transpose ? matrix.transposed() : matrix;
    };
    Matrix a = view(op.getA(), op.solvesTranspose()),
           rhs = view(op.getB(), op.getRight());
    substitute(b, op.getConjugate() ? a.conjugated() : a, rhs,
               view(op.getX(), op.getRight()), op.solvesForward(),
               op.getUnitDiagonal());
  });
}

static void lower(LoopBuilder &b, ProbeRankOp op) {
  b.forEachIndex(op.getR(), 2, [&](ValueRange batch) {
    Matrix r = b.matrix(op.getR(), batch), u = b.matrix(op.getU(), batch);
    probeRank(b, r, u, b.matrix(op.getG(), batch));
  });
}

static void lower(LoopBuilder &b, ReportRankOp op) {
  b.forEachIndex(op.getR(), 2, [&](ValueRange batch) {
    Matrix r = b.matrix(op.getR(), batch), z = b.matrix(op.getZ(), batch);
    Int info =
        reportRank(b, r, z, b.matrix(op.getX(), batch), {b, op.getRcond()});
    memref::StoreOp::create(b, info.toI32().getValue(), op.getInfo(), batch);
  });
}

static void lower(LoopBuilder &b, UnpackVOp op) {
  b.forEachIndex(op.getV(), 2, [&](ValueRange batch) {
    Matrix h = b.matrix(op.getH(), batch);
    copy(b, getReflectors(b, h), b.matrix(op.getV(), batch));
  });
}

static void lower(LoopBuilder &b, ConjugateOp op) {
  b.forEachIndex(op.getY(), 2, [&](ValueRange batch) {
    Matrix x = b.matrix(op.getX(), batch);
    copy(b, x.conjugated(), b.matrix(op.getY(), batch));
  });
}

static void lower(LoopBuilder &b, BuildTOp op) {
  b.forEachIndex(op.getT(), 2, [&](ValueRange batch) {
    buildT(b, b.vector(op.getTau(), batch), b.matrix(op.getT(), batch));
  });
}

static void lower(LoopBuilder &b, BuildDiagonalOp op) {
  b.forEachIndex(op.getT(), 2, [&](ValueRange batch) {
    Matrix t = b.matrix(op.getT(), batch);
    Vector tau = b.vector(op.getTau(), batch);
    int most = getMaxOrderOfT(getComputeType(op.getT()));
    b.forEachPiece(upTo(t.rows), most, [&](loops::Range own) {
      buildT(b, {[&](Int j) { return tau(own.begin + j); }}, t.block(own, own));
    });
  });
}

static void lower(LoopBuilder &b, CrewOpInterface op) { runAlone(b, op); }

/// Its temporary must lie outside the loops, to join the workspace.
static void giveRoom(CrewOpInterface op) {
  if (op.getRoom())
    return;
  kx::Builder b(op);
  Int bytes = min(getSize(b, op->getOperand(0), 0), 1) * Job::of(b, op).bytes;
  Value room = memref::AllocOp::create(b, getFoldResults(bytes), b.getI8Type());
  op.getRoomMutable().assign(room);
  b.setInsertionPointAfter(op);
  memref::DeallocOp::create(b, room);
}

/// Loops run a schedule of any number of blocks.
static void removeLimit(MultiprocessorsOp op) {
  op.replaceAllUsesWith(kx::Builder(op).index(INT32_MAX).getValue());
  op.erase();
}

/// Has `stage` run on each matrix that the `kx.where` ops around it select.
static void selectMatrices(Operation *stage) {
  SmallVector<WhereOp> wheres;
  for (Operation *op = stage; (op = op->getParentOfType<WhereOp>());)
    wheres.push_back(cast<WhereOp>(op));
  if (wheres.empty() || !isStage(stage))
    return;
  kx::Builder b(stage);
  b.forRange(getSize(b, wheres.front().getFlags(), 0), [&](Int matrix) {
    Bool isSelected = b.boolean(true);
    for (WhereOp where : wheres) {
      Int flag(b,
               memref::LoadOp::create(b, where.getFlags(), matrix.getValue()));
      isSelected = isSelected & (flag == where.getValue());
    }
    b.when(isSelected, [&] {
      IRMapping slices;
      for (Value operand : stage->getOperands())
        if (isa<MemRefType>(operand.getType()))
          slices.map(operand, getSlice(operand, matrix, b.index(1)));
      b.clone(*stage, slices);
    });
  });
  stage->erase();
}

static LogicalResult inlineRegions(Operation *op) {
  for (Region &region : op->getRegions())
    op->getBlock()->getOperations().splice(op->getIterator(),
                                           region.front().getOperations());
  op->erase();
  return success();
}

template <typename OpTy>
  requires llvm::is_one_of<OpTy, memref::CopyOp, ConvertOp>::value
static void lower(LoopBuilder &b, OpTy op) {
  b.forEachIndex(op.getTarget(), 0, [&](ValueRange indices) {
    Value element = memref::LoadOp::create(b, op.getSource(), indices);
    element = convertScalarToDtype(b, op.getLoc(), element,
                                   getElementTypeOrSelf(op.getTarget()),
                                   /*isUnsignedCast=*/false);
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
  ImplicitLocOpBuilder outside(op.getLoc(), op);
  auto scope =
      scf::ExecuteRegionOp::create(outside, TypeRange(), /*no_inline=*/true);
  LoopBuilder builder(&scope.getRegion().emplaceBlock(), pool,
                      getWideType(getElementTypeOrSelf(op->getOperand(0))));
  lower(builder, op);
  scf::YieldOp::create(builder);
  op.erase();
  return success();
}

namespace {
struct ConvertKxToLoopsPass
    : kx::impl::ConvertKxToLoopsPassBase<ConvertKxToLoopsPass> {
  void runOnOperation() override {
    getOperation().walk(selectMatrices);
    getOperation().walk(giveRoom);
    getOperation().walk(removeLimit);
    StackPool pool;
    WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      auto replace = [&](auto typed)
        requires requires(LoopBuilder &b) { lower(b, typed); }
      { return replaceWithLoops(typed, pool); };
      if (std::optional<LogicalResult> done =
              visitOp<LogicalResult>(op, replace))
        return *done;
      return TypeSwitch<Operation *, LogicalResult>(op)
          .Case<linalg::FillOp, memref::CopyOp>(replace)
          .Case<KernelOp, OverlapOp, WhereOp>(inlineRegions)
          .Case<PublicOpInterface>([](Operation *op) {
            return op->emitOpError(
                "needs temporaries; run --kx-decompose and --kx-tile-qr first");
          })
          .Default(success());
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

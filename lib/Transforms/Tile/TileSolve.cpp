//===- TileSolve.cpp - Large triangular solves, block by block ------------===//

#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Transforms/Passes.h"
#include "Products.h"
#include "Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXTILESOLVEPASS
#include "Kx/Transforms/Passes.h.inc"

static void createSolve(Builder &b, SolveTriangularOp like, Value a, Value rhs,
                        Value x) {
  SolveTriangularOp::create(b, TypeRange(), ValueRange{a, rhs, x},
                            like.getProperties(), {});
}

/// Solves for the unknowns of `block`, in place. Then takes those of `known`
/// out of `rest`.
static void eliminate(Builder &b, SolveTriangularOp op, Span block, Span known,
                      Span rest) {
  bool isRight = op.getRight();
  Span sides = Span::first(getSize(b, op.getX(), isRight ? 1 : 2));
  auto getUnknowns = [&](Span span) {
    return isRight ? getWindow(op.getX(), {sides, span})
                   : getWindow(op.getX(), {span, sides});
  };
  Value own = getUnknowns(block);
  createSolve(b, op, getWindow(op.getA(), {block, block}), own, own);

  b.when(rest.size > 0, [&] {
    Value a = op.solvesTranspose() ? getWindow(op.getA(), {known, rest})
                                   : getWindow(op.getA(), {rest, known});
    Value solved = getUnknowns(known), others = getUnknowns(rest);
    MatmulOp update =
        createMatmul(b, {isRight ? solved : a, isRight ? a : solved, others},
                     others, getNumber(b, a, -1));
    update.setTransposeA(op.getTranspose() && !isRight);
    update.setTransposeB(op.getTranspose() && isRight);
    update.setConjugateA(op.getConjugate() && !isRight);
    update.setConjugateB(op.getConjugate() && isRight);
  });
}

static LogicalResult tile(SolveTriangularOp op) {
  if (op->getParentOfType<KernelOp>())
    return success();
  if (failed(checkNormalized(op)))
    return failure();
  int most = hasFewSides(op) ? getMaxVectorOrder(op) : getMaxBlockOrder(op);
  if (getColumnRange(op.getA()).isAtMost(most))
    return success();
  Builder b(op);
  Int order = getSize(b, op.getA(), 1);
  Span whole = Span::first(min(order, most));
  b.when(
      order <= most,
      [&] {
        createSolve(b, op, getWindow(op.getA(), {whole, whole}), op.getB(),
                    op.getX());
      },
      [&] {
        if (op.getB() != op.getX())
          memref::CopyOp::create(b, op.getB(), op.getX());
        Int count = ceilDiv(order, most);
        auto getSpan = [&](Int begin, Int end) {
          if (!op.solvesForward())
            std::tie(begin, end) = std::pair(count - end, count - begin);
          return Span::between(min(begin * most, order),
                               min(end * most, order));
        };
        // The last 1, 2, 4 ... blocks update as many next ones, so that most of
        // the work is in large products.
        b.forRange(count, [&](Int step) {
          Int done = step + 1, blocks = done & (0 - done);
          Span block = getSpan(step, done);
          block.size = min(block.size, most);
          eliminate(b, op, block, getSpan(done - blocks, done),
                    getSpan(done, min(done + blocks, count)));
        });
      });
  op.erase();
  return success();
}

namespace {
struct KxTileSolve : impl::KxTileSolvePassBase<KxTileSolve> {
  void runOnOperation() override {
    if (getOperation()
            .walk([](SolveTriangularOp op) -> WalkResult { return tile(op); })
            .wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::kx

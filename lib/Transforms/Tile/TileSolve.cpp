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

/// Larger blocks save launches, but take work from the tensor cores. So they
/// are only for so few right-hand sides in all that the card has room to spare.
static constexpr int kBusyOrder = 128, kMaxIdleSides = 4096;

/// The order of the diagonal blocks, at least and at most.
static std::pair<int, int> getOrders(SolveTriangularOp op) {
  if (hasFewSides(op))
    return {getMaxVectorOrder(op), getMaxVectorOrder(op)};
  return {std::min(getMaxBlockOrder(op), kBusyOrder), getMaxBlockOrder(op)};
}

static Int countSides(Builder &b, SolveTriangularOp op) {
  return getSize(b, op.getX(), op.getRight() ? 1 : 2);
}

/// The rows of `sides` that belong to the unknowns of `span`.
static Value getUnknowns(Builder &b, SolveTriangularOp op, Value sides,
                         Span span) {
  Span all = Span::first(countSides(b, op));
  return op.getRight() ? getWindow(sides, {all, span})
                       : getWindow(sides, {span, all});
}

/// Solves with a diagonal block, whose order is at most `most`. Each branch
/// shows a bound on the order, which chooses its kernel.
static void solveBlock(Builder &b, SolveTriangularOp op, Span block, Int most,
                       Value source) {
  auto solveUpTo = [&](int order) {
    Span held{block.offset, min(block.size, order)};
    Value x = getUnknowns(b, op, op.getX(), held);
    Value rhs = source == op.getX() ? x : getUnknowns(b, op, source, held);
    SolveTriangularOp::create(
        b, TypeRange(), ValueRange{getWindow(op.getA(), {held, held}), rhs, x},
        op.getProperties(), {});
  };
  std::pair<int, int> orders = getOrders(op);
  b.when(
      most == orders.first, [&] { solveUpTo(orders.first); },
      [&] { solveUpTo(orders.second); });
}

/// Takes the unknowns of `known` out of the equations of `rest`.
static void eliminate(Builder &b, SolveTriangularOp op, Span known, Span rest) {
  bool isRight = op.getRight();
  b.when(rest.size > 0, [&] {
    Value a = op.solvesTranspose() ? getWindow(op.getA(), {known, rest})
                                   : getWindow(op.getA(), {rest, known});
    Value solved = getUnknowns(b, op, op.getX(), known);
    Value others = getUnknowns(b, op, op.getX(), rest);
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
  auto [small, large] = getOrders(op);
  if (getColumnRange(op.getA()).isAtMost(small))
    return success();
  Builder b(op);
  Int order = getSize(b, op.getA(), 1), most = b.index(small);
  if (large > small)
    most = select(getSize(b, op.getX(), 0) * countSides(b, op) <= kMaxIdleSides,
                  b.index(large), most);
  b.when(
      order <= most,
      [&] { solveBlock(b, op, Span::first(order), most, op.getB()); },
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
          solveBlock(b, op, block, most, op.getX());
          eliminate(b, op, getSpan(done - blocks, done),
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

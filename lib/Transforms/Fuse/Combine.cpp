//===- Combine.cpp - Merges a kx.qr with the ops that read it -------------===//

#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Transforms/Passes.h"
#include "Memory/ShapeComputation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXCOMBINEPASS
#include "Kx/Transforms/Passes.h.inc"

namespace {
/// The ops that join a factorization. Any may be null.
struct Readers {
  FormQOp form;
  ExtractROp extract;
  ApplyQOp apply;

  bool isPositive() {
    return (form && form.getPositive()) || (extract && extract.getPositive());
  }
  bool contains(Operation *op) const {
    return op == form || op == extract || op == apply;
  }
  /// Whether a fused op has room for `op`.
  bool admits(Operation *op);
};
} // namespace

/// Whether the complete Q and R of `h` are the reduced ones.
static bool isWide(Value h) {
  return isAlwaysWide(h) || isAlwaysWide(h.getDefiningOp<QrOp>().getA());
}

bool Readers::admits(Operation *op) {
  auto fits = [&](auto reader) {
    return (!reader.getComplete() || isWide(reader.getH())) &&
           ((!form && !extract) || reader.getPositive() == isPositive());
  };
  if (op->hasAttr("schedules") || op->hasAttr("precision"))
    return false;
  if (auto reader = dyn_cast<FormQOp>(op))
    return !form && fits(reader);
  if (auto reader = dyn_cast<ExtractROp>(op))
    return !extract && fits(reader);
  auto reader = dyn_cast<ApplyQOp>(op);
  return reader && !apply && !reader.getRight();
}

/// Moves the other operands of each reader that it finds ahead of `qr`.
static Readers gatherReaders(RewriterBase &rewriter, QrOp qr) {
  Value h = qr->getResult(0), tau = qr->getResult(1);
  SmallVector<Operation *> users;
  for (OpOperand &use : h.getUses())
    if (use.getOperandNumber() == 0 &&
        use.getOwner()->getBlock() == qr->getBlock())
      users.push_back(use.getOwner());
  llvm::sort(users,
             [](Operation *x, Operation *y) { return x->isBeforeInBlock(y); });

  Readers readers;
  for (Operation *user : users) {
    if (!readers.admits(user))
      continue;
    unsigned factors = countFactorOperands(user);
    ValueRange others = user->getOperands().drop_front(factors);
    if ((factors > 1 && user->getOperand(1) != tau) ||
        llvm::is_contained(others, h) ||
        failed(moveValueDefinitions(rewriter, others, qr)))
      continue;
    if (auto form = dyn_cast<FormQOp>(user))
      readers.form = form;
    else if (auto extract = dyn_cast<ExtractROp>(user))
      readers.extract = extract;
    else
      readers.apply = cast<ApplyQOp>(user);
  }
  return readers;
}

static void combine(RewriterBase &rewriter, QrOp qr) {
  Readers readers = gatherReaders(rewriter, qr);
  auto [form, extract, apply] = readers;
  if (!form && !extract && !apply)
    return;

  // The results that the fused op takes over, and the destination of each.
  SmallVector<Value> results;
  auto keep = [&](Operation *op, unsigned index) -> Value {
    if (!op ||
        llvm::all_of(op->getResult(index).getUsers(),
                     [&](Operation *user) { return readers.contains(user); }))
      return {};
    results.push_back(op->getResult(index));
    return cast<DestinationStyleOpInterface>(op).getDpsInits()[index];
  };
  Value h = keep(qr, 0), tau = keep(qr, 1), q = keep(form, 0),
        r = keep(extract, 0), d = keep(apply, 0);

  rewriter.setInsertionPoint(qr);
  auto fused = FusedQrOp::create(
      rewriter, qr.getLoc(), ValueRange(results).getTypes(), qr.getA(),
      d ? apply.getC() : Value(), h, tau, q, r, d, readers.isPositive(),
      d && apply.getTranspose(), qr.getPrecisionAttr(), qr.getSchedulesAttr());
  rewriter.replaceAllUsesWith(results, fused.getResults());
  for (Operation *op :
       std::initializer_list<Operation *>{form, extract, apply, qr})
    if (op)
      rewriter.eraseOp(op);
}

namespace {
struct KxCombine : impl::KxCombinePassBase<KxCombine> {
  void runOnOperation() override {
    getOperation().walk<WalkOrder::PostOrder, ReverseIterator>(
        [](Operation *op) {
          if (op->hasTrait<ReadsFactors>() && isOpTriviallyDead(op))
            op->erase();
        });
    SmallVector<QrOp> factorizations;
    getOperation().walk([&](QrOp qr) {
      if (qr.hasPureTensorSemantics() &&
          llvm::any_of(qr->getUsers(), [](Operation *user) {
            return user->hasTrait<ReadsFactors>();
          }))
        factorizations.push_back(qr);
    });
    if (factorizations.empty())
      return;
    // The readers' destinations may take their sizes from H.
    resolveDims(getOperation());
    IRRewriter rewriter(&getContext());
    for (QrOp qr : factorizations)
      combine(rewriter, qr);
  }
};
} // namespace

} // namespace mlir::kx

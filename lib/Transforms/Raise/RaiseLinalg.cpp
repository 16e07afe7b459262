//===- RaiseLinalg.cpp - linalg's contractions as kx.matmul ---------------===//

#include "Contraction.h"
#include "Kx/Transforms/Passes.h"
#include "RaiseTail.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Remarks.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXRAISELINALGPASS
#include "Kx/Transforms/Passes.h.inc"

namespace {
struct KxRaiseLinalg : impl::KxRaiseLinalgPassBase<KxRaiseLinalg> {
  using Base::Base;

  void report(Operation *op, const std::string &reason) {
    if (explain)
      emitRemark(op->getLoc()) << "a contraction stays a " << op->getName()
                               << ", because " << reason;
    remark::missed(op->getLoc(), remark::RemarkOpts::name("Contraction")
                                     .category(getArgument())
                                     .function(getOperation().getName()))
        << remark::reason("{0}", reason);
  }

  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    SmallVector<MatmulOp> raised;
    getOperation().walk([&](linalg::LinalgOp op) {
      if (!isContraction(op))
        return;
      llvm::Expected<MatmulOp> matmul = raiseContraction(rewriter, op);
      if (!matmul)
        report(op, toString(matmul.takeError()));
      else if ((*matmul)->getNumResults() != 0)
        raised.push_back(*matmul);
    });
    for (MatmulOp matmul : raised) {
      readThroughReshapes(rewriter, matmul);
      if (!isComplex(matmul.getSumType()))
        raiseEpilogue(rewriter, matmul);
    }
  }
};
} // namespace

} // namespace mlir::kx

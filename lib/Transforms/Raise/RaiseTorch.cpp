//===- RaiseTorch.cpp - PyTorch's factorizations and solves as Kx's ops ---===//
//
// torch-mlir has no lowering for these, so they keep its own types. Casts stand
// between those and the builtin types of the lowered ops around them.
//
//===----------------------------------------------------------------------===//

#include "Factorizations.h"
#include "Hlo/Hlo.h"
#include "Kx/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXRAISETORCHPASS
#include "Kx/Transforms/Passes.h.inc"

static bool hasPrefix(Operation *op, StringRef prefix) {
  return op && op->getName().getStringRef().starts_with(prefix);
}

template <typename AttrTy>
static AttrTy getConstant(Value value) {
  Operation *op = value.getDefiningOp();
  return hasPrefix(op, "torch.constant.")
             ? dyn_cast_if_present<AttrTy>(hlo::getAttribute(op, "value"))
             : nullptr;
}

/// An op that torch-mlir does not know is a `torch.operator` with a name.
static StringRef getAtenName(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (auto own = dyn_cast_if_present<StringAttr>(hlo::getAttribute(op, "name"));
      own && name == "torch.operator")
    name = own.getValue();
  return name.consume_front("torch.aten.") ? name : "";
}

static SmallVector<Value> createQr(ImplicitLocOpBuilder &b, Value a,
                                   StringRef mode) {
  QrOp qr = createGeqrf(b, a);
  Value h = qr.getResult(0);
  Value q = mode == "r" ? tensor::EmptyOp::create(b, ArrayRef<int64_t>{0},
                                                  getElementTypeOrSelf(a))
                        : createQ(b, h, qr.getResult(1), mode == "complete");
  return {q, createR(b, h, mode == "complete")};
}

/// Gives the operand with fewer dimensions the leading ones of the other.
static void broadcastBatch(ImplicitLocOpBuilder &b, MutableArrayRef<Value> x) {
  auto getRank = [](Value value) {
    auto type = value ? dyn_cast<RankedTensorType>(value.getType()) : nullptr;
    return type ? type.getRank() : 0;
  };
  auto [fewer, more] = std::ranges::minmax_element(x, {}, getRank);
  int64_t missing = x.empty() ? 0 : getRank(*more) - getRank(*fewer);
  if (missing == 0 || getRank(*fewer) < 2)
    return;
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), *more);
  sizes.truncate(missing);
  sizes.append(tensor::getMixedSizes(b, b.getLoc(), *fewer));
  Value room = tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(*fewer));
  *fewer = linalg::BroadcastOp::create(b, *fewer, room,
                                       llvm::to_vector(llvm::seq(missing)))
               ->getResult(0);
}

namespace {
class KxRaiseTorch : public impl::KxRaiseTorchPassBase<KxRaiseTorch> {
  void runOnOperation() override;

  /// The results in builtin types, or none if `op` is not to be raised.
  static SmallVector<Value> raise(Operation *op,
                                  const DenseMap<Value, Value> &builtin);
};
} // namespace

SmallVector<Value> KxRaiseTorch::raise(Operation *op,
                                       const DenseMap<Value, Value> &builtin) {
  SmallVector<Value> x;
  SmallVector<bool> flags;
  StringAttr mode;
  for (Value operand : op->getOperands()) {
    if (auto flag = getConstant<BoolAttr>(operand))
      flags.push_back(flag.getValue());
    else if (auto word = getConstant<StringAttr>(operand))
      mode = word;
    else
      x.push_back(builtin.lookup(operand));
  }
  auto is = [&](StringRef name, ArrayRef<int> ranks, size_t flagCount,
                size_t results) {
    return getAtenName(op) == name && areOperands(x, ranks) &&
           flags.size() == flagCount && op->getNumResults() == results;
  };

  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (is("linalg_qr", {2}, 0, 2) && mode)
    return createQr(b, x[0], mode);
  if (is("geqrf", {2}, 0, 2))
    return createGeqrf(b, x[0]).getResults();
  if (is("linalg_householder_product", {2, 1}, 0, 1))
    return {createOrgqr(b, x[0], x[1])};
  if (is("ormqr", {2, 1, 2}, 2, 1))
    return {createOrmqr(b, x[0], x[1], x[2], /*right=*/!flags[0],
                        /*transpose=*/flags[1])};
  if (getAtenName(op) == "linalg_solve_triangular")
    broadcastBatch(b, x);
  if (is("linalg_solve_triangular", {2, 2}, 3, 1))
    return {createTrsm(
        b, x[0], x[1],
        {.lower = !flags[0], .right = !flags[1], .unitDiagonal = flags[2]})};
  return {};
}

void KxRaiseTorch::runOnOperation() {
  // From a value of torch-mlir's types to what it stands for.
  DenseMap<Value, Value> builtin;
  DenseSet<Operation *> replaced;
  getOperation().walk([&](Operation *op) {
    bool isCast = op->getNumOperands() == 1 && op->getNumResults() == 1;
    if (isCast && hasPrefix(op, "torch_c.from_")) {
      builtin[op->getResult(0)] = op->getOperand(0);
    } else if (isCast && hasPrefix(op, "torch_c.to_")) {
      Value value = builtin.lookup(op->getOperand(0));
      Type type = op->getResult(0).getType();
      if (value && value.getType() != type &&
          tensor::CastOp::areCastCompatible(value.getType(), type))
        value = OpBuilder(op).createOrFold<tensor::CastOp>(op->getLoc(), type,
                                                           value);
      if (value && value.getType() == type)
        op->getResult(0).replaceAllUsesWith(value);
    } else if (!getAtenName(op).empty()) {
      for (auto [own, value] :
           llvm::zip(op->getResults(), raise(op, builtin))) {
        builtin[own] = value;
        replaced.insert(op);
      }
    }
  });
  getOperation().walk<WalkOrder::PostOrder, ReverseIterator>(
      [&](Operation *op) {
        if (op->use_empty() &&
            (replaced.contains(op) || hasPrefix(op, "torch_c.") ||
             hasPrefix(op, "torch.constant.")))
          op->erase();
      });
}

} // namespace mlir::kx

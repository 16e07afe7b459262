//===- GemmProblem.cpp - What is known of a matmul ------------------------===//

#include "Kx/Planning/GemmProblem.h"

#include "Kx/Dialect/Epilogue.h"
#include "Kx/Dialect/SizeBounds.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::kx {

GemmProblem GemmProblem::of(MatmulOp op) {
  auto either = [](auto first, auto second) {
    return first && second ? std::min(first, second) : first ? first : second;
  };
  auto d = cast<ShapedType>(op.getD().getType());

  GemmProblem problem;
  problem.input = cast<ShapedType>(op.getA().getType()).getElementType();
  problem.output = d.getElementType();
  problem.transposeA = op.getTransposeA();
  problem.transposeB = op.getTransposeB();
  problem.hasC = static_cast<bool>(op.getC());
  problem.hasEpilogue = !op.getEpilogue().empty();
  problem.hasAddend =
      problem.hasC || llvm::any_of(op.getExtras(), [&](Value extra) {
        return hasRows(extra) && hasColumns(extra) &&
               getElementTypeOrSelf(extra) == problem.output;
      });
  problem.backend = matchLibraryForm(op)
                        ? op.getBackend().value_or(Backend::Auto)
                        : Backend::Generated;
  problem.isOverlapped = static_cast<bool>(op->getParentOfType<OverlapOp>());
  problem.precision = op.getPrecision().value_or(Precision::Full);
  ArrayRef<int64_t> batch = d.getShape().drop_back(2);
  if (ShapedType::isStaticShape(batch))
    problem.batch = ShapedType::getNumElements(batch);
  problem.m = either(findSizeBound(op.getD(), 2),
                     findSizeBound(op.getA(), problem.transposeA ? 1 : 2));
  problem.n = either(findSizeBound(op.getD(), 1),
                     findSizeBound(op.getB(), problem.transposeB ? 2 : 1));
  problem.k = either(findSizeBound(op.getA(), problem.transposeA ? 2 : 1),
                     findSizeBound(op.getB(), problem.transposeB ? 1 : 2));
  return problem;
}

/// The leaves of the tree of `OpTy` that computes `value`.
template <typename OpTy>
static SmallVector<Value> flatten(Value value) {
  auto op = value.getDefiningOp<OpTy>();
  if (!op)
    return {value};
  SmallVector<Value> leaves = flatten<OpTy>(op.getLhs());
  leaves.append(flatten<OpTy>(op.getRhs()));
  return leaves;
}

static bool hasLibraryTypes(MatmulOp op) {
  Type a = getElementTypeOrSelf(op.getA()), b = getElementTypeOrSelf(op.getB());
  Type d = getElementTypeOrSelf(op.getD());
  if (!a.isFloat(8))
    return (d == a && (!isComplex(a) || op.getEpilogue().empty())) ||
           (a.isFloat(16) && d.isF32());
  return !(isa<Float8E5M2Type>(a) && a == b) && !op.getTransposeA() &&
         op.getTransposeB();
}

/// The extra that `value` is an element of, or null.
static Value getExtra(MatmulOp op, Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || argument.getArgNumber() == 0)
    return {};
  return op.getExtras()[argument.getArgNumber() - 1];
}

/// Takes `term` as the sum times its scales.
static bool matchProduct(MatmulOp op, Value term, LibraryForm &form) {
  SmallVector<Value> factors = flatten<arith::MulFOp>(term);
  Value sum = op.getEpilogue().getArgument(0);
  if (llvm::count(factors, sum) != 1)
    return false;
  llvm::erase(factors, sum);
  for (Value factor : factors) {
    Value scale = getExtra(op, factor);
    if (!scale || hasRows(scale) || hasColumns(scale) || hasBatch(scale) ||
        !getElementTypeOrSelf(scale).isF32() ||
        !getElementTypeOrSelf(op.getA()).isFloat(8) || op.getC() || form.scaleB)
      return false;
    (form.scaleA ? form.scaleB : form.scaleA) = scale;
  }
  return true;
}

/// Takes `extra` as the bias or as C.
static bool matchAddend(MatmulOp op, Value extra, LibraryForm &form) {
  Type d = getElementTypeOrSelf(op.getD());
  bool isMatrix = hasRows(extra) && hasBatch(extra) == hasBatch(op.getD());
  // With inputs of 8 bits, the library's bias has 16.
  bool isBias = !hasRows(extra) &&
                !(getElementTypeOrSelf(op.getA()).isFloat(8) && d.isF32());
  Value &place = isMatrix ? form.c : form.bias;
  if (getElementTypeOrSelf(extra) != d || !hasColumns(extra) ||
      !(isMatrix || isBias) || place)
    return false;
  place = extra;
  return true;
}

static std::optional<LibraryForm> matchSteps(MatmulOp op) {
  if (!hasLibraryTypes(op) || op.getPrecision() == Precision::Compensated ||
      op->getParentOfType<WhereOp>())
    return std::nullopt;
  LibraryForm form{op.getC()};
  if (op.getEpilogue().empty())
    return form;

  Value result = op.getEpilogue().front().getTerminator()->getOperand(0);
  if (auto call = result.getDefiningOp<ActivateOp>()) {
    form.activation = call.getFunction();
    result = call.getX();
    bool isClose = form.activation == Activation::Relu
                       ? op.getBackend() == Backend::CublasLt
                       : form.activation == Activation::GeluTanh &&
                             getElementTypeOrSelf(op.getD()).isFloat(16);
    if (!isClose)
      return std::nullopt;
  }
  int products = 0;
  for (Value term : flatten<arith::AddFOp>(result)) {
    Value extra = getExtra(op, term);
    products += !extra;
    if (!(extra ? matchAddend(op, extra, form) : matchProduct(op, term, form)))
      return std::nullopt;
  }
  return products == 1 ? std::optional(form) : std::nullopt;
}

std::optional<LibraryForm> matchLibraryForm(MatmulOp op) {
  std::optional<LibraryForm> form = matchSteps(op);
  bool roundsTwice = form && (form->c || form->bias || form->activation) &&
                     getElementTypeOrSelf(op.getD()).isFloat(16);
  return roundsTwice && op.getBackend() != Backend::CublasLt ? std::nullopt
                                                             : form;
}

} // namespace mlir::kx

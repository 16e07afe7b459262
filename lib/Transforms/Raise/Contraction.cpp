//===- Contraction.cpp - Any contraction as a kx.matmul -------------------===//
//
// Each loop of a contraction has one of four roles, by the operands that it
// indexes. In bqhd,bkhd->bhqk they are:
//
//   batch  A, B and D   b, h
//   m      A and D      q
//   n      B and D      k
//   k      A and B      d
//
// An operand's dimensions are then sorted by role, and those of m, of n and of
// k merged into one each.
//
//===----------------------------------------------------------------------===//

#include "Contraction.h"

#include "Copies.h"
#include "Kx/Dialect/Regroup.h"
#include "Memory/ShapeComputation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::kx {
namespace {

using Groups = SmallVector<ReassociationIndices>;
using Loops = SmallVector<AffineExpr>;

struct Factor {
  Value matrix;
  bool isTransposed;
};

/// The loops of each role, from the outermost in.
struct Roles {
  Loops batch, m, n, k;
  /// Whether A stands for all of the batch at once, or B does.
  bool sharesA = false, sharesB = false;
};

} // namespace

/// Whether the body is d + a b, in floats that may be widened first.
template <typename AddOp, typename MulOp>
static bool addsProductBy(linalg::LinalgOp op) {
  Block &body = *op.getBlock();
  Value a = body.getArgument(0), b = body.getArgument(1),
        d = body.getArgument(2);
  auto add = body.getTerminator()->getOperand(0).getDefiningOp<AddOp>();
  if (!add || !llvm::is_contained(add->getOperands(), d))
    return false;
  auto product =
      add->getOperand(add.getLhs() == d).template getDefiningOp<MulOp>();
  if (!product)
    return false;
  auto skipWidening = [](Value value) {
    auto widen = value.getDefiningOp<arith::ExtFOp>();
    return widen ? widen.getIn() : value;
  };
  std::pair factors(skipWidening(product.getLhs()),
                    skipWidening(product.getRhs()));
  return (factors == std::pair(a, b) || factors == std::pair(b, a)) &&
         llvm::all_of(body.without_terminator(), [](Operation &step) {
           return isMemoryEffectFree(&step);
         });
}

static bool addsProduct(linalg::LinalgOp op) {
  return addsProductBy<arith::AddFOp, arith::MulFOp>(op) ||
         addsProductBy<complex::AddOp, complex::MulOp>(op);
}

bool isContraction(linalg::LinalgOp op) {
  return op.getNumDpsInputs() == 2 && op.getNumDpsInits() == 1 &&
         op.getNumReductionLoops() != 0 &&
         (addsProduct(op) || linalg::isaContractionOpInterface(op));
}

static bool hasMatmulTypes(Type a, Type b, Type d) {
  auto isByte = llvm::IsaPred<Float8E4M3FNType, Float8E5M2Type>;
  bool isNarrow = isa<Float16Type, BFloat16Type>(d);
  if (isByte(a))
    return isByte(b) && (isNarrow || d.isF32());
  return a == b &&
         (a == d ? isNarrow || isa<Float32Type, Float64Type>(getPartType(d))
                 : a.isFloat(16) && d.isF32());
}

static bool hasLoop(AffineMap map, AffineExpr loop) {
  return llvm::is_contained(map.getResults(), loop);
}

static llvm::Expected<Roles> assignRoles(AffineMap a, AffineMap b,
                                         AffineMap d) {
  if (!a.isProjectedPermutation() || !b.isProjectedPermutation() ||
      !d.isProjectedPermutation())
    return llvm::createStringError("an index is not a loop of its own");
  Roles roles;
  for (AffineExpr loop : d.getResults()) {
    if (!hasLoop(a, loop) && !hasLoop(b, loop))
      return llvm::createStringError("it only repeats its result along a loop");
    (!hasLoop(b, loop)   ? roles.m
     : !hasLoop(a, loop) ? roles.n
                         : roles.batch)
        .push_back(loop);
  }
  for (AffineExpr loop : a.getResults())
    if (hasLoop(b, loop) && !hasLoop(d, loop))
      roles.k.push_back(loop);
  if (d.getNumResults() + roles.k.size() != d.getNumDims())
    return llvm::createStringError("it sums over a loop of one input alone");
  if (roles.m.empty() && roles.n.empty())
    return llvm::createStringError("it has neither rows nor columns");

  // A matrix that a whole batch shares needs no merging, and so never a copy.
  Loops &many = roles.m.size() > 1 ? roles.m : roles.n;
  if (roles.batch.empty() && many.size() > 1 && d.getNumResults() > 2 &&
      many.size() + 1 == d.getNumResults() &&
      ArrayRef(many).drop_back() == d.getResults().drop_back(2)) {
    (&many == &roles.m ? roles.sharesB : roles.sharesA) = true;
    roles.batch.assign(many.begin(), many.end() - 1);
    many = {many.back()};
  }
  return roles;
}

/// The dimensions of an operand with `map` that make each of the matmul's.
static Groups getGroups(AffineMap map, ArrayRef<AffineExpr> batch,
                        ArrayRef<AffineExpr> rows,
                        ArrayRef<AffineExpr> columns) {
  Groups groups;
  auto add = [&](ArrayRef<AffineExpr> loops) {
    ReassociationIndices &group = groups.emplace_back();
    for (AffineExpr loop : loops)
      group.push_back(*map.getResultPosition(loop));
  };
  llvm::for_each(batch, add);
  add(rows);
  add(columns);
  return groups;
}

/// Takes the transpose if that keeps the rows of `source` as rows.
static Factor regroupFactor(OpBuilder &builder, Location loc, Value source,
                            Groups groups) {
  int64_t last = cast<ShapedType>(source.getType()).getRank() - 1;
  bool isTransposed = llvm::is_contained(groups.rbegin()[1], last);
  if (isTransposed)
    std::swap(groups.rbegin()[1], groups.back());
  return {builder.createOrFold<RegroupOp>(loc, source, groups), isTransposed};
}

/// Once merged, loops of different extents could pass for equal ones.
static void checkMergedLoops(OpBuilder &builder, Location loc,
                             ArrayRef<AffineExpr> loops, const Access &first,
                             const Access &second) {
  for (AffineExpr loop : loops.size() > 1 ? loops : ArrayRef<AffineExpr>()) {
    auto getSize = [&](const Access &access) {
      return linalg::createOrFoldDimOp(builder, loc, access.tensor,
                                       *access.map.getResultPosition(loop));
    };
    Value size = getSize(first), other = getSize(second);
    if (!isEqualConstantIntOrValue(size, other))
      requireEqual(builder, loc, size, other,
                   "a loop of a contraction has both {} and {} steps");
  }
}

/// The inverse of regrouping `like` by `groups`. It never copies.
static Value ungroup(OpBuilder &builder, Location loc, Value tensor,
                     const Groups &groups, Value like) {
  SmallVector<OpFoldResult> wanted = tensor::getMixedSizes(builder, loc, like);
  SmallVector<OpFoldResult> sizes;
  Groups kept(1), split, order(wanted.size());
  for (auto [index, group] : llvm::enumerate(groups)) {
    if (!group.empty() && !split.empty())
      kept.emplace_back();
    kept.back().push_back(static_cast<int64_t>(index));
    if (!group.empty())
      split.emplace_back();
    for (int64_t dimension : group) {
      order[dimension] = {std::ssize(sizes)};
      split.back().push_back(std::ssize(sizes));
      sizes.push_back(wanted[dimension]);
    }
  }
  if (kept.size() < groups.size())
    tensor = tensor::CollapseShapeOp::create(builder, loc, tensor, kept);
  if (split.size() < sizes.size())
    tensor = tensor::ExpandShapeOp::create(
        builder, loc,
        cast<ShapedType>(like.getType())
            .clone(decomposeMixedValues(sizes).first),
        tensor, split, sizes);
  return builder.createOrFold<RegroupOp>(loc, tensor, order);
}

static MatmulOp createMatmul(RewriterBase &rewriter, linalg::LinalgOp op,
                             const Access &a, const Access &b, Access d,
                             const Roles &roles) {
  rewriter.setInsertionPoint(op);
  Location loc = op.getLoc();
  auto getBatch = [&](bool isShared) {
    return isShared ? ArrayRef<AffineExpr>() : roles.batch;
  };
  Factor lhs = regroupFactor(
      rewriter, loc, a.tensor,
      getGroups(a.map, getBatch(roles.sharesA), roles.m, roles.k));
  Factor rhs = regroupFactor(
      rewriter, loc, b.tensor,
      getGroups(b.map, getBatch(roles.sharesB), roles.k, roles.n));

  SmallVector<Value> inputs{lhs.matrix, rhs.matrix};
  Groups groups = getGroups(d.map, roles.batch, roles.m, roles.n);
  bool isZero = getConstant(d.tensor) == 0.0;
  if (auto fill = d.tensor.getDefiningOp<linalg::LinalgOp>(); fill && isZero)
    d.tensor = fill.getDpsInits()[0];
  Value room = rewriter.createOrFold<RegroupOp>(loc, d.tensor, groups);
  if (!isZero) {
    inputs.push_back(room);
  } else if (room != d.tensor) {
    rewriter.eraseOp(room.getDefiningOp());
    room = createEmptyRegrouped(rewriter, loc, d.tensor, groups);
  }
  checkMergedLoops(rewriter, loc, roles.m, a, d);
  checkMergedLoops(rewriter, loc, roles.n, b, d);
  checkMergedLoops(rewriter, loc, roles.k, a, b);
  auto matmul = MatmulOp::create(rewriter, loc, inputs, room);
  matmul.setTransposeA(lhs.isTransposed);
  matmul.setTransposeB(rhs.isTransposed);

  SmallVector<Value> operands(op->getOperands()), results(matmul.getResults());
  if (!results.empty() && room != d.tensor)
    results = {ungroup(rewriter, loc, results[0], groups, d.tensor)};
  rewriter.replaceOp(op, results);
  eraseIfUnused(rewriter, operands);
  return matmul;
}

llvm::Expected<MatmulOp> raiseContraction(RewriterBase &rewriter,
                                          linalg::LinalgOp op) {
  auto isStrided = [](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    return memref && memref.isStrided();
  };
  bool isOnTensors =
      llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>);
  if (!isOnTensors && !llvm::all_of(op->getOperandTypes(), isStrided))
    return llvm::createStringError(
        "its operands are neither all tensors nor all strided memrefs");
  auto access = [&](unsigned number) {
    return Access{op->getOperand(number), op.getIndexingMapsArray()[number]};
  };
  Access d = access(2);

  // The earliest sources come first, so the last reason is about `op` itself.
  std::string reason;
  for (const Access &first : getSources(access(0)))
    for (const Access &second : getSources(access(1))) {
      if (!addsProduct(op) ||
          !hasMatmulTypes(first.getElementType(), second.getElementType(),
                          d.getElementType())) {
        reason = llvm::formatv("kx.matmul does not add products of {0} and {1} "
                               "to {2}",
                               first.getElementType(), second.getElementType(),
                               d.getElementType());
        continue;
      }
      // B is the input that has D's last dimension, if only one has.
      ArrayRef<AffineExpr> last = d.map.getResults().take_back();
      bool isSwapped =
          d.map.getNumResults() > 1 && !hasLoop(second.map, last.front());
      const Access &a = isSwapped ? second : first;
      const Access &b = isSwapped ? first : second;
      llvm::Expected<Roles> roles = assignRoles(a.map, b.map, d.map);
      if (!roles)
        reason = toString(roles.takeError());
      else if (!isOnTensors && (roles->m.size() > 1 || roles->n.size() > 1))
        reason = "dimensions of its output memref would have to be merged";
      else
        return createMatmul(rewriter, op, a, b, d, *roles);
    }
  return llvm::createStringError(reason);
}

void readThroughReshapes(RewriterBase &rewriter, MatmulOp op) {
  rewriter.setInsertionPoint(op);
  for (OpOperand &use : op.getInputsMutable().slice(0, 2)) {
    auto reshape = use.get().getDefiningOp<tensor::CollapseShapeOp>();
    if (!reshape)
      continue;
    SmallVector<Access> sources =
        getSources(Access::identity(reshape.getSrc()));
    const Access &source = *llvm::find_if(sources, [&](const Access &each) {
      return each.map.isPermutation() &&
             each.getElementType() == reshape.getType().getElementType();
    });
    Groups groups = reshape.getReassociationIndices();
    for (ReassociationIndices &group : groups)
      for (int64_t &dimension : group)
        dimension =
            *source.map.getResultPosition(rewriter.getAffineDimExpr(dimension));
    Factor factor = regroupFactor(rewriter, op.getLoc(), source.tensor, groups);
    use.set(factor.matrix);
    if (use.getOperandNumber() == 0)
      op.setTransposeA(op.getTransposeA() != factor.isTransposed);
    else
      op.setTransposeB(op.getTransposeB() != factor.isTransposed);
    eraseIfUnused(rewriter, reshape.getResult());
  }
}

} // namespace mlir::kx

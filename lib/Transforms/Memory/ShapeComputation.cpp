//===- ShapeComputation.cpp - Values known from argument shapes -----------===//

#include "ShapeComputation.h"

#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

static Value createDim(OpBuilder &builder, Location loc, Value array,
                       int64_t dimension) {
  return isa<TensorType>(array.getType())
             ? builder.createOrFold<tensor::DimOp>(loc, array, dimension)
             : builder.createOrFold<memref::DimOp>(loc, array, dimension);
}

/// None unless `array` is one, and has a rank.
static SmallVector<int64_t> getDynamicDimensions(Value array) {
  if (!isa<RankedTensorType, MemRefType>(array.getType()))
    return {};
  auto type = cast<ShapedType>(array.getType());
  return llvm::filter_to_vector(llvm::seq(type.getRank()), [&](int64_t at) {
    return type.isDynamicDim(at);
  });
}

/// An op whose operands follow `values` while those are rewritten.
static Operation *createAnchor(OpBuilder &builder, Location loc,
                               ValueRange values) {
  return UnrealizedConversionCastOp::create(builder, loc, builder.getNoneType(),
                                            values);
}

//===----------------------------------------------------------------------===//
// Moving arithmetic
//===----------------------------------------------------------------------===//

/// Upstream takes a division for safe only if its divisor is a constant.
static bool dividesByPositive(Operation *op) {
  auto divisor = isa<arith::DivUIOp>(op)
                     ? op->getOperand(1).getDefiningOp<arith::MaxSIOp>()
                     : nullptr;
  return divisor && getConstantIntValue(divisor.getRhs()) > 0;
}

/// Adds the ops within `scope` that compute `value` to `slice`, definitions
/// first. Fails unless they can all run at the start of `scope`.
static LogicalResult collectSlice(Value value, Operation *scope,
                                  SetVector<Operation *> &slice) {
  Operation *parent = value.getParentBlock()->getParentOp();
  if (!scope->isAncestor(parent))
    return success();
  bool isAtTop =
      isa<func::FuncOp>(parent) && value.getParentBlock()->isEntryBlock();
  Operation *op = value.getDefiningOp();
  // A query is given no scalars.
  if (!op)
    return success(isAtTop && !isa<ComplexType, FloatType>(value.getType()));
  if (slice.contains(op))
    return success();

  bool readsSizesOnly =
      isa<tensor::DimOp, memref::DimOp, memref::ExtractStridedMetadataOp>(op) ||
      llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
  bool canRunEarly = isAtTop || isSpeculatable(op) || dividesByPositive(op);
  // Nor has it a device.
  if (!readsSizesOnly || !canRunEarly || op->getNumRegions() != 0 ||
      !isMemoryEffectFree(op) || isa<kx::MultiprocessorsOp>(op))
    return failure();
  for (Value operand : op->getOperands())
    if (failed(collectSlice(operand, scope, slice)))
      return failure();
  slice.insert(op);
  return success();
}

bool kx::followsFromShapes(Value value, func::FuncOp function) {
  SetVector<Operation *> slice;
  return succeeded(collectSlice(value, function, slice));
}

LogicalResult kx::hoistShapeComputation(Value value, func::FuncOp function,
                                        Operation *point) {
  SetVector<Operation *> slice;
  if (failed(collectSlice(value, function, slice)))
    return failure();
  for (Operation *op : slice)
    if (op->getBlock() != point->getBlock() || point->isBeforeInBlock(op))
      op->moveBefore(point);
  return success();
}

/// Erases `root`, and the arithmetic that only it used.
static void eraseWithArithmetic(Operation *root) {
  SetVector<Operation *> candidates;
  for (candidates.insert(root); !candidates.empty();) {
    Operation *op = candidates.pop_back_val();
    if (op->getNumRegions() != 0 || !isOpTriviallyDead(op))
      continue;
    for (Value operand : op->getOperands())
      if (operand.getDefiningOp() && !isa<ShapedType>(operand.getType()))
        candidates.insert(operand.getDefiningOp());
    op->erase();
  }
}

void kx::eraseDeadOps(Operation *holder) {
  holder->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != holder && isOpTriviallyDead(op))
      op->erase();
  });
}

void kx::eraseDeadOpsBetween(Operation *first, Operation *last) {
  for (Operation *op = last->getPrevNode(); op != first;) {
    Operation *current = std::exchange(op, op->getPrevNode());
    if (isOpTriviallyDead(current))
      current->erase();
  }
}

//===----------------------------------------------------------------------===//
// Sizes of what one op makes
//===----------------------------------------------------------------------===//

template <typename DimOp>
static LogicalResult resolveDimOfSelect(DimOp op, PatternRewriter &rewriter) {
  auto choice = op.getSource().template getDefiningOp<arith::SelectOp>();
  if (!choice)
    return failure();
  auto measure = [&](Value array) -> Value {
    return DimOp::create(rewriter, op.getLoc(), array, op.getIndex());
  };
  Value size = measure(choice.getTrueValue());
  if (!isa<ShapedType>(choice.getCondition().getType()))
    size = arith::SelectOp::create(rewriter, op.getLoc(), choice.getCondition(),
                                   size, measure(choice.getFalseValue()));
  rewriter.replaceOp(op, size);
  return success();
}

/// Covers the views whose sizes upstream does not resolve.
static LogicalResult resolveDimOfView(memref::DimOp op,
                                      PatternRewriter &rewriter) {
  std::optional<int64_t> index = op.getConstantIndex();
  auto type = dyn_cast<MemRefType>(op.getSource().getType());
  if (!index || !type || *index < 0 || *index >= type.getRank())
    return failure();

  Location loc = op.getLoc();
  if (auto view = op.getSource().getDefiningOp<memref::ReinterpretCastOp>()) {
    rewriter.replaceOp(op, getValueOrCreateConstantIndexOp(
                               rewriter, loc, view.getMixedSizes()[*index]));
    return success();
  }
  if (auto view = op.getSource().getDefiningOp<memref::TransposeOp>()) {
    rewriter.replaceOpWithNewOp<memref::DimOp>(
        op, view.getIn(), view.getPermutation().getDimPosition(*index));
    return success();
  }
  auto view = op.getSource().getDefiningOp<memref::CollapseShapeOp>();
  if (!view)
    return failure();
  Value product = arith::ConstantIndexOp::create(rewriter, loc, 1);
  SmallVector<ReassociationIndices, 4> groups = view.getReassociationIndices();
  for (int64_t source : groups[*index]) {
    Value size = memref::DimOp::create(rewriter, loc, view.getSrc(), source);
    product = rewriter.createOrFold<arith::MulIOp>(loc, size, product);
  }
  rewriter.replaceOp(op, product);
  return success();
}

static void applyDimPatterns(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  RewritePatternSet patterns(context);
  patterns.add(resolveDimOfSelect<tensor::DimOp>)
      .add(resolveDimOfSelect<memref::DimOp>)
      .add(resolveDimOfView);
  tensor::DimOp::getCanonicalizationPatterns(patterns, context);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  memref::populateResolveExtractStridedMetadataPatterns(patterns);

  SmallVector<Operation *> dims;
  function.walk([&](Operation *op) {
    if (isa<tensor::DimOp, memref::DimOp, memref::ExtractStridedMetadataOp>(op))
      dims.push_back(op);
  });
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingAndNewOps);
  config.setScope(&function.getBody());
  // What stays unresolved is reported by the caller that needs it.
  (void)applyOpPatternsGreedily(dims, std::move(patterns), config);
}

//===----------------------------------------------------------------------===//
// Sizes of what control flow passes on
//===----------------------------------------------------------------------===//

namespace {
/// One size of an array that a loop or a branch passes on.
struct PassedSize {
  Operation *owner;
  /// The results and block arguments that stand for the array.
  SmallVector<Value, 2> names;
  int64_t dimension;
  /// The size of each array that it may be. With several, there is one for each
  /// region of `owner`.
  SmallVector<Operation *, 2> anchors;
};
} // namespace

/// Notes that each of `names` has the shape of one of `sources`.
static void addPassedSizes(Operation *owner, ArrayRef<Value> names,
                           ArrayRef<OpOperand *> sources,
                           SmallVectorImpl<PassedSize> &sizes) {
  for (int64_t dimension : getDynamicDimensions(names.front())) {
    sizes.push_back({owner, SmallVector<Value, 2>(names), dimension});
    for (OpOperand *source : sources) {
      OpBuilder builder(source->getOwner());
      Location loc = owner->getLoc();
      sizes.back().anchors.push_back(createAnchor(
          builder, loc, createDim(builder, loc, source->get(), dimension)));
    }
  }
}

static void addBranchSizes(Operation *op, SmallVectorImpl<PassedSize> &sizes) {
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    for (auto [result, argument, source] :
         llvm::zip_equal(loop.getResults(), loop.getAfterArguments(),
                         loop.getConditionOp().getArgsMutable()))
      addPassedSizes(op, {result, argument}, &source, sizes);

  auto hasOneBlock = [](Region &region) { return region.hasOneBlock(); };
  if (!isa<scf::ExecuteRegionOp, scf::IfOp, scf::IndexSwitchOp>(op) ||
      !llvm::all_of(op->getRegions(), hasOneBlock))
    return;
  for (OpResult result : op->getResults()) {
    auto sources = llvm::map_to_vector(op->getRegions(), [&](Region &region) {
      return &region.front().back().getOpOperand(result.getResultNumber());
    });
    addPassedSizes(op, result, sources, sizes);
  }
}

static void addCarriedSizes(Operation *op, SmallVectorImpl<PassedSize> &sizes) {
  if (!isa<scf::ForOp, scf::WhileOp>(op))
    return;
  auto loop = cast<LoopLikeOpInterface>(op);
  for (auto [index, carried, init, next] :
       llvm::enumerate(loop.getRegionIterArgs(), loop.getInitsMutable(),
                       *loop.getYieldedValuesMutable())) {
    if (!isa<TensorType>(carried.getType()))
      continue;
    OpBuilder builder(next.getOwner());
    Location loc = next.getOwner()->getLoc();
    for (int64_t dimension : getDynamicDimensions(carried)) {
      Value before = createDim(builder, loc, init.get(), dimension);
      kx::requireEqual(
          builder, loc, before, createDim(builder, loc, next.get(), dimension),
          op->getName().getStringRef() + ": carried value " + Twine(index) +
              " must keep its shape, but " + "dimension " + Twine(dimension) +
              " goes from {} to {}");
    }
    SmallVector<Value, 2> names{carried};
    if (isa<scf::ForOp>(op))
      names.push_back(op->getResult(index));
    addPassedSizes(op, names, &init, sizes);
  }
}

/// The one of `values` whose region of `branch` runs.
static Value choose(Operation *branch, ArrayRef<Value> values) {
  ImplicitLocOpBuilder builder(branch->getLoc(), branch);
  if (auto choice = dyn_cast<scf::IfOp>(branch))
    return builder.createOrFold<arith::SelectOp>(choice.getCondition(),
                                                 values[0], values[1]);
  Value chosen = values.front();
  if (auto choice = dyn_cast<scf::IndexSwitchOp>(branch))
    for (auto [label, value] :
         llvm::zip_equal(choice.getCases(), values.drop_front())) {
      Value isTaken = builder.createOrFold<arith::CmpIOp>(
          arith::CmpIPredicate::eq, choice.getArg(),
          arith::ConstantIndexOp::create(builder, label));
      chosen = builder.createOrFold<arith::SelectOp>(isTaken, value, chosen);
    }
  return chosen;
}

/// Computes `size` ahead of its owner, for the ops that ask for it.
static void resolve(const PassedSize &size) {
  SmallVector<Operation *> dims;
  for (Value name : size.names)
    for (Operation *user : name.getUsers())
      if (isa<tensor::DimOp, memref::DimOp>(user) &&
          getConstantIntValue(user->getOperand(1)) == size.dimension)
        dims.push_back(user);
  if (dims.empty())
    return;

  SmallVector<Value> choices;
  SetVector<Operation *> slice;
  for (Operation *anchor : size.anchors)
    if (failed(collectSlice(choices.emplace_back(anchor->getOperand(0)),
                            size.owner, slice)))
      return;
  for (Operation *op : slice)
    op->moveBefore(size.owner);
  Value chosen = choose(size.owner, choices);
  for (Operation *dim : dims) {
    dim->getResult(0).replaceAllUsesWith(chosen);
    dim->erase();
  }
}

/// The patterns take every dim back to an argument, or to a name that control
/// flow gave. What is inside a region is resolved before what leaves it.
static void resolveAll(func::FuncOp function, bool acrossLoops) {
  SmallVector<PassedSize> sizes;
  function.walk([&](Operation *op) {
    if (acrossLoops)
      addCarriedSizes(op, sizes);
    addBranchSizes(op, sizes);
  });
  applyDimPatterns(function);
  for (const PassedSize &size : sizes)
    resolve(size);
  for (const PassedSize &size : sizes)
    for (Operation *anchor : size.anchors)
      eraseWithArithmetic(anchor);
}

void kx::resolveDims(func::FuncOp function) {
  resolveAll(function, /*acrossLoops=*/false);
}

void kx::resolveDimsAcrossLoops(func::FuncOp function) {
  resolveAll(function, /*acrossLoops=*/true);
}

bool kx::hasKnownSizes(ValueRange memrefs, Operation *user) {
  auto function = user->getParentOfType<func::FuncOp>();
  Location loc = user->getLoc();
  OpBuilder builder(user);
  SmallVector<Value> sizes;
  for (Value memref : memrefs)
    sizes.append(getValueOrCreateConstantIndexOp(
        builder, loc, memref::getMixedSizes(builder, loc, memref)));
  Operation *anchor = createAnchor(builder, loc, sizes);
  resolveDims(function);
  bool areKnown = llvm::all_of(anchor->getOperands(), [&](Value size) {
    return followsFromShapes(size, function);
  });
  anchor->erase();
  return areKnown;
}

void kx::requireEqual(OpBuilder &builder, Location loc, Value first,
                      Value second, const Twine &message) {
  Value areEqual = builder.createOrFold<arith::CmpIOp>(
      loc, arith::CmpIPredicate::eq, first, second);
  RequireOp::create(builder, loc, areEqual, builder.getStringAttr(message),
                    ValueRange{first, second});
}

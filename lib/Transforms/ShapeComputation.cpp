//===- ShapeComputation.cpp - Values known from argument shapes -----------===//

#include "ShapeComputation.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

bool kx::keepsItsShape(scf::ForOp loop, BlockArgument carried) {
  if (cast<ShapedType>(carried.getType()).hasStaticShape())
    return true;
  Value value = loop.getTiedLoopYieldedValue(carried)->get();
  while (auto result = dyn_cast<OpResult>(value)) {
    Operation *op = result.getOwner();
    auto inner = dyn_cast<scf::ForOp>(op);
    if (auto writer = dyn_cast<DestinationStyleOpInterface>(op))
      value = writer.getTiedOpOperand(result)->get();
    else if (inner && keepsItsShape(inner, inner.getTiedLoopRegionIterArg(
                                               inner.getTiedLoopInit(result))))
      value = inner.getTiedLoopInit(result)->get();
    else
      return false;
  }
  return value == carried;
}

/// Upstream's pattern follows only `tensor.insert_slice` around a loop.
static LogicalResult resolveDimOfLoop(tensor::DimOp op,
                                      PatternRewriter &rewriter) {
  Value source = op.getSource();
  auto argument = dyn_cast<BlockArgument>(source);
  auto loop = dyn_cast<scf::ForOp>(argument ? argument.getOwner()->getParentOp()
                                            : source.getDefiningOp());
  if (!loop)
    return failure();
  OpOperand *init = argument ? loop.getTiedLoopInit(argument)
                             : loop.getTiedLoopInit(cast<OpResult>(source));
  if (!kx::keepsItsShape(loop, loop.getTiedLoopRegionIterArg(init)))
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().set(init->get()); });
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
  if (auto choice = op.getSource().getDefiningOp<arith::SelectOp>()) {
    Value ifTrue =
        memref::DimOp::create(rewriter, loc, choice.getTrueValue(), *index);
    Value ifFalse =
        memref::DimOp::create(rewriter, loc, choice.getFalseValue(), *index);
    rewriter.replaceOpWithNewOp<arith::SelectOp>(op, choice.getCondition(),
                                                 ifTrue, ifFalse);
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

void kx::resolveDims(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  RewritePatternSet patterns(context);
  patterns.add(resolveDimOfLoop).add(resolveDimOfView);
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

/// Adds the ops that compute `value` to `slice`, definitions first.
static LogicalResult collectSlice(Value value, Block *entry,
                                  SetVector<Operation *> &slice) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return success(value.getParentBlock() == entry);
  if (slice.contains(op))
    return success();

  bool readsSizesOnly =
      isa<memref::DimOp, memref::ExtractStridedMetadataOp>(op) ||
      llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
  bool canRunEarly = op->getBlock() == entry || isSpeculatable(op);
  if (!readsSizesOnly || !canRunEarly || op->getNumRegions() != 0 ||
      !isMemoryEffectFree(op))
    return failure();
  for (Value operand : op->getOperands())
    if (failed(collectSlice(operand, entry, slice)))
      return failure();
  slice.insert(op);
  return success();
}

LogicalResult kx::hoistShapeComputation(Value value, func::FuncOp function,
                                        Operation *point) {
  Block *entry = &function.front();
  SetVector<Operation *> slice;
  if (failed(collectSlice(value, entry, slice)))
    return failure();
  for (Operation *op : slice)
    if (op->getBlock() != entry || point->isBeforeInBlock(op))
      op->moveBefore(point);
  return success();
}

bool kx::hasKnownSizes(ValueRange memrefs, Operation *user) {
  auto function = user->getParentOfType<func::FuncOp>();
  Location loc = user->getLoc();
  ImplicitLocOpBuilder builder(loc, user);
  SmallVector<Value> sizes;
  for (Value memref : memrefs)
    sizes.append(getValueOrCreateConstantIndexOp(
        builder, loc, memref::getMixedSizes(builder, loc, memref)));
  // Its operands follow the sizes while those are rewritten.
  auto anchor =
      UnrealizedConversionCastOp::create(builder, builder.getNoneType(), sizes);
  resolveDims(function);
  SetVector<Operation *> slice;
  bool areKnown = llvm::all_of(anchor.getInputs(), [&](Value size) {
    return succeeded(collectSlice(size, &function.front(), slice));
  });
  anchor.erase();
  return areKnown;
}

void kx::eraseDeadOpsBetween(Operation *first, Operation *last) {
  for (Operation *op = last->getPrevNode(); op != first;) {
    Operation *current = std::exchange(op, op->getPrevNode());
    if (isOpTriviallyDead(current))
      current->erase();
  }
}

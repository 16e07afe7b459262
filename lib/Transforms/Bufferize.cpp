//===- Bufferize.cpp - Tensors to memrefs, results to arguments -----------===//
//
// A function's boundary is rewritten first, while its body is still on tensors.
// One-shot bufferization then sees each output as the destination of a result,
// and computes the result there.
//
//===----------------------------------------------------------------------===//

#include "Kx/Transforms/Passes.h"
#include "ShapeComputation.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::kx {
#define GEN_PASS_DEF_KXBUFFERIZEPASS
#include "Kx/Transforms/Passes.h.inc"
} // namespace mlir::kx

using namespace mlir;
using namespace mlir::kx;

/// An input may have any strides. An output's rows are contiguous: the query
/// does not see its strides, so the workspace must not depend on them.
static MemRefType getBoundaryType(RankedTensorType type, bool isOutput) {
  SmallVector<int64_t> strides(type.getRank(), ShapedType::kDynamic);
  if (isOutput && !strides.empty())
    strides.back() = 1;
  return MemRefType::get(
      type.getShape(), type.getElementType(),
      StridedLayoutAttr::get(type.getContext(), ShapedType::kDynamic, strides));
}

static LogicalResult checkFunction(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitError() << "a function must have one block, but has "
                                << function.getBody().getBlocks().size();
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    if (isa<UnrankedTensorType>(type))
      return function.emitError()
             << "argument " << index << " must have a rank, but is " << type;
  for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
    if (!isa<RankedTensorType>(type))
      return function.emitError()
             << "result " << index << " must be a ranked tensor, but is "
             << type;

  WalkResult result = function.walk([](func::CallOp call) -> WalkResult {
    return call.emitError() << "cannot inline " << call.getCalleeAttr()
                            << ": it is recursive, or has no body";
  });
  return failure(result.wasInterrupted());
}

/// A public op reads nothing but the shape of its destination. In place of an
/// argument or a constant, an empty tensor serves, and can become an output.
static void replaceReadOnlyDestinations(func::FuncOp function) {
  function.walk([&](DestinationStyleOpInterface op) {
    if (!isPublicOp(op) || !op.hasPureTensorSemantics())
      return;
    OpBuilder builder(op);
    for (OpOperand &init : op.getDpsInitsMutable()) {
      if (!llvm::is_contained(function.getArguments(), init.get()) &&
          !matchPattern(init.get(), m_Constant()))
        continue;
      SmallVector<Value> sizes =
          tensor::createDynamicDimValues(builder, op.getLoc(), init.get());
      init.set(tensor::EmptyOp::create(builder, op.getLoc(),
                                       init.get().getType(), sizes));
    }
  });
}

/// Keeps each tensor that a loop carries in one buffer. A new buffer for each
/// iteration would have no place in the workspace.
static void pinCarriedTensors(func::FuncOp function) {
  function.walk([](scf::ForOp loop) {
    auto start = OpBuilder::atBlockBegin(loop.getBody());
    auto end = OpBuilder::atBlockTerminator(loop.getBody());
    for (BlockArgument carried : loop.getRegionIterArgs()) {
      auto type = dyn_cast<RankedTensorType>(carried.getType());
      OpOperand *yielded = loop.getTiedLoopYieldedValue(carried);
      Value next = yielded->get();
      if (!type || next == carried || !keepsItsShape(loop, carried))
        continue;
      // One that moves to another's place is saved before it is overwritten.
      if (llvm::is_contained(loop.getRegionIterArgs(), next))
        next = bufferization::AllocTensorOp::create(start, loop.getLoc(), type,
                                                    ValueRange(), next);
      yielded->set(bufferization::MaterializeInDestinationOp::create(
                       end, loop.getLoc(), next, carried)
                       .getResult());
    }
  });
}

static LogicalResult convertResults(func::FuncOp function) {
  auto returnOp = cast<func::ReturnOp>(function.front().getTerminator());
  ImplicitLocOpBuilder builder(returnOp.getLoc(), returnOp);
  DictionaryAttr marker = builder.getDictionaryAttr(
      builder.getNamedAttr(KxDialect::kOutputAttrName, builder.getUnitAttr()));

  for (Value result : returnOp.getOperands()) {
    MemRefType type = getBoundaryType(cast<RankedTensorType>(result.getType()),
                                      /*isOutput=*/true);
    if (failed(function.insertArgument(function.getNumArguments(), type, marker,
                                       result.getLoc())))
      return failure();
    Value output = function.getArguments().back();
    if (!type.hasStaticShape())
      ResultShapeOp::create(
          builder, output,
          tensor::createDynamicDimValues(builder, builder.getLoc(), result));
    bufferization::MaterializeInDestinationOp::create(
        builder, Type(), result, output, /*restrict=*/true, /*writable=*/true);
  }
  returnOp.getOperandsMutable().clear();
  return function.eraseResults(BitVector(function.getNumResults(), true));
}

static void convertArguments(func::FuncOp function) {
  Block &entry = function.front();
  auto builder = OpBuilder::atBlockBegin(&entry);
  for (BlockArgument argument : entry.getArguments()) {
    auto type = dyn_cast<RankedTensorType>(argument.getType());
    if (!type)
      continue;
    argument.setType(getBoundaryType(type, /*isOutput=*/false));
    auto tensor = bufferization::ToTensorOp::create(
        builder, argument.getLoc(), type, argument, /*restrict=*/true,
        /*writable=*/false);
    argument.replaceAllUsesExcept(tensor, tensor);
  }
  function.setType(builder.getFunctionType(entry.getArgumentTypes(), {}));
}

static LogicalResult runOneShot(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  if (failed(bufferization::eliminateEmptyTensors(rewriter, function)))
    return failure();
  bufferization::OneShotBufferizationOptions options;
  bufferization::BufferizationState state;
  if (failed(bufferization::runOneShotBufferize(function, options, state)))
    return failure();

  // What was computed in place is left with a copy onto itself.
  function.walk([](memref::CopyOp copy) {
    Operation *source = copy.getSource().getDefiningOp();
    Operation *target = copy.getTarget().getDefiningOp();
    bool isSameView = isa_and_present<memref::SubViewOp>(source) && target &&
                      OperationEquivalence::isEquivalentTo(
                          source, target, OperationEquivalence::exactValueMatch,
                          nullptr, OperationEquivalence::IgnoreLocations);
    if (copy.getSource() == copy.getTarget() || isSameView)
      copy.erase();
  });
  WalkResult result = function.walk([&](scf::ForallOp loop) -> WalkResult {
    rewriter.setInsertionPoint(loop);
    return scf::forallToForLoop(rewriter, loop);
  });
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
  return failure(result.wasInterrupted());
}

/// Moves each `kx.result_shape`, with its operands, ahead of all the work.
static LogicalResult hoistResultShapes(func::FuncOp function) {
  resolveDims(function);
  for (ResultShapeOp op :
       llvm::reverse(llvm::to_vector(function.getOps<ResultShapeOp>()))) {
    op->moveBefore(&function.front().front());
    for (Value size : op.getSizes())
      if (failed(hoistShapeComputation(size, function, op)))
        return op.emitError() << "the sizes of a result must follow from the "
                              << "shapes of the arguments";
  }
  return success();
}

static LogicalResult bufferizeFunction(func::FuncOp function) {
  if (failed(checkFunction(function)))
    return failure();
  replaceReadOnlyDestinations(function);
  if (failed(convertResults(function)))
    return failure();
  // Before a result moves into its output, whose sizes it must not depend on.
  resolveDims(function);
  pinCarriedTensors(function);
  convertArguments(function);
  return success(succeeded(runOneShot(function)) &&
                 succeeded(hoistResultShapes(function)));
}

namespace {
struct KxBufferizePass : kx::impl::KxBufferizePassBase<KxBufferizePass> {
  void runOnOperation() override {
    OpPassManager inliner(ModuleOp::getOperationName());
    inliner.addPass(createInlinerPass({}, [](OpPassManager &) {}));
    if (failed(runPipeline(inliner, getOperation())))
      return signalPassFailure();

    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal() && failed(bufferizeFunction(function)))
        return signalPassFailure();
  }
};
} // namespace

//===- TilingInterfaceImpl.cpp - Tiles and result shapes ------------------===//

#include "Kx/Dialect/TilingInterfaceImpl.h"

#include "EachOp.h"
#include "Kx/Dialect/Arrays.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/Interfaces/TilingInterface.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;
using namespace mlir::kx;

using Sizes = SmallVector<OpFoldResult>;

static SmallVector<ArrayOperand> getArrays(Operation *op) {
  return cast<SignatureOpInterface>(op).getArrays();
}

static Value getInit(Operation *op, unsigned result) {
  return cast<DestinationStyleOpInterface>(op).getDpsInits()[result];
}

namespace {
/// A loop of an op, and a dimension that it runs over.
struct Loop {
  /// Its size in the signature, or empty in the batch.
  StringRef name;
  Value array;
  int64_t dimension;
  /// Whether its iterations are independent.
  bool isParallel;

  OpFoldResult getSize(OpBuilder &b) const {
    return getMixedSizes(b, array.getLoc(), array)[dimension];
  }
};

/// A part of an op's loops, or of an array.
struct Tile {
  Sizes offsets, sizes;

  Tile(ArrayRef<OpFoldResult> offsets, ArrayRef<OpFoldResult> sizes)
      : offsets(offsets), sizes(sizes) {}
  /// The whole of these sizes.
  Tile(OpBuilder &b, const Sizes &sizes)
      : offsets(sizes.size(), b.getIndexAttr(0)), sizes(sizes) {}

  Sizes getStrides(OpBuilder &b) const {
    return Sizes(sizes.size(), b.getIndexAttr(1));
  }
};
} // namespace

/// The batch, the leader's other sizes, and then the rest of the signature's.
/// Upstream's transforms drop the tile sizes beyond an op's loops, and crash if
/// that leaves none, so even the loops that cannot be tiled are named.
static SmallVector<Loop> getLoops(Operation *op) {
  SmallVector<ArrayOperand> arrays = getArrays(op);
  ArrayOperand leader = getLeader(arrays);
  SmallVector<Loop> loops;
  for (int64_t dimension = 0; dimension < leader.getBatchRank(); ++dimension)
    loops.push_back({"", leader.get(), dimension, true});
  llvm::SmallDenseSet<StringRef> named{ArraySpec::kAnySize,
                                       ArraySpec::kMinSize};
  arrays.insert(arrays.begin(), leader);
  for (const ArrayOperand &array : arrays)
    for (auto [at, size] : llvm::enumerate(array.sizes))
      if (named.insert(size).second)
        loops.push_back({size, array.get(),
                         array.getBatchRank() + static_cast<int64_t>(at),
                         leader.isOutput && array.use == leader.use});
  return loops;
}

/// How many of the first loops can be tiled. The rows and columns of a
/// factorization depend on one another.
static size_t countTileableLoops(Operation *op) {
  return getLeader(getArrays(op)).getBatchRank() + (isa<MatmulOp>(op) ? 3 : 0);
}

/// For each dimension of an array, the tileable loop that runs over it.
static SmallVector<std::optional<size_t>>
getLoopsOf(Operation *op, const ArrayOperand &array) {
  SmallVector<Loop> loops = getLoops(op);
  loops.truncate(countTileableLoops(op));
  SmallVector<std::optional<size_t>> positions;
  for (size_t dimension : llvm::seq<size_t>(array.getBatchRank()))
    positions.push_back(dimension);
  for (StringRef size : array.sizes) {
    const Loop *loop = std::ranges::find(loops, size, &Loop::name);
    positions.emplace_back();
    if (loop != loops.end())
      positions.back() = loop - loops.begin();
  }
  return positions;
}

static ArrayOperand getArray(Operation *op, unsigned operandNumber) {
  return *llvm::find_if(getArrays(op), [&](const ArrayOperand &array) {
    return array.use->getOperandNumber() == operandNumber;
  });
}

static unsigned getInitNumber(Operation *op, unsigned result) {
  return cast<DestinationStyleOpInterface>(op)
      .getDpsInitOperand(result)
      ->getOperandNumber();
}

/// The part of `array` that a tile of the loops touches.
static Tile getArrayTile(Operation *op, OpBuilder &b, const ArrayOperand &array,
                         const Tile &loops) {
  Tile tile(b, getMixedSizes(b, op->getLoc(), array.get()));
  for (auto [dimension, loop] : llvm::enumerate(getLoopsOf(op, array)))
    if (loop) {
      tile.offsets[dimension] = loops.offsets[*loop];
      tile.sizes[dimension] = loops.sizes[*loop];
    }
  return tile;
}

static Tile getWholeDomain(Operation *op, OpBuilder &b) {
  return {b, llvm::map_to_vector(getLoops(op), [&](const Loop &loop) {
            return loop.getSize(b);
          })};
}

/// Whether `tile` has all of a dimension of size `whole`.
static bool isWhole(const Tile &tile, size_t dimension, OpFoldResult whole) {
  OpFoldResult size = tile.sizes[dimension];
  if (!isZeroInteger(tile.offsets[dimension]))
    return false;
  if (isEqualConstantIntOrValue(size, whole))
    return true;
  FailureOr<bool> areEqual = ValueBoundsConstraintSet::areEqual(size, whole);
  return succeeded(areEqual) && *areEqual;
}

/// Narrows `loops` to those that touch this part of an operand. Returns whether
/// they touch no more of it.
static bool narrowTo(Tile &loops, Operation *op, OpBuilder &b,
                     unsigned operandNumber, const Tile &part) {
  ArrayOperand array = getArray(op, operandNumber);
  Sizes whole = getMixedSizes(b, op->getLoc(), array.get());
  bool isExact = true;
  for (auto [dimension, loop] : llvm::enumerate(getLoopsOf(op, array))) {
    if (loop) {
      loops.offsets[*loop] = part.offsets[dimension];
      loops.sizes[*loop] = part.sizes[dimension];
    } else {
      isExact &= isWhole(part, dimension, whole[dimension]);
    }
  }
  return isExact;
}

/// Makes `op` compute one range of its sums. The first range takes C, a later
/// one goes on from D, and the last applies the epilogue.
static void sumInPlace(OpBuilder &builder, MatmulOp op, OpFoldResult offset,
                       OpFoldResult size, OpFoldResult whole,
                       TilingResult &result) {
  ImplicitLocOpBuilder b(op.getLoc(), builder);
  b.setInsertionPoint(op);
  auto getValue = [&](OpFoldResult number) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), number);
  };
  auto getNumber = [&](double number) -> Value {
    Type type = op.getSumType(), part = getPartType(type);
    if (type == part)
      return arith::ConstantOp::create(b, b.getFloatAttr(type, number));
    return complex::ConstantOp::create(
        b, type,
        b.getArrayAttr({b.getFloatAttr(part, number), b.getZeroAttr(part)}));
  };
  Value first = getValue(offset);
  Value isFirst = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, first,
                                        getValue(b.getIndexAttr(0)));
  Value beta = op.getBeta() ? op.getBeta() : getNumber(op.getC() ? 1 : 0);
  op.getBetaMutable().assign(
      arith::SelectOp::create(b, isFirst, beta, getNumber(1)));
  if (!op.getC()) {
    op.getInputsMutable().append(op.getD());
  } else if (op.getC() != op.getD()) {
    Value c = op.getC(), d = op.getD();
    if (auto type = dyn_cast<MemRefType>(d.getType())) {
      // Buffers of two layouts have none in common but the most general.
      type = withAnyStrides(type);
      c = b.createOrFold<memref::CastOp>(type, c);
      d = b.createOrFold<memref::CastOp>(type, d);
    }
    op.getInputsMutable()[2].set(arith::SelectOp::create(b, isFirst, c, d));
  }
  if (op.getEpilogue().empty())
    return;

  Value end = b.createOrFold<arith::AddIOp>(first, getValue(size));
  Value isLast =
      arith::CmpIOp::create(b, arith::CmpIPredicate::sge, end, getValue(whole));
  auto branch = scf::IfOp::create(b, op->getResultTypes(), isLast,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  b.setInsertionPointToEnd(branch.elseBlock());
  auto plain = cast<MatmulOp>(b.cloneWithoutRegions(*op));
  plain.getExtrasMutable().clear();
  scf::YieldOp::create(b, plain.getResults());
  b.setInsertionPointToEnd(branch.thenBlock());
  op->moveBefore(scf::YieldOp::create(b, op.getResults()));
  result.tiledOps.push_back(plain);
  result.tiledValues = branch.getResults();
}

static FailureOr<TilingResult> tile(Operation *op, OpBuilder &b,
                                    const Tile &loops) {
  // The parts of a matmul are laid out for the whole of it.
  auto matmul = dyn_cast<MatmulOp>(op);
  if (matmul && !matmul.getParts().empty())
    return failure();
  Sizes whole = getWholeDomain(op, b).sizes;
  size_t k = whole.size() - 1;
  bool splitsSums = matmul && !isWhole(loops, k, whole[k]);
  if (splitsSums && op->getNumResults() == 0 &&
      llvm::is_contained(matmul.getExtras(), matmul.getD()))
    return op->emitOpError() << "cannot be tiled along k, which would "
                             << "overwrite an extra";

  Location loc = op->getLoc();
  TilingResult result;
  Operation *tiled = op->clone();
  // One buffer that is an input and an output stays one. A tensor does not, as
  // a loop redirects the slices of the destinations.
  DenseMap<Value, Value> views;
  for (const ArrayOperand &array : getArrays(op)) {
    if (llvm::none_of(getLoopsOf(op, array),
                      std::mem_fn(&std::optional<size_t>::has_value)))
      continue;
    Value own, &slice = array.isOutput || !array.becomes.empty()
                            ? views[array.get()]
                            : own;
    if (!slice || isa<TensorType>(array.getType())) {
      Tile part = getArrayTile(op, b, array, loops);
      if (isa<TensorType>(array.getType()))
        slice = tensor::ExtractSliceOp::create(
            b, loc, array.get(), part.offsets, part.sizes, part.getStrides(b));
      else
        slice = memref::SubViewOp::create(b, loc, array.get(), part.offsets,
                                          part.sizes, part.getStrides(b));
      result.generatedSlices.push_back(slice.getDefiningOp());
    }
    tiled->setOperand(array.use->getOperandNumber(), slice);
  }
  for (OpResult value : tiled->getResults())
    value.setType(getInit(tiled, value.getResultNumber()).getType());
  result.tiledOps.push_back(b.insert(tiled));
  llvm::append_range(result.tiledValues, tiled->getResults());
  if (splitsSums)
    sumInPlace(b, cast<MatmulOp>(tiled), loops.offsets[k], loops.sizes[k],
               whole[k], result);
  return result;
}

namespace {
template <typename OpTy>
struct Tiling : TilingInterface::ExternalModel<Tiling<OpTy>, OpTy> {
  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    return llvm::map_to_vector(getLoops(op), [](const Loop &loop) {
      return loop.isParallel ? utils::IteratorType::parallel
                             : utils::IteratorType::reduction;
    });
  }

  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(op);
    return llvm::map_to_vector(getLoops(op), [&](const Loop &loop) {
      return Range{b.getIndexAttr(0), loop.getSize(b), b.getIndexAttr(1)};
    });
  }

  FailureOr<TilingResult>
  getTiledImplementation(Operation *op, OpBuilder &b,
                         ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> sizes) const {
    Tile loops(offsets, sizes);
    size_t count = countTileableLoops(op);
    for (auto [loop, whole] : llvm::enumerate(getWholeDomain(op, b).sizes))
      if (loop >= count && !isWhole(loops, loop, whole))
        return op->emitOpError()
               << "can be tiled only along its batch, which has " << count
               << " dimensions, but not along loop " << loop;
    return tile(op, b, loops);
  }

  LogicalResult getResultTilePosition(Operation *op, OpBuilder &b,
                                      unsigned result,
                                      ArrayRef<OpFoldResult> loopOffsets,
                                      ArrayRef<OpFoldResult> loopSizes,
                                      Sizes &offsets, Sizes &sizes) const {
    Tile part = getArrayTile(op, b, getArray(op, getInitNumber(op, result)),
                             {loopOffsets, loopSizes});
    offsets = part.offsets;
    sizes = part.sizes;
    return success();
  }

  /// Computes the least that holds a consumer's tile, which for a factorization
  /// is whole matrices.
  FailureOr<TilingResult>
  generateResultTileValue(Operation *op, OpBuilder &b, unsigned number,
                          ArrayRef<OpFoldResult> offsets,
                          ArrayRef<OpFoldResult> sizes) const {
    Tile loops = getWholeDomain(op, b), wanted(offsets, sizes);
    unsigned init = getInitNumber(op, number);
    bool isExact = narrowTo(loops, op, b, init, wanted);
    FailureOr<TilingResult> result = tile(op, b, loops);
    if (failed(result))
      return failure();
    result->tiledValues = {result->tiledValues[number]};
    if (isExact)
      return result;
    for (auto [offset, loop] :
         llvm::zip_equal(wanted.offsets, getLoopsOf(op, getArray(op, init))))
      if (loop)
        offset = b.getIndexAttr(0);
    result->tiledValues[0] = b.createOrFold<tensor::ExtractSliceOp>(
        op->getLoc(), result->tiledValues[0], wanted.offsets, wanted.sizes,
        wanted.getStrides(b));
    return result;
  }

  LogicalResult getIterationDomainTileFromResultTile(
      Operation *op, OpBuilder &b, unsigned number,
      ArrayRef<OpFoldResult> offsets, ArrayRef<OpFoldResult> sizes,
      SmallVectorImpl<OpFoldResult> &loopOffsets,
      SmallVectorImpl<OpFoldResult> &loopSizes) const {
    return getIterationDomainTileFromOperandTiles(
        op, b, getInitNumber(op, number), Sizes(offsets), Sizes(sizes),
        loopOffsets, loopSizes);
  }

  /// Fails unless the producers' tiles are all that some results need.
  LogicalResult getIterationDomainTileFromOperandTiles(
      Operation *op, OpBuilder &b, ArrayRef<unsigned> operandNumbers,
      ArrayRef<Sizes> allOffsets, ArrayRef<Sizes> allSizes,
      SmallVectorImpl<OpFoldResult> &loopOffsets,
      SmallVectorImpl<OpFoldResult> &loopSizes) const {
    Tile whole = getWholeDomain(op, b), loops = whole;
    auto parts = llvm::zip_equal(operandNumbers, allOffsets, allSizes);
    for (auto [number, offsets, sizes] : parts)
      if (!narrowTo(loops, op, b, number, {offsets, sizes}))
        return failure();
    // Two producers may have split one loop in different ways.
    for (auto [number, offsets, sizes] : parts) {
      Tile again = loops;
      narrowTo(again, op, b, number, {offsets, sizes});
      if (again.offsets != loops.offsets || again.sizes != loops.sizes)
        return failure();
    }
    if (size_t k = whole.sizes.size() - 1;
        isa<MatmulOp>(op) && !isWhole(loops, k, whole.sizes[k]))
      return failure();
    loopOffsets = loops.offsets;
    loopSizes = loops.sizes;
    return success();
  }

  FailureOr<TilingResult> getTiledImplementationFromOperandTiles(
      Operation *op, OpBuilder &b, ArrayRef<unsigned> operandNumbers,
      ArrayRef<Sizes> allOffsets, ArrayRef<Sizes> allSizes) const {
    Sizes offsets, sizes;
    if (failed(getIterationDomainTileFromOperandTiles(
            op, b, operandNumbers, allOffsets, allSizes, offsets, sizes)))
      return failure();
    return tile(op, b, {offsets, sizes});
  }
};

template <typename OpTy>
struct ResultShapes
    : ReifyRankedShapedTypeOpInterface::ExternalModel<ResultShapes<OpTy>,
                                                      OpTy> {
  LogicalResult reifyResultShapes(Operation *op, OpBuilder &b,
                                  ReifiedRankedShapedTypeDims &shapes) const {
    for (unsigned result = 0; result < op->getNumResults(); ++result)
      shapes.push_back(getMixedSizes(b, op->getLoc(), getInit(op, result)));
    return success();
  }
};
} // namespace

void kx::registerTilingInterfaceExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, KxDialect *) {
    context->loadDialect<scf::SCFDialect>();
    attachToPublicOps<Tiling>(*context);
    attachToPublicOps<ResultShapes>(*context);
  });
}

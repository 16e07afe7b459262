//===- LowerElementwise.cpp - Launches of copies, fills and the like ------===//

#include "Lowerings.h"

#include "Kx/Kernels/Elementwise/Elementwise.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

/// With a transposed operand, a tile is 2^this wide: both operands then use all
/// of each sector that they touch.
static constexpr int kTransposeBits = 4;

/// The bits of an index below `size`.
static Int countIndexBits(Int size) {
  Builder &b = size.getBuilder();
  Int largest = (max(size, 1) - 1).toI64();
  Int zeros(b, b.emit<LLVM::CountLeadingZerosOp>(b.getI64Type(),
                                                 largest.getValue(),
                                                 /*is_zero_poison=*/false));
  return (64 - zeros).to(size.getType());
}

/// Hands out the bits of a tile, from the last dimension to the first.
static SmallVector<TiledDimension> chooseTile(ArrayRef<Int> sizes,
                                              Bool isTransposed) {
  Builder &b = isTransposed.getBuilder();
  SmallVector<TiledDimension> dimensions(sizes.size());
  Int spare = b.index(ElementTile::kBits);
  Int most = select(isTransposed, b.index(kTransposeBits), spare);
  for (size_t d = sizes.size(); d-- > 0;) {
    dimensions[d].size = sizes[d];
    dimensions[d].bits = min(countIndexBits(sizes[d]), most);
    most = spare = spare - dimensions[d].bits;
  }
  dimensions.back().bits = dimensions.back().bits + spare;
  for (auto &[size, bits, tiles] : dimensions)
    tiles = (size + (1 << bits) - 1) >> bits;
  return dimensions;
}

namespace {
/// A launch with a thread for each few elements of some arrays of one shape.
class ElementwiseLaunch : public KernelLaunch {
public:
  ElementwiseLaunch(KernelOp kernel, KernelTable &kernels)
      : KernelLaunch(kernel, kernels), isTransposed(getHost().boolean(false)) {}

  /// One of rank 0 passes as a vector of one element.
  StridedArray passArray(Value memref, Type element) {
    Builder &host = getHost();
    auto metadata = memref::ExtractStridedMetadataOp::create(host, memref);
    auto toInts = [&](ValueRange values) {
      Ints ints;
      for (Value value : values)
        ints.emplace_back(host, value);
      return ints.empty() ? Ints{host.index(1)} : ints;
    };
    return passArray(passPointer(memref).as(element),
                     toInts(metadata.getSizes()),
                     toInts(metadata.getStrides()));
  }

  StridedArray passArray(Ptr data, ArrayRef<Int> shape, ArrayRef<Int> strides) {
    sizes.assign(shape);
    isTransposed = isTransposed | (strides.back() > 1);
    return {data, llvm::map_to_vector(
                      strides, [&](Int stride) { return pass(stride); })};
  }

  LogicalResult finish(const Twine &name,
                       function_ref<void(const ElementTile &)> emitBody) {
    Builder &host = getHost();
    Int blocks = host.index(1);
    SmallVector<TiledDimension> dimensions;
    for (auto [size, bits, tiles] : chooseTile(sizes, isTransposed)) {
      blocks = blocks * tiles;
      dimensions.push_back({pass(size), pass(bits), pass(tiles)});
    }
    return KernelLaunch::finish(
        {(name + "_rank" + Twine(sizes.size())).str(), ElementTile::kThreads},
        {blocks, host.index(ElementTile::kThreads), host.index(1)},
        [&](Builder &b) { emitBody(ElementTile(b, dimensions)); });
  }

private:
  Ints sizes;
  Bool isTransposed;
};
} // namespace

/// The type in which `op` moves the elements of `memref`, so that types of one
/// width share a kernel.
static FailureOr<Type> getCarrierType(Operation *op, Value memref) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  if (type && type.isStrided() && type.getElementType().isIntOrFloat()) {
    mlir::Builder b(op->getContext());
    Type carriers[] = {b.getI8Type(), b.getF16Type(), b.getF32Type(),
                       b.getF64Type()};
    for (Type carrier : carriers)
      if (carrier.getIntOrFloatBitWidth() == type.getElementTypeBitWidth())
        return carrier;
  }
  return op->emitOpError("needs a strided memref of numbers of 8 to 64 bits "
                         "to run on the device, but has ")
         << memref.getType();
}

LogicalResult lowerCopy(KernelOp kernel, memref::CopyOp op,
                        KernelTable &kernels) {
  FailureOr<Type> carrier = getCarrierType(op, op.getSource());
  if (failed(carrier) || failed(getCarrierType(op, op.getTarget())))
    return failure();
  ElementwiseLaunch launch(kernel, kernels);
  StridedArray source = launch.passArray(op.getSource(), *carrier);
  StridedArray target = launch.passArray(op.getTarget(), *carrier);
  return launch.finish(
      "copy_b" + Twine(carrier->getIntOrFloatBitWidth()),
      [&](const ElementTile &tile) { emitCopy(tile, source, target); });
}

/// Fills `target` with the low bits of `pattern`, an index on the host.
static LogicalResult finishFill(ElementwiseLaunch &launch,
                                const StridedArray &target, Int pattern) {
  unsigned width = target.data.getElementType().getIntOrFloatBitWidth();
  Int bits = launch.pass(pattern);
  return launch.finish("fill_b" + Twine(width), [&](const ElementTile &tile) {
    emitFill(tile, bits.to(bits.getBuilder().getIntegerType(width)), target);
  });
}

LogicalResult lowerFill(KernelOp kernel, DestinationStyleOpInterface op,
                        KernelTable &kernels) {
  Value value = op.getDpsInputs().front(), memref = op.getDpsInits().front();
  FailureOr<Type> carrier = getCarrierType(op, memref);
  if (failed(carrier))
    return failure();
  Type element = cast<MemRefType>(memref.getType()).getElementType();
  if (value.getType() != element || element.isSignedInteger() ||
      element.isUnsignedInteger())
    return op->emitOpError("needs a signless value of the element type ")
           << element << " to run on the device, but has " << value.getType();

  ElementwiseLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  Int bits =
      element.isInteger() ? Int(host, value) : Real(host, value).getBits();
  return finishFill(launch, launch.passArray(memref, *carrier),
                    bits.to(host.getIndexType()));
}

LogicalResult splitIntoParts(KernelOp kernel, Value source, Value parts,
                             int count, KernelTable &kernels) {
  ElementwiseLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  StridedArray whole = launch.passArray(source, host.getF32Type());
  ValueRange strides =
      memref::ExtractStridedMetadataOp::create(host, parts).getStrides();
  Int partStride(host, strides[0]);
  Ints shape{launch.getSize(parts, 0) / count, launch.getSize(parts, 1),
             launch.getSize(parts, 2)};
  StridedArray target = launch.passArray(
      launch.passPointer(parts), shape,
      {partStride * count, Int(host, strides[1]), host.index(1)});
  partStride = launch.pass(partStride);
  return launch.finish("split_in" + Twine(count), [&](const ElementTile &tile) {
    emitSplit(tile, whole, target, count, partStride);
  });
}

LogicalResult clearWords(KernelOp kernel, Value memref, Int count,
                         KernelTable &kernels) {
  ElementwiseLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  StridedArray words =
      launch.passArray(launch.passPointer(memref).as(host.getF32Type()),
                       Int(host, count.getValue()), host.index(1));
  return finishFill(launch, words, host.index(0));
}

/// A kernel that reads `source`, and writes all of `target`.
static LogicalResult
lowerMap(KernelOp kernel, KernelTable &kernels, const Twine &name, Value source,
         Value target,
         function_ref<void(const ElementTile &, const StridedArray &,
                           const StridedArray &)>
             emit) {
  ElementwiseLaunch launch(kernel, kernels);
  StridedArray from = launch.passArray(source, getElementTypeOrSelf(source));
  StridedArray to = launch.passArray(target, getElementTypeOrSelf(target));
  return launch.finish(name + "_" + getTypeName(getElementTypeOrSelf(target)),
                       [&](const ElementTile &tile) { emit(tile, from, to); });
}

LogicalResult lowerConvert(KernelOp kernel, ConvertOp op,
                           KernelTable &kernels) {
  return lowerMap(kernel, kernels,
                  "convert_" +
                      getTypeName(getElementTypeOrSelf(op.getSource())),
                  op.getSource(), op.getTarget(), emitCopy);
}

LogicalResult lowerUnpackV(KernelOp kernel, UnpackVOp op,
                           KernelTable &kernels) {
  return lowerMap(kernel, kernels, "unpack_v", op.getH(), op.getV(),
                  emitUnpackV);
}

LogicalResult lowerFlipColumns(KernelOp kernel, FlipColumnsOp op,
                               KernelTable &kernels) {
  return lowerMap(kernel, kernels, "flip_columns", op.getH(), op.getQ(),
                  emitFlipColumns);
}

LogicalResult lowerExtractR(KernelOp kernel, ExtractROp op,
                            KernelTable &kernels) {
  bool isInPlace = op.getH() == op.getR(), positive = op.getPositive();
  return lowerMap(kernel, kernels,
                  isInPlace  ? "clear_lower"
                  : positive ? "extract_positive_r"
                             : "extract_r",
                  op.getH(), op.getR(),
                  [&](const ElementTile &tile, const StridedArray &h,
                      const StridedArray &r) {
                    isInPlace ? emitClearLower(tile, r)
                              : emitExtractR(tile, h, r, positive);
                  });
}

} // namespace mlir::kx

//===- TileMatmul.cpp - A matmul's schedules as host branches -------------===//

#include "Kx/Dialect/Fusion.h"
#include "Kx/Kernels/Gemm/Gemm.h"
#include "Kx/Kernels/Hardware/TensorMap.h"
#include "Kx/Planning/PlanWarpgroupGemm.h"
#include "Kx/Transforms/Passes.h"
#include "Memory/ShapeComputation.h"
#include "Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXTILEMATMULPASS
#include "Kx/Transforms/Passes.h.inc"

namespace {
/// A or B, and its way to the copy engine.
class Operand {
public:
  Operand(Builder &b, Value buffer, bool hasDepthAsRows, WarpgroupForm form,
          bool mayCopy);

  Bool isUsable() const { return isCopied | isReadable; }
  bool isTransposed() const { return transposes; }

  /// Both take no memory unless `isWanted`, which depends on sizes alone.
  Value allocateParts(Bool isWanted) const;
  /// What the matmul takes in place of the operand.
  Value prepare(Bool isWanted) const;

private:
  Value allocate(Int matrices, Type element) const;

  Builder &b;
  Value buffer;
  int parts;
  bool transposes;
  /// Of a copy. One that the batch shares has 1 matrix.
  Int matrices, rows, columns;
  Bool isCopied, isReadable;
};
} // namespace

static bool isShared(Value memref) {
  return cast<MemRefType>(memref.getType()).getStridesAndOffset().first[0] == 0;
}

/// A view from the start of `memref`'s first matrix on.
static Value reinterpret(Builder &b, Value memref, const Ints &sizes,
                         const Ints &strides) {
  return Layout{Layout::of(b, memref).offset, sizes, strides}.applyTo(memref);
}

Operand::Operand(Builder &b, Value buffer, bool hasDepthAsRows,
                 WarpgroupForm form, bool mayCopy)
    : b(b), buffer(buffer), parts(form.parts),
      transposes(hasDepthAsRows && form.needsRowsAlongDepth),
      matrices(isShared(buffer) ? b.index(1) : getSize(b, buffer, 0)),
      rows(getSize(b, buffer, transposes ? 2 : 1)),
      columns(getSize(b, buffer, transposes ? 1 : 2)),
      isCopied(b.boolean(mayCopy)), isReadable(b.boolean(false)) {
  if (transposes || parts > 1)
    return;
  int bytes = getElementBytes(getElementTypeOrSelf(buffer));
  isCopied = isCopied & (columns % (TensorMap::kAlignment / bytes) != 0);
  isReadable = canMapTensor(b, buffer);
}

/// Rows start at whole lines of the cache.
Value Operand::allocate(Int count, Type element) const {
  Int stride =
      roundUp(columns, TensorMap::kRowBytes / getElementBytes(element));
  Value room = kx::allocate({count, rows, stride}, element);
  return reinterpret(b, room, {matrices * parts, rows, columns},
                     {rows * stride, stride, b.index(1)});
}

Value Operand::allocateParts(Bool isWanted) const {
  return allocate(select(isWanted, matrices * parts, 0), b.getBF16Type());
}

Value Operand::prepare(Bool isWanted) const {
  if (isCopied.isNever())
    return buffer;
  Value copy = allocate(select(isWanted & isCopied, matrices, 0),
                        getElementTypeOrSelf(buffer));
  b.when(!isReadable, [&] {
    Ints strides = Layout::of(b, buffer).strides;
    if (transposes)
      std::swap(strides[1], strides[2]);
    memref::CopyOp::create(
        b, reinterpret(b, buffer, {matrices, rows, columns}, strides), copy);
  });
  if (isShared(buffer))
    copy =
        reinterpret(b, copy, {getSize(b, buffer, 0), rows, columns},
                    {b.index(0), Layout::of(b, copy).strides[1], b.index(1)});
  if (transposes)
    return copy;
  ArrayRef<int64_t> shape = cast<MemRefType>(buffer.getType()).getShape();
  Value direct = eraseLayout(b, buffer, shape);
  return b.emit<arith::SelectOp>(isReadable.getValue(), direct,
                                 eraseLayout(b, copy, shape));
}

static Bool hasTiles(Builder &b, MatmulOp op, Attribute attribute) {
  auto schedule = cast<WarpgroupGemmAttr>(attribute);
  if (schedule.getMinTiles() == 0)
    return b.boolean(true);
  Int batch = getSize(b, op.getD(), 0);
  Int rows = getSize(b, op.getD(), 1) / schedule.getTileM();
  Int columns = getSize(b, op.getD(), 2) / schedule.getTileN();
  return batch * rows * columns >= schedule.getMinTiles();
}

static bool splitsInside(Attribute schedule) {
  return cast<WarpgroupGemmAttr>(schedule).getSplitInside();
}

static MatmulOp cloneWith(Builder &b, MatmulOp op, Attribute schedule) {
  auto copy = cast<MatmulOp>(b.clone(*op));
  copy.setSchedulesAttr(b.getArrayAttr(schedule));
  return copy;
}

/// The last of `schedules` needs no branch.
static void emitChoice(Builder &b, MatmulOp op, ArrayRef<Attribute> schedules,
                       function_ref<void(MatmulOp)> adapt) {
  b.when(
      schedules.size() == 1 ? b.boolean(true)
                            : hasTiles(b, op, schedules.front()),
      [&] { adapt(cloneWith(b, op, schedules.front())); },
      [&] { emitChoice(b, op, schedules.drop_front(), adapt); });
}

/// Whether the sizes suit one of `schedules`. Coordinates have 32 bits, and so
/// has the number of a tile.
static Bool hasFittingSizes(Builder &b, MatmulOp op,
                            ArrayRef<Attribute> schedules) {
  constexpr int64_t kLimit = int64_t{1} << 29;
  Bool fits = b.boolean(false);
  for (Attribute schedule : schedules)
    fits = fits | hasTiles(b, op, schedule);
  Int tiles = getSize(b, op.getD(), 0);
  for (int dimension : {1, 2})
    tiles = tiles * ceilDiv(getSize(b, op.getD(), dimension), 64);
  for (Int size : {tiles, getSize(b, op.getD(), 1), getSize(b, op.getD(), 2),
                   getSize(b, op.getA(), op.getTransposeA() ? 1 : 2)})
    fits = fits & (size > 0) & (size < kLimit);
  return fits;
}

/// Whether a complex product can run as a real one.
static Bool canEmbed(Builder &b, MatmulOp op) {
  Bool can = hasRealFactors(b, op);
  for (Value matrices : {op.getC(), Value(op.getD())})
    if (matrices)
      can = can & (Layout::of(b, matrices).strides[2] == 1);
  return can;
}

static void tile(MatmulOp op) {
  // The size of the workspace is asked for before the call.
  bool mayCopy = hasKnownSizes({op.getA(), op.getB(), op.getD()}, op);
  Builder b(op);
  ArrayRef<Attribute> all = op.getSchedulesAttr().getValue();
  WarpgroupForm form = WarpgroupForm::of(GemmProblem::of(op));
  Operand lhs(b, op.getA(), op.getTransposeA(), form, mayCopy);
  Operand rhs(b, op.getB(), !op.getTransposeB(), form, mayCopy);
  Bool fits = hasFittingSizes(b, op, all.drop_back());

  if (isComplex(op.getSumType()))
    fits = fits & canEmbed(b, op);
  bool needsBuffers = !llvm::all_of(all.drop_back(), splitsInside);
  auto useWarpgroups = [&] {
    bool hasParts = form.parts > 1;
    SmallVector<Value> buffers;
    for (const Operand &operand : {lhs, rhs})
      if (needsBuffers)
        buffers.push_back(hasParts ? operand.allocateParts(fits)
                                   : operand.prepare(fits));
    emitChoice(b, op, all.drop_back(), [&](MatmulOp copy) {
      if (!splitsInside(copy.getSchedulesAttr()[0]))
        (hasParts ? copy.getPartsMutable()
                  : copy.getInputsMutable().slice(0, 2))
            .assign(buffers);
      copy.setTransposeA(op.getTransposeA() != lhs.isTransposed());
      copy.setTransposeB(op.getTransposeB() != rhs.isTransposed());
      copy.setBackend(Backend::Generated);
      copy.setAutotune(false);
      copy.removeAlgorithmAttr();
    });
  };
  b.when(needsBuffers ? fits & lhs.isUsable() & rhs.isUsable() : fits,
         useWarpgroups, [&] { cloneWith(b, op, all.back()); });
  op.erase();
}

static LogicalResult checkAndTile(MatmulOp op) {
  ArrayAttr schedules = op.getSchedulesAttr();
  if (!schedules || isa<WarpgroupGemmAttr>(schedules.getValue().back()))
    return op.emitOpError(
        "needs a last schedule that always applies; run --kx-plan first");
  if (schedules.size() == 1)
    return success();
  if (!isNormalized(op) || op->getParentOfType<KernelOp>())
    return op.emitOpError(
        "needs memrefs of rank 3, outside any kx.kernel; "
        "run --kx-bufferize and --kx-normalize-operands first");
  tile(op);
  return success();
}

namespace {
struct KxTileMatmul : impl::KxTileMatmulPassBase<KxTileMatmul> {
  void runOnOperation() override {
    SmallVector<MatmulOp> ops;
    getOperation().walk([&](MatmulOp op) { ops.push_back(op); });
    for (MatmulOp op : ops)
      if (failed(checkAndTile(op)))
        return signalPassFailure();
  }
};
} // namespace

} // namespace mlir::kx

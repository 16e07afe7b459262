//===- OwnedKernel.cpp - Several stages in one kernel ---------------------===//
//
// The owner of a matrix, a warp or a block, walks the kernel's region. It
// computes the views itself, and takes each stage's tasks one after another,
// with a barrier before each. A stage borrows shared memory only for as long as
// it runs.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"
#include "Stage.h"

#include "Kx/Dialect/Fusion.h"
#include "Kx/Kernels/Layouts/Tile.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::kx {

/// One for each of a multiprocessor's schedulers.
static constexpr int kOwnersPerBlock = 4;
/// So many warps keep a multiprocessor busy.
static constexpr int kOwnersToFill = 16;
/// For a stage in f32 that does not say: what a triangular solve needs.
static constexpr int kDefaultRegisters = 128;

namespace {

class OwnedKernel : public Operands {
public:
  OwnedKernel(KernelOp kernel, KernelLaunch &launch)
      : Operands(kernel, launch.chip, kernel.getOwner()), launch(launch),
        b(launch.getDevice()) {}
  LogicalResult lower();

  Builder &getHost() override { return b; }
  Layout getLayout(Value memref) override;
  Value getScalar(Value operand) override { return scalars.lookup(operand); }
  Int pass(Int index) override { return index.toI64(); }
  Number pass(Number number) override { return number; }
  Ptr passPointer(Value memref) override {
    const View &view = views.at(memref);
    return view.data + (first * view.strides.front()).toI64();
  }

private:
  /// A memref on the device. The numbers are indices.
  struct View {
    Ptr data;
    Ints sizes, strides;
  };

  LogicalResult capture(Value value);
  Int getIndex(OpFoldResult number);
  View slice(memref::SubViewOp op);
  Ints apply(AffineMap map, ValueRange operands);
  LogicalResult evaluate(Operation *op);
  LogicalResult emit(ArrayRef<Operation *> run, const Team &team);
  void emit(Region &region, const Team &team);

  KernelLaunch &launch;
  Builder &b;
  DenseMap<Value, View> views;
  IRMapping scalars;
  /// An owner has `count` matrices from `first` on.
  Int first, count;
  /// The most that any stage needs.
  int warps = 1, registers = 0;
  bool hasFailed = false;
};

} // namespace

Layout OwnedKernel::getLayout(Value memref) {
  const View &view = views.at(memref);
  Layout layout{b.index(0), view.sizes, view.strides};
  layout.sizes.front() = max(min(view.sizes.front() - first, count), 0);
  return layout;
}

LogicalResult OwnedKernel::capture(Value value) {
  auto type = dyn_cast<MemRefType>(value.getType());
  if (getPartType(value.getType()).isSignlessIntOrIndexOrFloat()) {
    scalars.map(value, launch.passScalar(value));
    return success();
  }
  if (!type || !type.isStrided())
    return kernel.emitOpError("cannot pass the device a value of type ")
           << value.getType();
  Layout layout = launch.getLayout(value);
  auto passIndex = [&](Int x) { return launch.pass(x).to(b.getIndexType()); };
  views[value] = {launch.passPointer(value),
                  llvm::map_to_vector(layout.sizes, passIndex),
                  llvm::map_to_vector(layout.strides, passIndex)};
  return success();
}

Int OwnedKernel::getIndex(OpFoldResult number) {
  if (auto value = dyn_cast<Value>(number))
    return {b, scalars.lookup(value)};
  return b.index(number);
}

OwnedKernel::View OwnedKernel::slice(memref::SubViewOp op) {
  View whole = views.at(op.getSource()), part{whole.data, {}, {}};
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [i, stride] : llvm::enumerate(whole.strides)) {
    part.data =
        part.data + (getIndex(op.getMixedOffsets()[i]) * stride).toI64();
    if (dropped[i])
      continue;
    part.sizes.push_back(getIndex(op.getMixedSizes()[i]));
    part.strides.push_back(getIndex(op.getMixedStrides()[i]) * stride);
  }
  return part;
}

Ints OwnedKernel::apply(AffineMap map, ValueRange operands) {
  auto mapped =
      llvm::map_to_vector(operands, [&](Value x) { return scalars.lookup(x); });
  return llvm::map_to_vector(
      *affine::expandAffineMap(b, b.getLoc(), map, mapped),
      [&](Value index) { return Int(b, index); });
}

/// Computes the result of an op that has no effect.
LogicalResult OwnedKernel::evaluate(Operation *op) {
  auto define = [&](auto result) {
    if constexpr (std::is_same_v<decltype(result), View>)
      views[op->getResult(0)] = std::move(result);
    else
      scalars.map(op->getResult(0), result.getValue());
    return success();
  };
  auto refuse = [&] {
    return op->emitOpError("has no lowering inside a kernel");
  };
  if (!llvm::all_of(op->getOperands(), [&](Value operand) {
        return views.contains(operand) || scalars.contains(operand);
      }))
    return refuse();
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](memref::SubViewOp view) { return define(slice(view)); })
      .Case([&](memref::CastOp cast) {
        return define(views.at(cast.getSource()));
      })
      .Case([&](memref::TransposeOp turn) {
        const View &view = views.at(turn.getIn());
        View turned{view.data, {}, {}};
        for (AffineExpr place : turn.getPermutation().getResults()) {
          unsigned from = cast<AffineDimExpr>(place).getPosition();
          turned.sizes.push_back(view.sizes[from]);
          turned.strides.push_back(view.strides[from]);
        }
        return define(turned);
      })
      .Case([&](memref::DimOp dim) {
        Int size = b.index(0), wanted = getIndex(dim.getIndex());
        for (auto [i, each] : llvm::enumerate(views.at(dim.getSource()).sizes))
          size = select(wanted == static_cast<int64_t>(i), each, size);
        return define(size);
      })
      .Case<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
          [&](auto formula) {
            Ints results = apply(formula.getMap(), op->getOperands());
            Int best = results.front();
            for (Int other : llvm::drop_begin(results))
              best = isa<affine::AffineMinOp>(op) ? min(best, other)
                                                  : max(best, other);
            return define(best);
          })
      .Default([&](Operation *) -> LogicalResult {
        if (!isa<arith::ArithDialect>(op->getDialect()) ||
            llvm::any_of(op->getResultTypes(), llvm::IsaPred<ShapedType>))
          return refuse();
        b.clone(*op, scalars);
        return success();
      });
}

LogicalResult OwnedKernel::emit(ArrayRef<Operation *> run, const Team &team) {
  FailureOr<Stage> stage = prepareStage(run, *this);
  if (failed(stage))
    return failure();
  if (stage->blocks > 1 || stage->joinsLate ||
      (owner != Owner::Block && !stage->takesWarps))
    return run.front()->emitOpError(
               "needs more threads than the kernel's owner, ")
           << stringifyOwner(owner) << ", has";
  int words = std::max(countWords(run.front()->getOperand(0)), 1);
  registers = std::max(registers, stage->registers ? stage->registers
                                                   : words * kDefaultRegisters);
  warps = std::max(warps, stage->warps);

  Int tasks = stage->tasks.toI32(), warp = team.getWarp();
  auto takeTasks = [&](const Team &taker, Int begin, int step) {
    b.forRange(begin, tasks, b.i32(step), [&](Int task) {
      taker.sync();
      stage->emit(taker, task);
    });
  };
  team.getArena().lend([&] {
    if (owner != Owner::Block)
      return takeTasks(team, b.i32(0), 1);
    team.sync();
    b.when(warp < stage->warps, [&] {
      if (!stage->takesWarps)
        return takeTasks(team.getFirstWarps(stage->warps), b.i32(0), 1);
      team.getArena().divide(stage->warps, warp, [&](SharedArena &share) {
        takeTasks(Team::ofWarp(share), warp, stage->warps);
      });
    });
  });
  return success();
}

void OwnedKernel::emit(Region &region, const Team &team) {
  SmallVector<Operation *> run;
  for (Operation &op : region.getOps()) {
    if (hasFailed)
      return;
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      auto getBound = [&](Value bound) { return getIndex(bound).toI64(); };
      b.forRange(getBound(loop.getLowerBound()), getBound(loop.getUpperBound()),
                 getBound(loop.getStep()), [&](Int i) {
                   Value variable = loop.getInductionVar();
                   scalars.map(variable, i.to(variable.getType()).getValue());
                   emit(loop.getRegion(), team);
                 });
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      b.when(
          Bool(b, scalars.lookup(branch.getCondition())),
          [&] { emit(branch.getThenRegion(), team); },
          [&] { emit(branch.getElseRegion(), team); });
    } else if (isStage(&op)) {
      if (run.empty())
        run = getRun(&op);
      // By the run's last stage, the operands of all are known.
      if (&op == run.back())
        hasFailed = failed(emit(std::exchange(run, {}), team));
    } else if (!isa<memref::AllocOp, memref::DeallocOp, scf::YieldOp>(op)) {
      hasFailed = failed(evaluate(&op));
    }
  }
}

/// The size of the first dimension of `memref` as the host knows it, or null.
static OpFoldResult findBatchSize(Value memref, KernelOp kernel,
                                  Builder &host) {
  auto isOutside = [&](Value value) {
    return !kernel.getRegion().isAncestor(value.getParentRegion());
  };
  if (cast<MemRefType>(memref.getType()).getRank() == 0)
    return {};
  if (isOutside(memref))
    return getSize(host, memref, 0).getValue();
  return TypeSwitch<Operation *, OpFoldResult>(memref.getDefiningOp())
      .Case([&](memref::SubViewOp view) -> OpFoldResult {
        OpFoldResult size =
            view.getMixedSizes()[view.getDroppedDims().find_first_unset()];
        auto value = dyn_cast<Value>(size);
        auto dim = value ? value.getDefiningOp<memref::DimOp>() : nullptr;
        if (!value || isOutside(value))
          return size;
        return dim && dim.getConstantIndex() == 0
                   ? findBatchSize(dim.getSource(), kernel, host)
                   : OpFoldResult();
      })
      .Case([&](memref::CastOp cast) {
        return findBatchSize(cast.getSource(), kernel, host);
      })
      .Case([&](memref::TransposeOp turn) {
        return turn.getPermutation().getDimPosition(0) == 0
                   ? findBatchSize(turn.getIn(), kernel, host)
                   : OpFoldResult();
      })
      .Default(OpFoldResult());
}

LogicalResult OwnedKernel::lower() {
  Builder &host = launch.getHost();
  Int batch = host.index(0);
  int inTile = 1;
  WalkResult result = kernel.walk([&](Operation *op) -> WalkResult {
    if (!isStage(op))
      return success();
    if (ResidentAttr tile = getTile(op); tile && owner != Owner::Block)
      inTile = std::max(inTile, TileLayout::countMatrices(tile));
    auto isStored = [&](Value operand) {
      auto alloc = operand.getDefiningOp<memref::AllocOp>();
      return isa<MemRefType>(operand.getType()) &&
             !(alloc && kernel->isAncestor(alloc));
    };
    OpFoldResult size = findBatchSize(
        *llvm::find_if(op->getOperands(), isStored), kernel, host);
    if (!size)
      return op->emitOpError(
          "needs a batch whose size is known before the kernel");
    batch = max(batch, host.index(size));
    return success();
  });
  SetVector<Value> used;
  getUsedValuesDefinedAbove(kernel.getRegion(), used);
  if (result.wasInterrupted() ||
      !llvm::all_of(used, [&](Value x) { return succeeded(capture(x)); }))
    return failure();

  // Other stages take a warp's matrices in turn. So its tile is filled only as
  // far as the batch has more matrices than the card has warps.
  Int share =
      inTile == 1
          ? host.index(1)
          : min(max(batch / (int64_t{kOwnersToFill} * chip.multiprocessors), 1),
                inTile);
  count = launch.pass(share).to(b.getIndexType());
  Int block = getBlockIndex(b).to(b.getIndexType());
  if (owner == Owner::Block) {
    first = block;
    // Its size is known only afterwards, and only its barrier is used.
    emit(kernel.getRegion(), Team::ofBlock(launch.getArena(), /*warps=*/0));
  } else {
    Int warp = getWarpIndex(b);
    first = (block * kOwnersPerBlock + warp.to(b.getIndexType())) * count;
    launch.getArena().divide(kOwnersPerBlock, warp, [&](SharedArena &share) {
      emit(kernel.getRegion(), Team::ofWarp(share));
    });
    warps = kOwnersPerBlock;
    batch = ceilDiv(batch, share * kOwnersPerBlock);
  }
  if (hasFailed)
    return failure();
  return launch.finish(
      {warps, countBlocksThatFit(warps, std::max(registers, 1))},
      {batch, host.index(int64_t{warps} * kWarpSize), host.index(1)});
}

LogicalResult lowerOwnedKernel(KernelOp kernel, KernelTable &kernels) {
  if (kernel.getOwner() > Owner::Block)
    return kernel.emitOpError("holds stages that do not share a tile, so its "
                              "owner must be lanes, warp or block");
  KernelLaunch launch(kernel, kernels);
  return OwnedKernel(kernel, launch).lower();
}

} // namespace mlir::kx

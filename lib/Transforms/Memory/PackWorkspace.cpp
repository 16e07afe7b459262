//===- PackWorkspace.cpp - All temporaries at offsets in one buffer -------===//
//
// A lifetime is an interval of the function's text. The branches of an scf.if
// are disjoint there, so they share bytes just as consecutive ops do.
//
//===----------------------------------------------------------------------===//

#include "Guards.h"
#include "Kx/Runtime/Abi.h"
#include "Kx/Transforms/Passes.h"
#include "ShapeComputation.h"
#include "UpperBound.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::kx {
#define GEN_PASS_DEF_KXPACKWORKSPACEPASS
#include "Kx/Transforms/Passes.h.inc"
} // namespace mlir::kx

using namespace mlir;
using namespace mlir::kx;

namespace {
/// Positions in the text, both included.
struct Lifetime {
  int64_t first = std::numeric_limits<int64_t>::max(), last = -1;

  int64_t getLength() const { return last - first; }
  bool overlaps(const Lifetime &other) const {
    return first <= other.last && other.first <= last;
  }
};

/// The interval that each op covers with its regions.
using Positions = DenseMap<Operation *, Lifetime>;

struct Temporary {
  memref::AllocOp alloc;
  Lifetime lifetime;
  /// Its size, and where it lies in the workspace.
  Value bytes, begin, end;
};
} // namespace

static Positions getPositions(func::FuncOp function) {
  Positions positions;
  int64_t next = 0;
  function->walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      positions[op].first = next++;
    if (stage.isAfterAllRegions())
      positions[op].last = next++;
  });
  return positions;
}

static InFlightDiagnostic refuse(memref::AllocOp alloc) {
  return alloc.emitError() << "cannot place this buffer in the workspace: ";
}

static LogicalResult checkAlloc(memref::AllocOp alloc, func::FuncOp function) {
  MemRefType type = alloc.getType();
  if (!type.getLayout().isIdentity() || type.getMemorySpace() ||
      !getPartType(type.getElementType()).isIntOrIndexOrFloat())
    return refuse(alloc) << type << " is not packed scalars in the default "
                         << "memory space";
  if (uint64_t bytes = alloc.getAlignment().value_or(1);
      bytes > KX_WORKSPACE_ALIGNMENT)
    return refuse(alloc) << "its alignment of " << bytes << " exceeds "
                         << KX_WORKSPACE_ALIGNMENT;
  if (!function.getBody().hasOneBlock())
    return refuse(alloc) << "its function has more than one block";
  for (Operation *parent = alloc->getParentOp(); parent != function;
       parent = parent->getParentOp())
    if (!isa<scf::ForOp, scf::IfOp, scf::IndexSwitchOp, scf::WhileOp, OverlapOp,
             WhereOp>(parent))
      return refuse(alloc) << "it is inside '" << parent->getName() << "'";
  return success();
}

/// Returns the ops that use `alloc` or any value that may alias it.
static FailureOr<SetVector<Operation *>> getUsers(memref::AllocOp alloc) {
  SetVector<Operation *> users;
  auto addUsersOf = [&](ValueRange values) {
    for (Value value : values)
      if (isa<BaseMemRefType>(value.getType()))
        users.insert_range(value.getUsers());
  };
  addUsersOf(alloc->getResults());
  for (size_t next = 0; next < users.size(); ++next) {
    Operation *op = users[next];
    if (op->hasTrait<OpTrait::IsTerminator>()) {
      // A condition leads on to the rest of its iteration, or out of the loop.
      bool goesAround = !isa<scf::ConditionOp>(op);
      op = op->getParentOp();
      if (isa<func::FuncOp>(op))
        return refuse(alloc) << "it is returned";
      if (goesAround && isa<LoopLikeOpInterface>(op) && op->isAncestor(alloc))
        return refuse(alloc) << "it outlives an iteration of its loop";
    }
    addUsersOf(op->getResults());
    for (Region &region : op->getRegions())
      addUsersOf(region.getArguments());
  }
  return users;
}

/// A use inside a later loop recurs, so it counts as all of that loop: as the
/// outermost op around it that does not hold the allocation too. Within a
/// `kx.overlap`, any use counts as all of that.
static Lifetime getLifetime(memref::AllocOp alloc, ArrayRef<Operation *> users,
                            const Positions &positions) {
  Lifetime lifetime;
  for (Operation *user : users) {
    while (!user->getParentOp()->isAncestor(alloc))
      user = user->getParentOp();
    while (auto overlap = user->getParentOfType<OverlapOp>())
      user = overlap;
    lifetime.first = std::min(lifetime.first, positions.at(user).first);
    lifetime.last = std::max(lifetime.last, positions.at(user).last);
  }
  return lifetime;
}

/// Returns the size of `alloc`, rounded up to the alignment. It is 0 in a call
/// whose shapes lead to another branch.
static FailureOr<Value> computeBytes(ImplicitLocOpBuilder &builder,
                                     memref::AllocOp alloc,
                                     func::FuncOp function) {
  Operation *point = &*builder.getInsertionPoint();
  MemRefType type = alloc.getType();
  int64_t staticBytes =
      countParts(type.getElementType()) *
      static_cast<int64_t>(DataLayout::closest(alloc).getTypeSize(
          getPartType(type.getElementType())));
  for (int64_t size : type.getShape())
    if (ShapedType::isStatic(size) &&
        llvm::MulOverflow(staticBytes, size, staticBytes))
      return refuse(alloc) << "the size of " << type << " overflows 64 bits";

  SmallVector<Guard> guards = findGuards(alloc, function);
  Value bytes = arith::ConstantIndexOp::create(builder, staticBytes);
  for (Value size : alloc.getDynamicSizes()) {
    Value bound = buildUpperBound(builder, size, alloc, guards);
    if (!bound)
      return refuse(alloc) << "its size does not follow from the shapes of "
                           << "the arguments";
    bytes = builder.createOrFold<arith::MulIOp>(bound, bytes);
  }
  Value unit = arith::ConstantIndexOp::create(builder, KX_WORKSPACE_ALIGNMENT);
  bytes = builder.createOrFold<arith::MulIOp>(
      builder.createOrFold<arith::CeilDivSIOp>(bytes, unit), unit);

  for (auto [condition, holds] : guards) {
    if (failed(hoistShapeComputation(condition, function, point)))
      continue;
    Value ifTrue = bytes, ifFalse = arith::ConstantIndexOp::create(builder, 0);
    if (!holds)
      std::swap(ifTrue, ifFalse);
    bytes = builder.createOrFold<arith::SelectOp>(condition, ifTrue, ifFalse);
  }
  return bytes;
}

/// Returns the lowest offset at which `bytes` bytes miss all of `live`, if all
/// the sizes are static.
static std::optional<int64_t> findGap(Value bytes, ArrayRef<Temporary> live) {
  std::optional<int64_t> size = getConstantIntValue(bytes);
  if (!size)
    return std::nullopt;
  SmallVector<std::pair<int64_t, int64_t>> taken;
  for (const Temporary &other : live) {
    std::optional<int64_t> begin = getConstantIntValue(other.begin);
    std::optional<int64_t> end = getConstantIntValue(other.end);
    if (!begin || !end)
      return std::nullopt;
    taken.emplace_back(*begin, *end);
  }
  llvm::sort(taken);
  int64_t offset = 0;
  for (auto [begin, end] : taken) {
    if (begin - offset >= *size)
      break;
    offset = std::max(offset, end);
  }
  return offset;
}

static Value getHighestEnd(ImplicitLocOpBuilder &builder,
                           ArrayRef<Temporary> temporaries) {
  if (temporaries.empty())
    return arith::ConstantIndexOp::create(builder, 0);
  Value end = temporaries.front().end;
  for (const Temporary &temporary : temporaries.drop_front())
    end = builder.createOrFold<arith::MaxSIOp>(end, temporary.end);
  return end;
}

/// Temporaries are placed as they come to life. But with dynamic sizes no gap
/// under a live one is filled, so then those that live longest go first.
static void sortForPlacement(MutableArrayRef<Temporary> temporaries,
                             const Positions &positions) {
  bool isStatic = llvm::all_of(temporaries, [](const Temporary &temporary) {
    return getConstantIntValue(temporary.bytes).has_value();
  });
  llvm::sort(temporaries, [&](const Temporary &a, const Temporary &b) {
    if (!isStatic && a.lifetime.getLength() != b.lifetime.getLength())
      return a.lifetime.getLength() > b.lifetime.getLength();
    return std::pair(a.lifetime.first, positions.at(a.alloc).first) <
           std::pair(b.lifetime.first, positions.at(b.alloc).first);
  });
}

static LogicalResult assignOffsets(ImplicitLocOpBuilder &builder,
                                   MutableArrayRef<Temporary> temporaries,
                                   const Positions &positions,
                                   func::FuncOp function) {
  for (Temporary &temporary : temporaries) {
    FailureOr<Value> bytes = computeBytes(builder, temporary.alloc, function);
    if (failed(bytes))
      return failure();
    temporary.bytes = *bytes;
  }
  sortForPlacement(temporaries, positions);
  for (size_t index : llvm::seq(temporaries.size())) {
    Temporary &temporary = temporaries[index];
    auto live = llvm::filter_to_vector(
        temporaries.take_front(index), [&](const Temporary &other) {
          return other.lifetime.overlaps(temporary.lifetime);
        });
    if (std::optional<int64_t> gap = findGap(temporary.bytes, live))
      temporary.begin = arith::ConstantIndexOp::create(builder, *gap);
    else
      temporary.begin = getHighestEnd(builder, live);
    temporary.end =
        builder.createOrFold<arith::AddIOp>(temporary.bytes, temporary.begin);
  }
  return success();
}

static LogicalResult packWorkspace(func::FuncOp function) {
  resolveDims(function);
  SmallVector<Temporary> temporaries;
  function.walk([&](memref::AllocOp alloc) {
    if (!alloc->getParentOfType<KernelOp>())
      temporaries.push_back({alloc});
  });
  if (temporaries.empty())
    return success();
  if (!function.getOps<WorkspaceOp>().empty())
    return refuse(temporaries[0].alloc) << "its function is packed already";

  Positions positions = getPositions(function);
  SetVector<Operation *> deallocs;
  for (Temporary &temporary : temporaries) {
    if (failed(checkAlloc(temporary.alloc, function)))
      return failure();
    FailureOr<SetVector<Operation *>> users = getUsers(temporary.alloc);
    if (failed(users))
      return failure();
    users->remove_if([&](Operation *user) {
      if (isa<memref::DeallocOp>(user))
        deallocs.insert(user);
      return deallocs.contains(user);
    });
    temporary.lifetime =
        getLifetime(temporary.alloc, users->getArrayRef(), positions);
  }

  // The size is not known yet: all its arithmetic is gathered before the op.
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  auto workspace = WorkspaceOp::create(
      builder, MemRefType::get({ShapedType::kDynamic}, builder.getI8Type()),
      arith::ConstantIndexOp::create(builder, 0));
  builder.setInsertionPoint(workspace);
  if (failed(assignOffsets(builder, temporaries, positions, function)))
    return failure();
  workspace.getBytesMutable().assign(getHighestEnd(builder, temporaries));

  for (Operation *dealloc : deallocs)
    dealloc->erase();
  Operation *last = workspace;
  DominanceInfo dominance(function);
  for (auto [alloc, lifetime, bytes, begin, end] : temporaries) {
    bool isHoisted = llvm::all_of(alloc.getDynamicSizes(), [&](Value size) {
      return dominance.properlyDominates(size, workspace);
    });
    builder.setInsertionPointAfter(isHoisted ? last : alloc);
    auto view =
        memref::ViewOp::create(builder, alloc.getLoc(), alloc.getType(),
                               workspace, begin, alloc.getDynamicSizes());
    if (isHoisted)
      last = view;
    alloc->replaceAllUsesWith(view);
    alloc.erase();
  }
  eraseDeadOpsBetween(nullptr, workspace);
  return success();
}

namespace {
struct KxPackWorkspacePass
    : kx::impl::KxPackWorkspacePassBase<KxPackWorkspacePass> {
  void runOnOperation() override {
    if (!getOperation().isExternal() && failed(packWorkspace(getOperation())))
      signalPassFailure();
  }
};
} // namespace

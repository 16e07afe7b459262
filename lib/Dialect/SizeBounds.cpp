//===- SizeBounds.cpp - What a function requires of its sizes -------------===//
//
// Upstream's ValueBounds sees only what defines a value, and so neither a
// kx.require nor the sizes that a kx.result_shape gives an output.
//
//===----------------------------------------------------------------------===//

#include "Kx/Dialect/SizeBounds.h"

#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/ShapedOpInterfaces.h"

namespace mlir::kx {

namespace {
/// Dimensions of arguments, each as its argument's number and its own.
using Dimensions = SmallVector<std::pair<unsigned, int64_t>, 2>;

/// What is known of an index.
struct Size {
  int64_t min = INT64_MIN, max = INT64_MAX;
  /// Sorted. If there are any, the index equals the largest of them.
  Dimensions dimensions;
};

struct Inequality {
  Size smaller, larger;
  bool isStrict;

  Inequality negate() const { return {larger, smaller, !isStrict}; }
};

class Bounds {
public:
  /// Gathers what the function around `value` requires.
  explicit Bounds(Value value);

  Size get(OpFoldResult index);
  Size get(Value shaped, int64_t dimension);
  Size getFromEnd(Value shaped, int64_t count) {
    return get(shaped, cast<ShapedType>(shaped.getType()).getRank() - count);
  }
  Size getLarger(const Size &first, const Size &second) const;
  std::optional<Inequality> read(Value condition);
  bool holds(const Inequality &claim) const;

private:
  Size derive(Value index);
  Size getOfArgument(BlockArgument argument, int64_t dimension);
  Size tighten(Size size) const;

  Block *entry = nullptr;
  SmallVector<Inequality> facts;
  DenseMap<Value, Size> known;
};
} // namespace

static Size getEither(const Size &first, const Size &second) {
  return {std::min(first.min, second.min), std::max(first.max, second.max),
          first.dimensions == second.dimensions ? first.dimensions
                                                : Dimensions()};
}

/// As upstream's bounds do, it takes it that arithmetic on sizes does not wrap.
static Size combine(Operation *op, const Size &lhs, const Size &rhs) {
  if (lhs.min < 0 || rhs.min < 0 || lhs.max < 0 || rhs.max < rhs.min)
    return {};
  auto clamp = [](uint64_t number) {
    return static_cast<int64_t>(std::min<uint64_t>(number, INT64_MAX));
  };
  auto apply = [&](uint64_t x, uint64_t y) {
    return clamp(isa<arith::AddIOp>(op) ? x + y
                                        : llvm::SaturatingMultiply(x, y));
  };
  if (!isa<arith::DivUIOp>(op))
    return {apply(lhs.min, rhs.min), apply(lhs.max, rhs.max)};
  if (rhs.min == 0)
    return {};
  return {lhs.min / rhs.max,
          lhs.max == INT64_MAX ? INT64_MAX : lhs.max / rhs.min};
}

static bool isAmong(const Dimensions &some, const Dimensions &all) {
  return !some.empty() && llvm::includes(all, some);
}

Bounds::Bounds(Value value) {
  auto function =
      value.getParentRegion()->getParentOfType<FunctionOpInterface>();
  if (!function)
    return;
  entry = &function.front();
  SmallVector<Inequality> required;
  for (auto require : entry->getOps<RequireOp>())
    if (std::optional<Inequality> fact = read(require.getCondition()))
      required.push_back(*fact);
  facts = std::move(required);
  known.clear();
}

Size Bounds::tighten(Size size) const {
  for (const auto &[smaller, larger, isStrict] : facts) {
    if (isAmong(size.dimensions, smaller.dimensions) && larger.max > 0 &&
        larger.max < INT64_MAX)
      size.max = std::min(size.max, larger.max - isStrict);
    if (isAmong(larger.dimensions, size.dimensions) && smaller.min < INT64_MAX)
      size.min = std::max(size.min, smaller.min + isStrict);
  }
  return size;
}

Size Bounds::getLarger(const Size &first, const Size &second) const {
  Size size{std::max(first.min, second.min), std::max(first.max, second.max)};
  if (!first.dimensions.empty() && !second.dimensions.empty())
    std::ranges::set_union(first.dimensions, second.dimensions,
                           std::back_inserter(size.dimensions));
  return tighten(size);
}

Size Bounds::get(OpFoldResult index) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return {*constant, *constant};
  auto value = cast<Value>(index);
  if (auto found = known.find(value); found != known.end())
    return found->second;
  // An output's sizes may be stated in terms of themselves.
  known[value] = {};
  Size size = derive(value);
  return known[value] = size;
}

Size Bounds::derive(Value index) {
  if (auto dim = index.getDefiningOp<ShapedDimOpInterface>()) {
    std::optional<int64_t> which = getConstantIntValue(dim.getDimension());
    return which ? get(dim.getShapedValue(), *which) : Size();
  }
  if (auto layout = index.getDefiningOp<memref::ExtractStridedMetadataOp>())
    for (auto [dimension, size] : llvm::enumerate(layout.getSizes()))
      if (size == index)
        return get(layout.getSource(), static_cast<int64_t>(dimension));
  if (auto choice = index.getDefiningOp<arith::SelectOp>())
    return getEither(get(choice.getTrueValue()), get(choice.getFalseValue()));
  if (auto larger = index.getDefiningOp<arith::MaxSIOp>())
    return getLarger(get(larger.getLhs()), get(larger.getRhs()));
  if (auto smaller = index.getDefiningOp<arith::MinSIOp>()) {
    Size first = get(smaller.getLhs()), second = get(smaller.getRhs());
    return {std::min(first.min, second.min), std::min(first.max, second.max)};
  }
  if (auto less = index.getDefiningOp<arith::SubIOp>()) {
    Size whole = get(less.getLhs());
    int64_t part = getConstantIntValue(less.getRhs()).value_or(-1);
    if (whole.min >= 0 && whole.max >= 0 && part >= 0)
      return {whole.min - part,
              whole.max == INT64_MAX ? INT64_MAX : whole.max - part};
  }
  Operation *op = index.getDefiningOp();
  if (isa_and_present<arith::AddIOp, arith::DivUIOp, arith::MulIOp>(op))
    return combine(op, get(op->getOperand(0)), get(op->getOperand(1)));
  return {};
}

Size Bounds::getOfArgument(BlockArgument argument, int64_t dimension) {
  unsigned dynamic =
      cast<ShapedType>(argument.getType()).getDynamicDimIndex(dimension);
  for (Operation *user : argument.getUsers())
    if (auto shape = dyn_cast<ResultShapeOp>(user))
      return get(shape.getSizes()[dynamic]);
  return tighten({0, INT64_MAX, {{argument.getArgNumber(), dimension}}});
}

Size Bounds::get(Value shaped, int64_t dimension) {
  auto type = cast<ShapedType>(shaped.getType());
  if (!type.hasRank() || dimension < 0 || dimension >= type.getRank())
    return {};
  if (!type.isDynamicDim(dimension))
    return {type.getDimSize(dimension), type.getDimSize(dimension)};
  if (auto argument = dyn_cast<BlockArgument>(shaped))
    return argument.getOwner() == entry ? getOfArgument(argument, dimension)
                                        : Size();

  Operation *op = shaped.getDefiningOp();
  if (auto choice = dyn_cast<arith::SelectOp>(op))
    return getEither(get(choice.getTrueValue(), dimension),
                     get(choice.getFalseValue(), dimension));
  if (auto cast = dyn_cast<memref::CastOp>(op))
    return get(cast.getSource(), dimension);
  if (auto turn = dyn_cast<memref::TransposeOp>(op))
    return get(turn.getIn(), turn.getPermutation().getDimPosition(dimension));
  if (auto alloc = dyn_cast<memref::AllocOp>(op))
    return get(alloc.getDynamicSizes()[type.getDynamicDimIndex(dimension)]);
  if (auto view = dyn_cast<memref::ViewOp>(op))
    return get(view.getSizes()[type.getDynamicDimIndex(dimension)]);
  if (isa<memref::ReinterpretCastOp, memref::SubViewOp>(op)) {
    auto sizes = cast<OffsetSizeAndStrideOpInterface>(op).getMixedSizes();
    if (std::ssize(sizes) == type.getRank())
      return get(sizes[dimension]);
  }
  return {};
}

std::optional<Inequality> Bounds::read(Value condition) {
  auto compare = condition.getDefiningOp<arith::CmpIOp>();
  if (!compare || !compare.getLhs().getType().isIndex())
    return std::nullopt;
  Size lhs = get(compare.getLhs()), rhs = get(compare.getRhs());
  switch (compare.getPredicate()) {
  case arith::CmpIPredicate::sle:
    return Inequality{lhs, rhs, /*isStrict=*/false};
  case arith::CmpIPredicate::slt:
    return Inequality{lhs, rhs, /*isStrict=*/true};
  case arith::CmpIPredicate::sge:
    return Inequality{rhs, lhs, /*isStrict=*/false};
  case arith::CmpIPredicate::sgt:
    return Inequality{rhs, lhs, /*isStrict=*/true};
  default:
    return std::nullopt;
  }
}

bool Bounds::holds(const Inequality &claim) const {
  if (claim.isStrict ? claim.smaller.max < claim.larger.min
                     : claim.smaller.max <= claim.larger.min)
    return true;
  return llvm::any_of(facts, [&](const Inequality &fact) {
    return isAmong(claim.smaller.dimensions, fact.smaller.dimensions) &&
           isAmong(fact.larger.dimensions, claim.larger.dimensions) &&
           (fact.isStrict || !claim.isStrict);
  });
}

static SizeRange toRange(const Size &size) {
  SizeRange range{std::max<int64_t>(size.min, 0)};
  if (size.max < INT64_MAX)
    range.max = std::max<int64_t>(size.max, 0);
  return range;
}

SizeRange getRowRange(Value matrices) {
  return toRange(Bounds(matrices).getFromEnd(matrices, 2));
}

SizeRange getColumnRange(Value matrices) {
  return toRange(Bounds(matrices).getFromEnd(matrices, 1));
}

SizeRange getLongerRange(Value matrices) {
  Bounds bounds(matrices);
  return toRange(bounds.getLarger(bounds.getFromEnd(matrices, 2),
                                  bounds.getFromEnd(matrices, 1)));
}

bool isAlwaysWide(Value matrices) {
  Bounds bounds(matrices);
  return bounds.holds({bounds.getFromEnd(matrices, 2),
                       bounds.getFromEnd(matrices, 1), /*isStrict=*/false});
}

std::optional<bool> decideByBounds(Value condition) {
  Bounds bounds(condition);
  std::optional<Inequality> claim = bounds.read(condition);
  if (claim && bounds.holds(*claim))
    return true;
  if (claim && bounds.holds(claim->negate()))
    return false;
  return std::nullopt;
}

std::optional<int64_t> findSizeBound(Value operand, int fromEnd) {
  std::optional<int64_t> own =
      (fromEnd == 1 ? getColumnRange : getRowRange)(operand).max;
  auto window = operand.getDefiningOp<memref::SubViewOp>();
  if (!window || window.getDroppedDims().any())
    return own;
  std::optional<int64_t> outer = findSizeBound(window.getSource(), fromEnd);
  return own && outer ? std::min(own, outer) : own ? own : outer;
}

} // namespace mlir::kx

//===- UpperBound.cpp - The most that a varying size can be ---------------===//
//
// Interval arithmetic, whose ends are values. Upstream's bounds are tighter,
// but must be affine, which a product or the lesser of two sizes is not.
//
//===----------------------------------------------------------------------===//

#include "UpperBound.h"

#include "ShapeComputation.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kx;

namespace {
/// Both ends are included. One that is null is not known.
struct Interval {
  Value low, high;
};

class IntervalBuilder {
public:
  IntervalBuilder(ImplicitLocOpBuilder &builder, Operation *user,
                  ArrayRef<Guard> guards)
      : builder(builder), user(user),
        function(user->getParentOfType<func::FuncOp>()), guards(guards) {}

  Interval get(Value value);

private:
  Interval fromDefinition(Value value);
  Interval fromChoice(arith::SelectOp select);
  Interval fromSlices(Value size);
  Value findLimit(Value size);
  Interval fromMap(Operation *op, AffineMap map);
  Interval fromExpression(AffineExpr expression, Operation *op, AffineMap map);

  Interval exactly(int64_t number) {
    Value value = arith::ConstantIndexOp::create(builder, number);
    return {value, value};
  }
  template <typename OpTy>
  Value ifBoth(Value x, Value y) {
    return x && y ? builder.createOrFold<OpTy>(x, y) : Value();
  }
  template <typename OpTy>
  Value ifEither(Value x, Value y) {
    return !x ? y : !y ? x : builder.createOrFold<OpTy>(x, y);
  }

  Interval add(Interval x, Interval y) {
    return {ifBoth<arith::AddIOp>(x.low, y.low),
            ifBoth<arith::AddIOp>(x.high, y.high)};
  }
  Interval subtract(Interval x, Interval y) {
    return {ifBoth<arith::SubIOp>(x.low, y.high),
            ifBoth<arith::SubIOp>(x.high, y.low)};
  }
  Interval least(Interval x, Interval y) {
    return {ifBoth<arith::MinSIOp>(x.low, y.low),
            ifEither<arith::MinSIOp>(x.high, y.high)};
  }
  Interval greatest(Interval x, Interval y) {
    return {ifEither<arith::MaxSIOp>(x.low, y.low),
            ifBoth<arith::MaxSIOp>(x.high, y.high)};
  }
  Interval either(Interval x, Interval y) {
    return {ifBoth<arith::MinSIOp>(x.low, y.low),
            ifBoth<arith::MaxSIOp>(x.high, y.high)};
  }
  Interval multiply(Interval x, Interval y);
  template <typename OpTy>
  Interval divide(Interval x, Interval y);
  Interval remainder(Interval x, Interval y);

  ImplicitLocOpBuilder &builder;
  Operation *user;
  func::FuncOp function;
  ArrayRef<Guard> guards;
  DenseMap<Value, Interval> known;
};
} // namespace

static bool isPositiveConstant(Interval x) {
  std::optional<int64_t> low = x.low ? getConstantIntValue(x.low) : 0;
  return low > 0 && x.high && getConstantIntValue(x.high) == low;
}

Interval IntervalBuilder::multiply(Interval x, Interval y) {
  auto scale = [&](Interval z, Value factor) -> Interval {
    Value first = ifBoth<arith::MulIOp>(z.low, factor);
    Value second = ifBoth<arith::MulIOp>(z.high, factor);
    if (isPositiveConstant({factor, factor}))
      return {first, second};
    return either({first, first}, {second, second});
  };
  if (isPositiveConstant(x))
    std::swap(x, y);
  return y.low == y.high ? scale(x, y.low)
                         : either(scale(x, y.low), scale(x, y.high));
}

/// However it rounds, a division by a positive number keeps the order, and any
/// division leaves its dividend no larger in magnitude.
template <typename OpTy>
Interval IntervalBuilder::divide(Interval x, Interval y) {
  if (!isPositiveConstant(y))
    return either(x, subtract(exactly(0), x));
  return {ifBoth<OpTy>(x.low, y.low), ifBoth<OpTy>(x.high, y.low)};
}

/// A remainder is smaller than its divisor `y`, and may have either sign.
Interval IntervalBuilder::remainder(Interval, Interval y) {
  Interval size = greatest(y, subtract(exactly(0), y));
  Value most = subtract(size, exactly(1)).high;
  return {ifBoth<arith::SubIOp>(exactly(0).low, most), most};
}

Interval IntervalBuilder::fromExpression(AffineExpr expression, Operation *op,
                                         AffineMap map) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return exactly(constant.getValue());
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return get(op->getOperand(dimension.getPosition()));
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return get(op->getOperand(map.getNumDims() + symbol.getPosition()));
  auto binary = cast<AffineBinaryOpExpr>(expression);
  Interval x = fromExpression(binary.getLHS(), op, map);
  Interval y = fromExpression(binary.getRHS(), op, map);
  switch (binary.getKind()) {
  case AffineExprKind::Add:
    return add(x, y);
  case AffineExprKind::Mul:
    return multiply(x, y);
  case AffineExprKind::FloorDiv:
    return divide<arith::FloorDivSIOp>(x, y);
  case AffineExprKind::CeilDiv:
    return divide<arith::CeilDivSIOp>(x, y);
  default:
    return remainder(x, y);
  }
}

Interval IntervalBuilder::fromMap(Operation *op, AffineMap map) {
  if (map.getNumResults() == 0)
    return {};
  Interval all = fromExpression(map.getResult(0), op, map);
  for (AffineExpr expression : map.getResults().drop_front()) {
    Interval next = fromExpression(expression, op, map);
    all = isa<affine::AffineMinOp>(op) ? least(all, next) : greatest(all, next);
  }
  return all;
}

/// The shapes may decide a choice between sizes that vary.
Interval IntervalBuilder::fromChoice(arith::SelectOp select) {
  Interval x = get(select.getTrueValue()), y = get(select.getFalseValue());
  Value condition = select.getCondition();
  if (failed(hoistShapeComputation(condition, function,
                                   &*builder.getInsertionPoint())))
    return either(x, y);
  auto choose = [&](Value ifTrue, Value ifFalse) {
    return ifTrue && ifFalse ? builder.createOrFold<arith::SelectOp>(
                                   condition, ifTrue, ifFalse)
                             : Value();
  };
  return {choose(x.low, y.low), choose(x.high, y.high)};
}

Interval IntervalBuilder::fromDefinition(Value value) {
  if (scf::ForOp loop = scf::getForInductionVarOwner(value);
      loop && value == loop.getInductionVar())
    return {get(loop.getLowerBound()).low,
            subtract(get(loop.getUpperBound()), exactly(1)).high};
  Operation *op = value.getDefiningOp();
  if (!op)
    return {};
  auto onSigned = [&](auto combine) {
    return [=, this](Operation *) {
      Interval y = get(op->getOperands().back());
      return (this->*combine)(get(op->getOperands().drop_back().back()), y);
    };
  };
  // No size is 2^63 or more, so these neither take nor give a negative number.
  auto onUnsigned = [&](auto combine) {
    return [=, this](Operation *) {
      Interval zero = exactly(0), x = greatest(get(op->getOperand(0)), zero);
      Interval y = greatest(get(op->getOperand(1)), zero);
      return greatest((this->*combine)(x, y), zero);
    };
  };
  using Self = IntervalBuilder;
  return TypeSwitch<Operation *, Interval>(op)
      .Case<arith::AddIOp>(onSigned(&Self::add))
      .Case<arith::SubIOp>(onSigned(&Self::subtract))
      .Case<arith::MulIOp>(onSigned(&Self::multiply))
      .Case([&](arith::SelectOp select) { return fromChoice(select); })
      .Case<arith::MinSIOp>(onSigned(&Self::least))
      .Case<arith::MinUIOp>(onUnsigned(&Self::least))
      .Case<arith::MaxSIOp>(onSigned(&Self::greatest))
      .Case<arith::MaxUIOp>(onUnsigned(&Self::greatest))
      .Case<arith::DivSIOp>(onSigned(&Self::divide<arith::DivSIOp>))
      .Case<arith::DivUIOp>(onUnsigned(&Self::divide<arith::DivSIOp>))
      .Case<arith::CeilDivSIOp>(onSigned(&Self::divide<arith::CeilDivSIOp>))
      .Case<arith::CeilDivUIOp>(onUnsigned(&Self::divide<arith::CeilDivSIOp>))
      .Case<arith::FloorDivSIOp>(onSigned(&Self::divide<arith::FloorDivSIOp>))
      .Case<arith::RemSIOp>(onSigned(&Self::remainder))
      .Case<arith::RemUIOp>(onUnsigned(&Self::remainder))
      .Case<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
          [&](auto typed) { return fromMap(op, typed.getMap()); })
      .Default(Interval());
}

/// A slice that is taken whenever the user runs is no larger than its source.
Interval IntervalBuilder::fromSlices(Value size) {
  for (Operation *op : size.getUsers()) {
    auto slice = dyn_cast<memref::SubViewOp>(op);
    if (!slice || !slice->getBlock()->findAncestorOpInBlock(*user))
      continue;
    for (auto [dimension, length, stride] :
         llvm::enumerate(slice.getMixedSizes(), slice.getMixedStrides())) {
      if (length != OpFoldResult(size) ||
          getConstantIntValue(stride).value_or(0) == 0)
        continue;
      Value whole = OpBuilder(slice).createOrFold<memref::DimOp>(
          slice.getLoc(), slice.getSource(), dimension);
      if (Value high = get(whole).high)
        return {exactly(0).low, high};
    }
  }
  return {};
}

/// What a branch around the user keeps `size` to, or null.
Value IntervalBuilder::findLimit(Value size) {
  using enum arith::CmpIPredicate;
  Value limit;
  for (auto [condition, holds] : guards) {
    auto compare = condition.getDefiningOp<arith::CmpIOp>();
    if (!compare || compare.getLhs() != size)
      continue;
    arith::CmpIPredicate predicate = compare.getPredicate();
    if (!holds)
      predicate = arith::invertPredicate(predicate);
    if (predicate == sle || predicate == slt)
      limit = ifEither<arith::MinSIOp>(limit, get(compare.getRhs()).high);
  }
  return limit;
}

Interval IntervalBuilder::get(Value value) {
  if (!value.getType().isIndex())
    return {};
  if (succeeded(hoistShapeComputation(value, function,
                                      &*builder.getInsertionPoint())))
    return {value, value};
  // While it is being found, it is not known.
  if (auto [found, isNew] = known.try_emplace(value); !isNew)
    return found->second;

  Interval interval = fromDefinition(value);
  interval.high = ifEither<arith::MinSIOp>(interval.high, findLimit(value));
  FailureOr<int64_t> constant = ValueBoundsConstraintSet::computeConstantBound(
      presburger::BoundType::UB, value, nullptr, /*closedUB=*/true);
  if (succeeded(constant))
    interval.high =
        ifEither<arith::MinSIOp>(interval.high, exactly(*constant).high);
  if (!interval.low || !interval.high) {
    Interval sliced = fromSlices(value);
    interval = {ifEither<arith::MaxSIOp>(interval.low, sliced.low),
                ifEither<arith::MinSIOp>(interval.high, sliced.high)};
  }
  return known[value] = interval;
}

Value kx::buildUpperBound(ImplicitLocOpBuilder &builder, Value size,
                          Operation *user, ArrayRef<Guard> guards) {
  Value high = IntervalBuilder(builder, user, guards).get(size).high;
  if (!high || high == size)
    return high;
  // The user may never run, in a loop that is empty.
  return builder.createOrFold<arith::MaxSIOp>(
      high, arith::ConstantIndexOp::create(builder, 0));
}

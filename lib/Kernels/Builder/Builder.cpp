//===- Builder.cpp - Constants, variables and control flow ----------------===//
//
// A region is emitted into a detached block first. Only then is it known which
// variables it assigns, and so which results its op needs.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Builder/Builder.h"

#include "Kx/Dialect/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace mlir::kx {

Builder::Builder(Location loc, Block *block, Block::iterator point)
    : ImplicitLocOpBuilder(loc, loc.getContext()), entry(block) {
  setInsertionPoint(block, point);
}

Value Builder::getConstant(TypedAttr attr) {
  Value &constant = constants[attr];
  if (!constant) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(entry);
    constant = arith::ConstantOp::create(*this, attr);
  }
  return constant;
}

Bool Builder::boolean(bool value) {
  return {*this, getConstant(getBoolAttr(value))};
}

Int Builder::integer(Type type, int64_t value) {
  return {*this, getConstant(getIntegerAttr(type, value))};
}

Int Builder::index(OpFoldResult number) {
  std::optional<int64_t> constant = getConstantIntValue(number);
  return constant ? index(*constant) : Int(*this, cast<Value>(number));
}

Number Builder::real(Type type, double value) {
  return Number(*this, getConstant(getFloatAttr(getPartType(type), value)))
      .to(type);
}

SmallVector<Value> Builder::readVariables() const {
  return llvm::map_to_vector(variables, [](Value *value) { return *value; });
}

void Builder::writeVariables(ArrayRef<Value> values) {
  for (auto [variable, value] : llvm::zip_equal(variables, values))
    *variable = value;
}

void Builder::when(Bool condition, function_ref<void()> body,
                   function_ref<void()> otherwise) {
  if (condition.isAlways())
    return body();
  if (condition.isNever())
    return otherwise ? otherwise() : void();

  SmallVector<Value> before = readVariables();
  Region regions[2];
  SmallVector<Value> after[2];
  for (auto [side, emitSide] : llvm::enumerate(std::array{body, otherwise})) {
    InsertionGuard guard(*this);
    setInsertionPointToEnd(&regions[side].emplaceBlock());
    if (emitSide)
      emitSide();
    after[side] = readVariables();
    writeVariables(before);
  }

  SmallVector<Value *> assigned;
  SmallVector<Value> yields[2];
  for (auto [variable, old, ifTrue, ifFalse] :
       llvm::zip_equal(variables, before, after[0], after[1])) {
    if (ifTrue == old && ifFalse == old)
      continue;
    assigned.push_back(variable);
    yields[0].push_back(ifTrue);
    yields[1].push_back(ifFalse);
  }

  auto op = scf::IfOp::create(*this, TypeRange(ValueRange(yields[0])),
                              condition.getValue(), /*addThenBlock=*/false,
                              /*addElseBlock=*/false);
  for (int side = 0; side < (otherwise || !assigned.empty() ? 2 : 1); ++side) {
    InsertionGuard guard(*this);
    setInsertionPointToEnd(&regions[side].front());
    scf::YieldOp::create(*this, yields[side]);
    op->getRegion(side).takeBody(regions[side]);
  }
  for (auto [variable, result] : llvm::zip_equal(assigned, op.getResults()))
    *variable = result;
}

void Builder::switchOn(Int index, int count, function_ref<void(int)> body) {
  std::function<void(int, int)> search = [&](int begin, int end) {
    int middle = (begin + end) / 2;
    if (middle == begin)
      return body(begin);
    when(
        index < middle, [&] { search(begin, middle); },
        [&] { search(middle, end); });
  };
  search(0, count);
}

/// The block of a loop. Its arguments are `leading`, and then the variables
/// that it assigns.
class Builder::LoopBody {
public:
  LoopBody(Builder &b, TypeRange leading, function_ref<void(Block &)> emit) {
    InsertionGuard guard(b);
    Block &block = region.emplaceBlock();
    for (Type type : leading)
      block.addArgument(type, b.getLoc());
    SmallVector<Value> before = b.readVariables();
    for (Value *variable : b.variables)
      *variable = block.addArgument(variable->getType(), b.getLoc());
    b.setInsertionPointToEnd(&block);
    emit(block);

    // One variable may end up with the argument of another that is erased.
    auto arguments = block.getArguments().drop_front(leading.size());
    BitVector unassigned(block.getNumArguments());
    DenseMap<Value, Value> replacements;
    for (auto [variable, argument, old] :
         llvm::zip_equal(b.variables, arguments, before)) {
      if (*variable == argument) {
        unassigned.set(argument.getArgNumber());
        argument.replaceAllUsesWith(old);
        replacements[argument] = old;
        continue;
      }
      assigned.push_back(variable);
      initial.push_back(old);
      next.push_back(*variable);
    }
    for (Value &value : next)
      value = replacements.lookup_or(value, value);
    block.eraseArguments(unassigned);
    b.writeVariables(before);
  }

  /// Makes this the first region of `loop`, and assigns the loop's results.
  void moveInto(Operation *loop) {
    loop->getRegion(0).takeBody(region);
    for (auto [variable, result] :
         llvm::zip_equal(assigned, loop->getResults()))
      *variable = result;
  }

  ValueRange getInitial() const { return initial; }
  ValueRange getNext() const { return next; }

private:
  Region region;
  SmallVector<Value *> assigned;
  SmallVector<Value> initial, next;
};

static void forbidUnrolling(Operation *loop) {
  MLIRContext *context = loop->getContext();
  auto never = LLVM::LoopUnrollAttr::get(
      context, /*disable=*/BoolAttr::get(context, true), {}, {}, {}, {}, {},
      {});
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, never, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
}

void Builder::forRange(Int begin, Int end, Int step,
                       function_ref<void(Int)> body) {
  Type type = end.getType();
  Value first = begin.to(type).getValue();
  Value stride = step.to(type).getValue();
  LoopBody loopBody(*this, type, [&](Block &block) {
    body(Int(*this, block.getArgument(0)));
  });
  auto loop = scf::ForOp::create(*this, first, end.getValue(), stride,
                                 loopBody.getInitial());
  loopBody.moveInto(loop);
  if (!type.isIndex())
    forbidUnrolling(loop);
  InsertionGuard guard(*this);
  setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(*this, loopBody.getNext());
}

void Builder::doWhile(function_ref<Bool()> body) {
  // Made at once, so that its operand follows a replaced argument.
  scf::ConditionOp again;
  LoopBody loopBody(*this, {}, [&](Block &) {
    Bool condition = body();
    again = scf::ConditionOp::create(*this, condition.getValue(), ValueRange());
  });
  again.getArgsMutable().assign(loopBody.getNext());
  TypeRange types(loopBody.getInitial());
  auto loop = scf::WhileOp::create(*this, types, loopBody.getInitial());
  loopBody.moveInto(loop);
  forbidUnrolling(loop);
  InsertionGuard guard(*this);
  Block *after = createBlock(&loop.getAfter(), {}, types,
                             SmallVector<Location>(types.size(), getLoc()));
  scf::YieldOp::create(*this, after->getArguments());
}

} // namespace mlir::kx

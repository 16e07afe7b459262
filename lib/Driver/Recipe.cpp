//===- Recipe.cpp - A program from the names of its ops -------------------===//

#include "Recipe.h"
#include "Dialect/EachOp.h"
#include "SharedContext.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::kx;

static SmallVector<StringRef> getWords(StringRef text, char separator = ' ') {
  SmallVector<StringRef> words;
  text.split(words, separator, /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  return words;
}

/// Empty for an op that only the compiler makes.
static StringRef findSignature(StringRef name) {
  StringRef signature;
  forEachOpClass([&]<typename OpTy> {
    if constexpr (OpTy::template hasTrait<PublicOpInterface::Trait>() &&
                  !std::is_same_v<OpTy, FusedQrOp>)
      if (OpTy::getOperationName().split('.').second == name)
        signature = OpTy::getSignature();
  });
  return signature;
}

SmallVector<ArraySpec> kx::describeRecipe(StringRef ops) {
  SmallVector<ArraySpec> inputs, made, outputs;
  for (StringRef name : getWords(ops)) {
    SmallVector<ArraySpec> specs = parseSignature(findSignature(name));
    if (specs.empty())
      return {};
    bool feedsOthers = name == getWords(ops).front() && name != ops;
    for (const ArraySpec &spec : specs) {
      if (spec.isOutput)
        (feedsOthers ? made : outputs).push_back(spec);
      else if (llvm::none_of(made,
                             [&](auto &x) { return x.name == spec.name; }))
        inputs.push_back(spec);
    }
  }
  inputs.append(outputs);
  // No op takes a permutation, so it is a result.
  llvm::copy_if(made, std::back_inserter(inputs),
                [](const ArraySpec &spec) { return spec.element == "i32"; });
  return inputs;
}

namespace {

class RecipeWriter {
public:
  RecipeWriter(const KxRecipe &recipe, ModuleOp module);
  LogicalResult write();

private:
  Type getResultElement(const ArraySpec &spec, Value first);
  void learnSizes(const ArraySpec &spec, Value array);
  Value makeOutput(const ArraySpec &spec, Value first);
  Operation *createMatmul(ValueRange inputs, Value d);
  LogicalResult setAttributes(Operation *op);
  LogicalResult append(StringRef name, bool isLast);

  StringRef ops;
  llvm::StringMap<StringRef> options;
  SmallVector<StringRef> steps;
  ImplicitLocOpBuilder b;
  func::FuncOp function;
  /// The arguments that no op has taken yet.
  ValueRange arrays, extras, scalars;
  Type lastElement;
  llvm::StringMap<Value> made;
  /// What the current op's inputs tell.
  SmallVector<Value> batch;
  llvm::StringMap<Value> sizes;
};

} // namespace

static bool takesExtra(StringRef step) {
  return step == "mulf" || step == "addf";
}

RecipeWriter::RecipeWriter(const KxRecipe &recipe, ModuleOp module)
    : ops(recipe.ops),
      b(ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody())) {
  for (StringRef word : getWords(recipe.options))
    options.insert(word.split('='));
  steps = getWords(options.lookup("epilogue"), ',');
  SmallVector<Type> types;
  for (const KxArrayType &input : ArrayRef(recipe.inputs, recipe.numInputs)) {
    Type element = getMlirType(b.getContext(), input.type);
    SmallVector<int64_t> shape(ArrayRef(input.sizes, input.rank));
    llvm::replace(shape, int64_t{KX_DYNAMIC_SIZE}, ShapedType::kDynamic);
    types.push_back(input.isScalar ? element
                                   : RankedTensorType::get(shape, element));
    if (!input.isScalar && (!lastElement || !element.isInteger()))
      lastElement = element;
  }
  function = func::FuncOp::create(b, "main", b.getFunctionType(types, {}));
  b.setInsertionPointToStart(function.addEntryBlock());
  ValueRange all = function.getArguments();
  scalars = all.take_back(
      llvm::count_if(types, llvm::IsaPred<ComplexType, FloatType>));
  arrays = all.drop_back(scalars.size());
  extras = arrays.take_back(llvm::count_if(steps, takesExtra));
  arrays = arrays.drop_back(extras.size());
}

Type RecipeWriter::getResultElement(const ArraySpec &spec, Value first) {
  if (spec.element == "i32")
    return b.getI32Type();
  if (spec.element == "computed")
    return getComputeType(first);
  if (spec.element == "real")
    return getPartType(getComputeType(first));
  for (const KxElement &element : kElements)
    if (element.isFloat() && options.lookup("type") == element.name)
      return getMlirType(b.getContext(), element.type);
  return getElementBytes(lastElement) == 1 ? getComputeType(first)
                                           : lastElement;
}

void RecipeWriter::learnSizes(const ArraySpec &spec, Value array) {
  auto all = llvm::map_to_vector(
      llvm::seq(cast<TensorType>(array.getType()).getRank()),
      [&](int64_t i) { return b.createOrFold<tensor::DimOp>(array, i); });
  for (StringRef name : llvm::reverse(spec.sizes))
    sizes.try_emplace(name, all.pop_back_val());
  if (all.size() > batch.size())
    batch = all;
}

Value RecipeWriter::makeOutput(const ArraySpec &spec, Value first) {
  SmallVector<Value> shape = batch;
  for (StringRef name : spec.sizes)
    shape.push_back(name == ArraySpec::kMinSize
                        ? b.createOrFold<arith::MinSIOp>(sizes["m"], sizes["n"])
                        : sizes[name]);
  return tensor::EmptyOp::create(b, getAsOpFoldResult(shape),
                                 getResultElement(spec, first));
}

Operation *RecipeWriter::createMatmul(ValueRange inputs, Value d) {
  auto op = MatmulOp::create(b, inputs, d);
  op.getAlphaMutable().assign(scalars.take_front());
  op.getBetaMutable().assign(scalars.drop_front(scalars.empty() ? 0 : 1));
  op.getExtrasMutable().assign(extras);
  if (steps.empty())
    return op;
  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&op.getEpilogue());
  Value x = body->addArgument(op.getSumType(), b.getLoc());
  for (StringRef step : steps) {
    if (std::optional<Activation> activation = symbolizeActivation(step)) {
      x = ActivateOp::create(b, *activation, x);
      continue;
    }
    Value extra = body->addArgument(x.getType(), b.getLoc());
    if (isComplex(x.getType()))
      x = step == "mulf" ? b.createOrFold<complex::MulOp>(x, extra)
                         : b.createOrFold<complex::AddOp>(x, extra);
    else
      x = step == "mulf" ? b.createOrFold<arith::MulFOp>(x, extra)
                         : b.createOrFold<arith::AddFOp>(x, extra);
  }
  YieldOp::create(b, x);
  return op;
}

LogicalResult RecipeWriter::setAttributes(Operation *op) {
  for (StringAttr name : op->getName().getAttributeNames()) {
    auto option = options.find(name);
    if (option == options.end())
      continue;
    std::string text =
        ("#kx." + option->first() + "<" + option->second + ">").str();
    Attribute value = option->second.empty()
                          ? b.getUnitAttr()
                          : parseAttribute(text, b.getContext());
    if (!value)
      return failure();
    op->setAttr(name, value);
  }
  return success();
}

LogicalResult RecipeWriter::append(StringRef name, bool isLast) {
  SmallVector<ArraySpec> specs =
      parseSignature(findSignature(name),
                     [&](StringRef flag) { return options.contains(flag); });
  batch.clear();
  sizes.clear();
  SmallVector<Value> inputs, outputs;
  for (const ArraySpec &spec : specs) {
    Value input = made.lookup(spec.name);
    if (spec.isOutput) {
      outputs.push_back(makeOutput(spec, inputs.front()));
      continue;
    }
    if (!input && arrays.empty()) {
      // An input that an output may replace is an addend, where the op has one.
      if (spec.mayBeShared && !spec.becomes.empty())
        continue;
      return b.emitError("there is no array for ") << spec.name;
    }
    if (!input)
      input = std::exchange(arrays, arrays.drop_front()).front();
    if (cast<TensorType>(input.getType()).getRank() < std::ssize(spec.sizes))
      return b.emitError() << spec.name << " must have rank "
                           << spec.sizes.size() << " or more";
    learnSizes(spec, input);
    inputs.push_back(input);
  }

  OperationState state(b.getLoc(), ("kx." + name).str(), inputs,
                       ValueRange(outputs).getTypes());
  state.addOperands(outputs);
  SmallVector<int32_t> counts(state.operands.size(), 1);
  state.addOperands(isLast ? scalars : ValueRange());
  counts.push_back(static_cast<int32_t>(scalars.size()));
  if (state.name.hasTrait<OpTrait::AttrSizedOperandSegments>())
    state.addAttribute("operandSegmentSizes", b.getDenseI32ArrayAttr(counts));
  Operation *op = name == "matmul" ? createMatmul(inputs, outputs.front())
                                   : b.create(state);
  for (auto [spec, result] : llvm::zip_equal(
           ArrayRef(specs).take_back(outputs.size()), op->getResults()))
    made[spec.name] = result;
  return setAttributes(op);
}

LogicalResult RecipeWriter::write() {
  SmallVector<ArraySpec> specs = describeRecipe(ops);
  if (specs.empty())
    return b.emitError("'") << ops << "' are no ops of a recipe";
  SmallVector<StringRef> names = getWords(ops);
  for (StringRef &name : names)
    if (failed(append(name, &name == &names.back())))
      return failure();
  if (!arrays.empty())
    return b.emitError("there are too many arrays");
  SmallVector<Value> results;
  for (const ArraySpec &spec : specs)
    if (spec.isOutput)
      results.push_back(made[spec.name]);
  func::ReturnOp::create(b, results);
  function.setType(
      b.getFunctionType(function.getArgumentTypes(), ValueRange(results)));
  return verify(function);
}

llvm::Expected<std::string> kx::writeRecipe(const KxRecipe &recipe) {
  return writeInSharedContext([&](MLIRContext &context) {
    OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
    return succeeded(RecipeWriter(recipe, *module).write()) ? std::move(module)
                                                            : nullptr;
  });
}

//===- Buffers.cpp - Between a KxBuffer and a memref ----------------------===//

#include "Buffers.h"

#include "Kx/Conversion/ElementTypes.h"
#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kx;
using namespace mlir::kx::host;

MemRefType Parameter::getType() const {
  Type type = argument.getType();
  if (!isAbiScalar(type))
    return cast<MemRefType>(type);
  return MemRefType::get(
      {}, getMlirType(type.getContext(), getAbiElement(type).type));
}

std::string Parameter::getName() const {
  return llvm::formatv("{0} {1}", isOutput ? "output" : "input", position);
}

FailureOr<SmallVector<Parameter>> host::getParameters(func::FuncOp function) {
  if (function.getNumResults())
    return emitError(function.getLoc())
           << "@" << function.getName() << " returns "
           << function.getResultTypes()
           << ", but the ABI passes results as arguments marked kx.output";

  SmallVector<Parameter> parameters;
  int counts[2] = {};
  for (BlockArgument argument : function.getArguments()) {
    auto refuse = [&] {
      return emitError(argument.getLoc())
             << "argument " << argument.getArgNumber() << " of @"
             << function.getName() << " has type " << argument.getType()
             << ", but the ABI passes only ";
    };
    bool isOutput = bool(function.getArgAttr(argument.getArgNumber(),
                                             KxDialect::kOutputAttrName));
    parameters.push_back({argument, isOutput, counts[isOutput]++});
    if (isAbiScalar(argument.getType()) && !isOutput)
      continue;
    auto type = dyn_cast<MemRefType>(argument.getType());
    if (!type || !findElement(type))
      return refuse()
             << "ranked arrays of f8E4M3FN, f8E5M2, f16, bf16, f32, "
                "f64, complex<f32>, complex<f64>, i1, i8, i16, i32 or i64, and "
                "scalar inputs of f32, f64, index or those complex numbers and "
                "integers";
    if (type.getRank() > KX_MAX_RANK)
      return refuse() << "arrays of rank " << KX_MAX_RANK << " or less";
    if (!type.isStrided() || type.getMemorySpace())
      return refuse() << "strided arrays in the default memory space";
  }
  return parameters;
}

static Value getBuffer(AbiBuilder &b, const Parameter &parameter) {
  Value buffers = b.getFunction().getArgument(parameter.isOutput ? 2 : 1);
  return b.advance(buffers, parameter.position * sizeof(KxBuffer));
}

static int64_t getSizeOffset(size_t dimension) {
  return offsetof(KxBuffer, sizes) + dimension * sizeof(int64_t);
}

static int64_t getStrideOffset(size_t dimension) {
  return offsetof(KxBuffer, strides) + dimension * sizeof(int64_t);
}

/// Checks the strides that the parameter's layout fixes, and replaces them by
/// the layout's own: where no step is ever taken, any stride is as good.
static void checkStrides(AbiBuilder &b, const Parameter &parameter,
                         ValueRange sizes, MutableArrayRef<Value> strides) {
  MemRefType type = parameter.getType();
  SmallVector<Value> expected;
  if (type.getLayout().isIdentity())
    expected = b.getPackedStrides(sizes);
  else
    for (int64_t stride : type.getStridesAndOffset().first)
      expected.push_back(ShapedType::isDynamic(stride) ? Value()
                                                       : b.index(stride));

  auto equal = [&](Value x, Value y) {
    return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, x, y);
  };
  auto either = [&](Value x, Value y) {
    return b.createOrFold<arith::OrIOp>(x, y);
  };
  Value isEmpty = arith::ConstantIntOp::create(b, 0, 1);
  for (Value size : sizes)
    isEmpty = either(equal(size, b.index(0)), isEmpty);

  for (auto [i, wanted] : llvm::enumerate(expected)) {
    if (!wanted)
      continue;
    Value isUnused = either(equal(sizes[i], b.index(1)), isEmpty);
    b.failUnless(either(equal(strides[i], wanted), isUnused),
                 parameter.getName() + " has stride {} in dimension " +
                     std::to_string(i) + ", but the function needs {}",
                 {strides[i], wanted});
    strides[i] = wanted;
  }
  b.returnOnFailure();
}

Value host::readBuffer(AbiBuilder &b, const Parameter &parameter,
                       bool needsData) {
  MemRefType type = parameter.getType();
  Value buffer = getBuffer(b, parameter);
  Value name = b.string(parameter.getName());
  auto shape = llvm::map_to_vector(type.getShape(), [&](int64_t size) {
    return b.i64(ShapedType::isDynamic(size) ? -1 : size);
  });
  Value status =
      b.call("kxCheckBuffer", {buffer, name, b.i32(getElement(type).type),
                               b.i32(type.getRank()), b.array(shape)});
  bool isScalar = isAbiScalar(parameter.argument.getType());
  if (needsData)
    status = b.call(isScalar ? "kxCheckScalar" : "kxCheckData", {buffer, name});
  b.returnOnFailure(status);

  auto loadIndex = [&](int64_t offset) {
    return b.toIndex(b.load(b.getI64Type(), buffer, offset));
  };
  SmallVector<Value> sizes, strides;
  for (auto [i, size] : llvm::enumerate(type.getShape())) {
    sizes.push_back(ShapedType::isDynamic(size) ? loadIndex(getSizeOffset(i))
                                                : b.index(size));
    strides.push_back(loadIndex(getStrideOffset(i)));
  }
  checkStrides(b, parameter, sizes, strides);
  Value data = b.load(b.getPointerType(), buffer, offsetof(KxBuffer, data));
  if (!isScalar)
    return b.makeMemRef(type, data, sizes, strides);
  if (!needsData)
    return {};
  if (auto complex = dyn_cast<ComplexType>(type.getElementType())) {
    Type part = complex.getElementType();
    Value real = b.load(part, data, 0);
    return complex::CreateOp::create(b, complex, real,
                                     b.load(part, data, getElementBytes(part)))
        .getResult();
  }
  Value number = b.load(type.getElementType(), data, 0);
  return parameter.argument.getType().isIndex() ? b.toIndex(number) : number;
}

Value host::describeOutput(AbiBuilder &b, const Parameter &parameter,
                           ValueRange dynamicSizes) {
  MemRefType type = parameter.getType();
  SmallVector<Value> sizes;
  auto next = dynamicSizes.begin();
  for (int64_t size : type.getShape())
    sizes.push_back(ShapedType::isDynamic(size) ? *next++ : b.index(size));
  SmallVector<Value> strides = b.getPackedStrides(sizes);

  Value buffer = getBuffer(b, parameter);
  b.store(b.i32(getElement(type).type), buffer, offsetof(KxBuffer, type));
  b.store(b.i32(type.getRank()), buffer, offsetof(KxBuffer, rank));
  for (auto [i, size, stride] : llvm::enumerate(sizes, strides)) {
    b.store(size, buffer, getSizeOffset(i));
    b.store(stride, buffer, getStrideOffset(i));
  }
  return b.makeMemRef(type, b.null(), sizes, strides);
}

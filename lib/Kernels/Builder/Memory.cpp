//===- Memory.cpp - Typed pointers to global and shared memory ------------===//

#include "Kx/Kernels/Builder/Memory.h"

#include "Kx/Dialect/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::kx {

static constexpr int kWidestAccessBytes = 16;

template <typename T>
static Value buildVector(ArrayRef<T> elements) {
  Builder &b = elements.front().getBuilder();
  auto type = VectorType::get(static_cast<int64_t>(elements.size()),
                              elements.front().getType());
  Value vector = LLVM::PoisonOp::create(b, type);
  for (auto [i, element] : llvm::enumerate(elements))
    vector = LLVM::InsertElementOp::create(
        b, vector, element.getValue(),
        b.i32(static_cast<int64_t>(i)).getValue());
  return vector;
}

Value packVector(ArrayRef<Number> elements, Type type) {
  Builder &b = elements.front().getBuilder();
  return b.emit<LLVM::BitcastOp>(type, buildVector(elements));
}

Numbers unpackVector(Scalar packed, Type element, int count) {
  Builder &b = packed.getBuilder();
  Value vector = b.emit<LLVM::BitcastOp>(VectorType::get(count, element),
                                         packed.getValue());
  Numbers elements;
  for (int i = 0; i < count; ++i)
    elements.emplace_back(
        b, LLVM::ExtractElementOp::create(b, vector, b.i32(i).getValue()));
  return elements;
}

int Ptr::getElementBytes() const { return kx::getElementBytes(element); }

Type Ptr::getStorageType() const {
  if (isComplex(element))
    return VectorType::get(2, getPartType(element));
  return element.isFloat(8) ? builder->getI8Type() : element;
}

Int Ptr::getAddress() const {
  return {*builder,
          LLVM::PtrToIntOp::create(*builder, builder->getI64Type(), value)};
}

Ptr Ptr::operator+(Int offset) const {
  return {*builder,
          builder->emit<LLVM::GEPOp>(getType(), getStorageType(), value,
                                     ValueRange{offset.getValue()}),
          element};
}

Ptr Ptr::operator+(int64_t offset) const {
  return offset == 0 ? *this : *this + builder->i32(offset);
}

/// e5m2 is the high byte of an f16. e4m3 has a smaller bias, and one NaN.
Number widenByte(Int byte, Type format) {
  Builder &b = byte.getBuilder();
  Int bits(b, b.emit<arith::ExtUIOp>(b.getI16Type(), byte.getValue()));
  if (isa<Float8E5M2Type>(format))
    return Number::fromBits(bits << 8, b.getF16Type());
  Int moved = (bits & 0x80) << 8 | (bits & 0x7F) << 7;
  return Number::fromBits(select((bits & 0x7F) != 0x7F, moved, 0x7FFF),
                          b.getF16Type()) *
         256;
}

Number Ptr::load() const {
  if (isComplex(element))
    return loadVector(1).front();
  Value loaded = LLVM::LoadOp::create(*builder, getStorageType(), value,
                                      getElementBytes());
  return element.isFloat(8) ? widenByte({*builder, loaded}, element)
                            : Number(*builder, loaded);
}

Number Ptr::getZero() const {
  return element.isInteger()
             ? Number(*builder, builder->integer(element, 0).getValue())
             : builder->real(element, 0);
}

Number Ptr::loadIf(Bool valid) const {
  Var<Number> loaded = getZero();
  builder->when(valid, [&] { loaded = load(); });
  return loaded;
}

void Ptr::store(Scalar scalar) const {
  if (isComplex(element))
    return storeVector(Number(*builder, scalar.getValue()));
  LLVM::StoreOp::create(*builder, scalar.getValue(), value, getElementBytes());
}

void Ptr::storeIf(Bool valid, Scalar scalar) const {
  builder->when(valid, [&] { store(scalar); });
}

/// Cuts `count` elements into accesses whose sizes are falling powers of two.
static void forEachAccess(int count, int elementBytes,
                          function_ref<void(int first, int width)> access) {
  for (int first = 0; first < count;) {
    int width = std::min(kWidestAccessBytes / elementBytes,
                         static_cast<int>(llvm::bit_floor(
                             static_cast<unsigned>(count - first))));
    access(first, width);
    first += width;
  }
}

Numbers Ptr::loadVector(int count) const {
  Numbers loaded;
  if (isComplex(element)) {
    Numbers parts = as(getPartType(element)).loadVector(2 * count);
    for (size_t i = 0; i < parts.size(); i += 2)
      loaded.push_back(fromParts(ArrayRef(parts).slice(i, 2)));
    return loaded;
  }
  forEachAccess(count, getElementBytes(), [&](int first, int width) {
    Ptr address = *this + first;
    if (width == 1)
      return loaded.push_back(address.load());
    Value vector =
        LLVM::LoadOp::create(*builder, VectorType::get(width, element),
                             address.value, width * getElementBytes());
    loaded.append(unpackVector({*builder, vector}, element, width));
  });
  return loaded;
}

template <typename T>
static void storeElements(Ptr start, ArrayRef<T> values) {
  int bytes = start.getElementBytes();
  forEachAccess(values.size(), bytes, [&](int first, int width) {
    Ptr address = start + first;
    if (width == 1)
      return address.store(values[first]);
    LLVM::StoreOp::create(start.getBuilder(),
                          buildVector(values.slice(first, width)),
                          address.getValue(), width * bytes);
  });
}

void Ptr::storeVector(ArrayRef<Number> values) const {
  if (!isComplex(element))
    return storeElements(*this, values);
  Numbers parts;
  for (Number x : values)
    parts.append(getParts(x.to(element)));
  as(getPartType(element)).storeVector(parts);
}

void Ptr::storeVector(ArrayRef<Int> values) const {
  storeElements(*this, values);
}

Ptr select(Bool condition, Ptr ifTrue, Ptr ifFalse) {
  Builder &b = condition.getBuilder();
  return {b,
          b.emit<arith::SelectOp>(condition.getValue(), ifTrue.getValue(),
                                  ifFalse.getValue()),
          ifTrue.getElementType()};
}

} // namespace mlir::kx

//===- Values.cpp - SSA values with arithmetic operators ------------------===//

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Builder/Builder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

namespace mlir::kx {

template <typename Op, typename Result, typename... Args>
static Result emit(const Scalar &first, Args... args) {
  Builder &b = first.getBuilder();
  return Result(b, b.emit<Op>(args...));
}

//===----------------------------------------------------------------------===//
// Bool
//===----------------------------------------------------------------------===//

bool Bool::isAlways() const { return matchPattern(value, m_One()); }
bool Bool::isNever() const { return matchPattern(value, m_Zero()); }

Bool operator&(Bool lhs, Bool rhs) {
  return emit<arith::AndIOp, Bool>(lhs, lhs.getValue(), rhs.getValue());
}

Bool operator|(Bool lhs, Bool rhs) {
  return emit<arith::OrIOp, Bool>(lhs, lhs.getValue(), rhs.getValue());
}

Bool operator!(Bool operand) {
  Bool one = operand.getBuilder().boolean(true);
  return emit<arith::XOrIOp, Bool>(operand, operand.getValue(), one.getValue());
}

//===----------------------------------------------------------------------===//
// Int
//===----------------------------------------------------------------------===//

Int Int::to(Type type) const {
  if (type == getType())
    return *this;
  if (type.isIndex() || getType().isIndex())
    return emit<arith::IndexCastOp, Int>(*this, type, value);
  if (type.getIntOrFloatBitWidth() > getType().getIntOrFloatBitWidth())
    return emit<arith::ExtSIOp, Int>(*this, type, value);
  return emit<arith::TruncIOp, Int>(*this, type, value);
}

Int Int::toI32() const { return to(builder->getI32Type()); }
Int Int::toI64() const { return to(builder->getI64Type()); }

Number Int::toF64() const {
  return emit<arith::SIToFPOp, Number>(*this, builder->getF64Type(),
                                       toI64().getValue());
}

Int Int::constant(int64_t number) const {
  return builder->integer(getType(), number);
}

/// Emits `Op` on `leading` and two integers, in the wider of their types.
template <typename Op, typename Result = Int, typename... Leading>
static Result emitWidened(Int lhs, Int rhs, Leading... leading) {
  Type type = lhs.getType().isInteger(32) ? rhs.getType() : lhs.getType();
  Value left = lhs.to(type).getValue();
  Value right = rhs.to(type).getValue();
  return emit<Op, Result>(lhs, leading..., left, right);
}

Int operator+(Int lhs, Int rhs) { return emitWidened<arith::AddIOp>(lhs, rhs); }
Int operator-(Int lhs, Int rhs) { return emitWidened<arith::SubIOp>(lhs, rhs); }
Int operator*(Int lhs, Int rhs) { return emitWidened<arith::MulIOp>(lhs, rhs); }
Int operator&(Int lhs, Int rhs) { return emitWidened<arith::AndIOp>(lhs, rhs); }
Int operator|(Int lhs, Int rhs) { return emitWidened<arith::OrIOp>(lhs, rhs); }
Int operator^(Int lhs, Int rhs) { return emitWidened<arith::XOrIOp>(lhs, rhs); }
Int min(Int lhs, Int rhs) { return emitWidened<arith::MinSIOp>(lhs, rhs); }
Int max(Int lhs, Int rhs) { return emitWidened<arith::MaxSIOp>(lhs, rhs); }
Int ceilDiv(Int lhs, Int rhs) { return (lhs + (rhs - 1)) / rhs; }

Int operator/(Int lhs, Int rhs) {
  return emitWidened<arith::DivUIOp>(lhs, rhs);
}

Int operator%(Int lhs, Int rhs) {
  return emitWidened<arith::RemUIOp>(lhs, rhs);
}

Int operator<<(Int lhs, Int rhs) {
  return emitWidened<arith::ShLIOp>(lhs, rhs);
}

Int operator>>(Int lhs, Int rhs) {
  return emitWidened<arith::ShRUIOp>(lhs, rhs);
}

Int select(Bool condition, Int ifTrue, Int ifFalse) {
  return emitWidened<arith::SelectOp>(ifTrue, ifFalse, condition.getValue());
}

//===----------------------------------------------------------------------===//
// Number
//===----------------------------------------------------------------------===//

bool Number::isComplex() const { return isa<ComplexType>(getType()); }

Numbers getParts(Number x) {
  if (!x.isComplex())
    return {x};
  return {emit<complex::ReOp, Number>(x, x.getValue()),
          emit<complex::ImOp, Number>(x, x.getValue())};
}

Number fromParts(ArrayRef<Number> parts) {
  if (parts.size() == 1)
    return parts[0];
  return emit<complex::CreateOp, Number>(
      parts[0], ComplexType::get(parts[0].getType()), parts[0].getValue(),
      parts[1].getValue());
}

Number mapParts(Number x, function_ref<Number(Number)> map) {
  return fromParts(llvm::map_to_vector(getParts(x), map));
}

/// If one is complex, the other counts as complex too.
static Number zipParts(Number lhs, Number rhs,
                       function_ref<Number(Number, Number)> zip) {
  Type type = (lhs.isComplex() ? lhs : rhs).getType();
  Numbers left = getParts(lhs.to(type)), right = getParts(rhs.to(type));
  Number real = zip(left[0], right[0]);
  return fromParts({real, zip(left[1], right[1])});
}

Number getRealPart(Number x) { return getParts(x).front(); }

Bool hasImaginaryPart(Number x) {
  return x.isComplex() ? getParts(x)[1] != 0 : x.getBuilder().boolean(false);
}

Number Number::to(Type type) const {
  if (type == getType())
    return *this;
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Numbers parts = convert(getParts(*this), complex.getElementType());
    parts.resize(2, parts.front().constant(0));
    return fromParts(parts);
  }
  if (type.getIntOrFloatBitWidth() > getType().getIntOrFloatBitWidth())
    return emit<arith::ExtFOp, Number>(*this, type, value);
  return emit<arith::TruncFOp, Number>(*this, type, value);
}

Number Number::widen() const { return to(getWideType(getType())); }

Number Number::constant(double number) const {
  return builder->real(getPartType(getType()), number);
}

Int Number::getBits() const {
  Type type = builder->getIntegerType(getType().getIntOrFloatBitWidth());
  return emit<arith::BitcastOp, Int>(*this, type, value);
}

Number Number::fromBits(Int bits, Type type) {
  return emit<arith::BitcastOp, Number>(bits, type, bits.getValue());
}

template <typename Op>
static Number emitBinary(Number lhs, Number rhs) {
  return emit<Op, Number>(lhs, lhs.getValue(), rhs.getValue());
}

Number operator+(Number lhs, Number rhs) {
  if (!lhs.isComplex())
    return rhs.isComplex() ? rhs + lhs : emitBinary<arith::AddFOp>(lhs, rhs);
  Numbers sum = getParts(lhs);
  for (auto [part, term] : llvm::zip(sum, getParts(rhs)))
    part = part + term;
  return fromParts(sum);
}

Number operator-(Number lhs, Number rhs) {
  return lhs.isComplex() || rhs.isComplex()
             ? lhs + -rhs
             : emitBinary<arith::SubFOp>(lhs, rhs);
}

Number operator*(Number lhs, Number rhs) {
  if (!lhs.isComplex())
    return rhs.isComplex() ? rhs * lhs : emitBinary<arith::MulFOp>(lhs, rhs);
  if (!rhs.isComplex())
    return mapParts(lhs, [&](Number part) { return part * rhs; });
  Numbers x = getParts(lhs), y = getParts(rhs);
  return fma(fromParts({-y[1], y[0]}), x[1], rhs * x[0]);
}

/// By Smith's method, which squares only the ratio of the divisor's parts.
Number operator/(Number lhs, Number rhs) {
  if (!rhs.isComplex())
    return mapParts(
        lhs, [&](Number part) { return emitBinary<arith::DivFOp>(part, rhs); });
  Numbers y = getParts(rhs);
  Number larger = select(abs(y[1]) > abs(y[0]), y[1], y[0]);
  Number direction = rhs / larger;
  return lhs * (conj(direction) / abs2(direction)) / larger;
}

Number max(Number lhs, Number rhs) {
  if (lhs.isComplex() || rhs.isComplex())
    return zipParts(lhs, rhs, [](Number x, Number y) { return max(x, y); });
  return emitBinary<arith::MaxNumFOp>(lhs, rhs);
}

Number operator-(Number operand) {
  return mapParts(operand, [](Number part) {
    return emit<arith::NegFOp, Number>(part, part.getValue());
  });
}

Number fma(Number lhs, Number rhs, Number addend) {
  if (lhs.isComplex() && rhs.isComplex()) {
    Numbers x = getParts(lhs), y = getParts(rhs);
    Number half = fma(rhs, x[0], addend);
    return fma(fromParts({-y[1], y[0]}), x[1], half);
  }
  if (rhs.isComplex())
    std::swap(lhs, rhs);
  Numbers sum = getParts(lhs.isComplex() ? addend.to(lhs.getType()) : addend);
  for (auto [part, factor] : llvm::zip(sum, getParts(lhs)))
    part = emit<LLVM::FMAOp, Number>(part, factor.getValue(), rhs.getValue(),
                                     part.getValue());
  return fromParts(sum);
}

Number conj(Number x) {
  Numbers parts = getParts(x);
  return x.isComplex() ? fromParts({parts[0], -parts[1]}) : x;
}

Number abs2(Number x) {
  Numbers parts = getParts(x);
  Number square = parts[0] * parts[0];
  return x.isComplex() ? addSquare(square, parts[1]) : square;
}

Number addSquare(Number sum, Number x) {
  for (Number part : getParts(x))
    sum = fma(part, part, sum);
  return sum;
}

Number getLargerPart(Number x) {
  Numbers parts = getParts(x);
  Number first = abs(parts[0]);
  return x.isComplex() ? max(first, abs(parts[1])) : first;
}

Number abs(Number operand) {
  if (!operand.isComplex())
    return emit<LLVM::FAbsOp, Number>(operand, operand.getValue());
  Number larger = getLargerPart(operand);
  Number unit = select((larger > 0) & (larger < INFINITY), larger, 1);
  return unit * sqrt(abs2(operand / unit));
}

Number sqrt(Number operand) {
  return emit<LLVM::SqrtOp, Number>(operand, operand.getValue());
}

Number copySign(Number magnitude, Number sign) {
  return emitBinary<LLVM::CopySignOp>(magnitude, sign);
}

Number select(Bool condition, Number ifTrue, Number ifFalse) {
  if (ifTrue.isComplex() || ifFalse.isComplex())
    return zipParts(ifTrue, ifFalse, [&](Number x, Number y) {
      return select(condition, x, y);
    });
  return emit<arith::SelectOp, Number>(condition, condition.getValue(),
                                       ifTrue.getValue(), ifFalse.getValue());
}

Number reduceTree(ArrayRef<Number> values,
                  function_ref<Number(Number, Number)> combine) {
  if (values.size() == 1)
    return values.front();
  size_t half = values.size() / 2;
  Number left = reduceTree(values.take_front(half), combine);
  Number right = reduceTree(values.drop_front(half), combine);
  return combine(left, right);
}

Numbers convert(ArrayRef<Number> values, Type type) {
  return llvm::map_to_vector(values, [&](Number x) { return x.to(type); });
}

Number sum(ArrayRef<Number> values) {
  return reduceTree(values, [](Number lhs, Number rhs) { return lhs + rhs; });
}

//===----------------------------------------------------------------------===//
// Comparisons
//===----------------------------------------------------------------------===//

static Bool compare(arith::CmpFPredicate predicate, Number lhs, Number rhs) {
  if (!lhs.isComplex())
    return emit<arith::CmpFOp, Bool>(lhs, predicate, lhs.getValue(),
                                     rhs.getValue());
  Numbers x = getParts(lhs), y = getParts(rhs.to(lhs.getType()));
  Bool first = compare(predicate, x[0], y[0]);
  Bool second = compare(predicate, x[1], y[1]);
  if (predicate == arith::CmpFPredicate::UNE)
    return first | second;
  assert(predicate == arith::CmpFPredicate::OEQ && "there is no order");
  return first & second;
}

#define KX_DEFINE_COMPARISON(name, intPredicate, realPredicate)                \
  Bool name(Int lhs, Int rhs) {                                                \
    return emitWidened<arith::CmpIOp, Bool>(                                   \
        lhs, rhs, arith::CmpIPredicate::intPredicate);                         \
  }                                                                            \
  Bool name(Number lhs, Number rhs) {                                          \
    return compare(arith::CmpFPredicate::realPredicate, lhs, rhs);             \
  }

KX_DEFINE_COMPARISON(operator==, eq, OEQ)
KX_DEFINE_COMPARISON(operator!=, ne, UNE)
KX_DEFINE_COMPARISON(operator<, slt, OLT)
KX_DEFINE_COMPARISON(operator<=, sle, OLE)
KX_DEFINE_COMPARISON(operator>, sgt, OGT)
KX_DEFINE_COMPARISON(operator>=, sge, OGE)

} // namespace mlir::kx

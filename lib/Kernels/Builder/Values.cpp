//===- Values.cpp - SSA values with arithmetic operators ------------------===//

#include "Kx/Kernels/Builder/Builder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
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

Real Int::toF64() const {
  return emit<arith::SIToFPOp, Real>(*this, builder->getF64Type(),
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
// Real
//===----------------------------------------------------------------------===//

Real Real::to(Type type) const {
  if (type == getType())
    return *this;
  if (type.getIntOrFloatBitWidth() > getType().getIntOrFloatBitWidth())
    return emit<arith::ExtFOp, Real>(*this, type, value);
  return emit<arith::TruncFOp, Real>(*this, type, value);
}

Real Real::constant(double number) const {
  return builder->real(getType(), number);
}

Int Real::getBits() const {
  Type type = builder->getIntegerType(getType().getIntOrFloatBitWidth());
  return emit<arith::BitcastOp, Int>(*this, type, value);
}

Real Real::fromBits(Int bits, Type type) {
  return emit<arith::BitcastOp, Real>(bits, type, bits.getValue());
}

template <typename Op>
static Real emitReal(Real lhs, Real rhs) {
  return emit<Op, Real>(lhs, lhs.getValue(), rhs.getValue());
}

Real operator+(Real lhs, Real rhs) { return emitReal<arith::AddFOp>(lhs, rhs); }
Real operator-(Real lhs, Real rhs) { return emitReal<arith::SubFOp>(lhs, rhs); }
Real operator*(Real lhs, Real rhs) { return emitReal<arith::MulFOp>(lhs, rhs); }
Real operator/(Real lhs, Real rhs) { return emitReal<arith::DivFOp>(lhs, rhs); }
Real max(Real lhs, Real rhs) { return emitReal<arith::MaxNumFOp>(lhs, rhs); }

Real operator-(Real operand) {
  return emit<arith::NegFOp, Real>(operand, operand.getValue());
}

Real fma(Real lhs, Real rhs, Real addend) {
  return emit<LLVM::FMAOp, Real>(lhs, lhs.getValue(), rhs.getValue(),
                                 addend.getValue());
}

Real abs(Real operand) {
  return emit<LLVM::FAbsOp, Real>(operand, operand.getValue());
}

Real sqrt(Real operand) {
  return emit<LLVM::SqrtOp, Real>(operand, operand.getValue());
}

Real copySign(Real magnitude, Real sign) {
  return emitReal<LLVM::CopySignOp>(magnitude, sign);
}

Real select(Bool condition, Real ifTrue, Real ifFalse) {
  return emit<arith::SelectOp, Real>(condition, condition.getValue(),
                                     ifTrue.getValue(), ifFalse.getValue());
}

Real reduceTree(ArrayRef<Real> values, function_ref<Real(Real, Real)> combine) {
  if (values.size() == 1)
    return values.front();
  size_t half = values.size() / 2;
  Real left = reduceTree(values.take_front(half), combine);
  Real right = reduceTree(values.drop_front(half), combine);
  return combine(left, right);
}

Reals convert(ArrayRef<Real> values, Type type) {
  return llvm::map_to_vector(values, [&](Real x) { return x.to(type); });
}

Real sum(ArrayRef<Real> values) {
  return reduceTree(values, [](Real lhs, Real rhs) { return lhs + rhs; });
}

//===----------------------------------------------------------------------===//
// Comparisons
//===----------------------------------------------------------------------===//

#define KX_DEFINE_COMPARISON(name, intPredicate, realPredicate)                \
  Bool name(Int lhs, Int rhs) {                                                \
    return emitWidened<arith::CmpIOp, Bool>(                                   \
        lhs, rhs, arith::CmpIPredicate::intPredicate);                         \
  }                                                                            \
  Bool name(Real lhs, Real rhs) {                                              \
    return emit<arith::CmpFOp, Bool>(lhs, arith::CmpFPredicate::realPredicate, \
                                     lhs.getValue(), rhs.getValue());          \
  }

KX_DEFINE_COMPARISON(operator==, eq, OEQ)
KX_DEFINE_COMPARISON(operator!=, ne, UNE)
KX_DEFINE_COMPARISON(operator<, slt, OLT)
KX_DEFINE_COMPARISON(operator<=, sle, OLE)
KX_DEFINE_COMPARISON(operator>, sgt, OGT)
KX_DEFINE_COMPARISON(operator>=, sge, OGE)

} // namespace mlir::kx

//===- Values.h - SSA values with arithmetic operators ----------*- C++ -*-===//
//
// An operator emits its op at once, through the builder that made its operands.
// Constants fold, and a C++ number beside a value takes that value's type.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_BUILDER_VALUES_H
#define KX_KERNELS_BUILDER_VALUES_H

#include "mlir/IR/Value.h"

namespace mlir::kx {

class Builder;
class Real;

/// A value of any type, with the builder that made it.
class Scalar {
public:
  Scalar() = default;
  Scalar(Builder &builder, Value value) : builder(&builder), value(value) {}

  Builder &getBuilder() const { return *builder; }
  Value getValue() const { return value; }
  Type getType() const { return value.getType(); }
  explicit operator bool() const = delete;

protected:
  Builder *builder = nullptr;
  Value value;
};

class Bool : public Scalar {
public:
  using Scalar::Scalar;

  /// Whether it has folded to a constant.
  bool isAlways() const;
  bool isNever() const;
};

/// An i32, i64 or index. Beside an i64, an i32 is widened. Comparisons are
/// signed; `/`, `%` and `>>` take operands that are not negative.
class Int : public Scalar {
public:
  using Scalar::Scalar;
  Int to(Type type) const;
  Int toI32() const;
  Int toI64() const;
  Real toF64() const;
  Int constant(int64_t number) const;
};

/// A floating-point number. Nothing is contracted or reassociated: `fma` is
/// explicit, so that the emulator and the card round alike.
class Real : public Scalar {
public:
  using Scalar::Scalar;
  Real to(Type type) const;
  Real constant(double number) const;
  Int getBits() const;
  static Real fromBits(Int bits, Type type);
};

using Ints = SmallVector<Int>;
using Reals = SmallVector<Real>;

Bool operator&(Bool lhs, Bool rhs);
Bool operator|(Bool lhs, Bool rhs);
Bool operator!(Bool operand);

#define KX_DECLARE_BINARY(Result, name, Operand, Number)                       \
  Result name(Operand lhs, Operand rhs);                                       \
  inline Result name(Operand lhs, Number rhs) {                                \
    return name(lhs, lhs.constant(rhs));                                       \
  }                                                                            \
  inline Result name(Number lhs, Operand rhs) {                                \
    return name(rhs.constant(lhs), rhs);                                       \
  }
#define KX_DECLARE_ARITHMETIC(Operand, Number)                                 \
  KX_DECLARE_BINARY(Operand, operator+, Operand, Number)                       \
  KX_DECLARE_BINARY(Operand, operator-, Operand, Number)                       \
  KX_DECLARE_BINARY(Operand, operator*, Operand, Number)                       \
  KX_DECLARE_BINARY(Operand, operator/, Operand, Number)                       \
  KX_DECLARE_BINARY(Operand, max, Operand, Number)                             \
  KX_DECLARE_BINARY(Bool, operator==, Operand, Number)                         \
  KX_DECLARE_BINARY(Bool, operator!=, Operand, Number)                         \
  KX_DECLARE_BINARY(Bool, operator<, Operand, Number)                          \
  KX_DECLARE_BINARY(Bool, operator<=, Operand, Number)                         \
  KX_DECLARE_BINARY(Bool, operator>, Operand, Number)                          \
  KX_DECLARE_BINARY(Bool, operator>=, Operand, Number)

// As in C, only `!=` holds for a NaN, and `max` passes over one.
KX_DECLARE_ARITHMETIC(Real, double)
KX_DECLARE_ARITHMETIC(Int, int64_t)
KX_DECLARE_BINARY(Int, operator%, Int, int64_t)
KX_DECLARE_BINARY(Int, operator&, Int, int64_t)
KX_DECLARE_BINARY(Int, operator|, Int, int64_t)
KX_DECLARE_BINARY(Int, operator^, Int, int64_t)
KX_DECLARE_BINARY(Int, operator<<, Int, int64_t)
KX_DECLARE_BINARY(Int, operator>>, Int, int64_t)
KX_DECLARE_BINARY(Int, min, Int, int64_t)
KX_DECLARE_BINARY(Int, ceilDiv, Int, int64_t)

#undef KX_DECLARE_ARITHMETIC
#undef KX_DECLARE_BINARY

inline Int roundUp(Int value, int64_t multiple) {
  return ceilDiv(value, multiple) * multiple;
}

Real operator-(Real operand);
Real fma(Real lhs, Real rhs, Real addend);
Real abs(Real operand);
Real sqrt(Real operand);
Real copySign(Real magnitude, Real sign);

Int select(Bool condition, Int ifTrue, Int ifFalse);
Real select(Bool condition, Real ifTrue, Real ifFalse);
inline Int select(Bool condition, Int ifTrue, int64_t ifFalse) {
  return select(condition, ifTrue, ifTrue.constant(ifFalse));
}
inline Real select(Bool condition, Real ifTrue, double ifFalse) {
  return select(condition, ifTrue, ifTrue.constant(ifFalse));
}

Reals convert(ArrayRef<Real> values, Type type);

/// Combines `values` pairwise, for a short dependency chain and a small error.
Real reduceTree(ArrayRef<Real> values, function_ref<Real(Real, Real)> combine);
Real sum(ArrayRef<Real> values);

} // namespace mlir::kx

#endif // KX_KERNELS_BUILDER_VALUES_H

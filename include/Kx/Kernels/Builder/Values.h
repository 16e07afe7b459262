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
class Number;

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
  Number toF64() const;
  Int constant(int64_t number) const;
};

/// A floating-point number, real or complex. Both kinds mix in arithmetic, and
/// a real operand costs no work on an imaginary part. Nothing is contracted or
/// reassociated: `fma` is explicit, so that the emulator and the card round
/// alike.
class Number : public Scalar {
public:
  using Scalar::Scalar;
  bool isComplex() const;
  /// A real number may become complex, but not the reverse.
  Number to(Type type) const;
  /// With f64's precision.
  Number widen() const;
  /// A real number of this precision.
  Number constant(double number) const;
  // Of real numbers.
  Int getBits() const;
  static Number fromBits(Int bits, Type type);
};

using Ints = SmallVector<Int>;
using Numbers = SmallVector<Number>;

Bool operator&(Bool lhs, Bool rhs);
Bool operator|(Bool lhs, Bool rhs);
Bool operator!(Bool operand);

#define KX_DECLARE_BINARY(Result, name, Operand, Literal)                      \
  Result name(Operand lhs, Operand rhs);                                       \
  inline Result name(Operand lhs, Literal rhs) {                               \
    return name(lhs, lhs.constant(rhs));                                       \
  }                                                                            \
  inline Result name(Literal lhs, Operand rhs) {                               \
    return name(rhs.constant(lhs), rhs);                                       \
  }
#define KX_DECLARE_ARITHMETIC(Operand, Literal)                                \
  KX_DECLARE_BINARY(Operand, operator+, Operand, Literal)                      \
  KX_DECLARE_BINARY(Operand, operator-, Operand, Literal)                      \
  KX_DECLARE_BINARY(Operand, operator*, Operand, Literal)                      \
  KX_DECLARE_BINARY(Operand, operator/, Operand, Literal)                      \
  KX_DECLARE_BINARY(Operand, max, Operand, Literal)                            \
  KX_DECLARE_BINARY(Bool, operator==, Operand, Literal)                        \
  KX_DECLARE_BINARY(Bool, operator!=, Operand, Literal)                        \
  KX_DECLARE_BINARY(Bool, operator<, Operand, Literal)                         \
  KX_DECLARE_BINARY(Bool, operator<=, Operand, Literal)                        \
  KX_DECLARE_BINARY(Bool, operator>, Operand, Literal)                         \
  KX_DECLARE_BINARY(Bool, operator>=, Operand, Literal)

// As in C, only `!=` holds for a NaN, and `max` passes over one. Complex
// numbers have no order, and their `max` is that of each part.
KX_DECLARE_ARITHMETIC(Number, double)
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

Number operator-(Number operand);
Number fma(Number lhs, Number rhs, Number addend);
/// No step overflows or underflows unless the result does.
Number abs(Number operand);
// Of real numbers.
Number sqrt(Number operand);
Number copySign(Number magnitude, Number sign);

/// A complex number's real and imaginary parts, or a real number alone.
Numbers getParts(Number x);
Number fromParts(ArrayRef<Number> parts);
Number mapParts(Number x, function_ref<Number(Number)> map);
Number getRealPart(Number x);
Bool hasImaginaryPart(Number x);
Number conj(Number x);
inline Number conjIf(bool conjugates, Number x) {
  return conjugates ? conj(x) : x;
}
/// The squared magnitude, alone and added to `sum`.
Number abs2(Number x);
Number addSquare(Number sum, Number x);
/// Each part without its sign.
inline Number absParts(Number x) {
  return mapParts(x, [](Number part) { return abs(part); });
}
/// The magnitude of the larger part, which is cheap and serves for scaling.
Number getLargerPart(Number x);

Int select(Bool condition, Int ifTrue, Int ifFalse);
Number select(Bool condition, Number ifTrue, Number ifFalse);
inline Int select(Bool condition, Int ifTrue, int64_t ifFalse) {
  return select(condition, ifTrue, ifTrue.constant(ifFalse));
}
inline Number select(Bool condition, Number ifTrue, double ifFalse) {
  return select(condition, ifTrue, ifTrue.constant(ifFalse));
}

Numbers convert(ArrayRef<Number> values, Type type);

/// Combines `values` pairwise, for a short dependency chain and a small error.
Number reduceTree(ArrayRef<Number> values,
                  function_ref<Number(Number, Number)> combine);
Number sum(ArrayRef<Number> values);

} // namespace mlir::kx

#endif // KX_KERNELS_BUILDER_VALUES_H

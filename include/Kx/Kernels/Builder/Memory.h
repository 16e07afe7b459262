//===- Memory.h - Typed pointers to global and shared memory ----*- C++ -*-===//

#ifndef KX_KERNELS_BUILDER_MEMORY_H
#define KX_KERNELS_BUILDER_MEMORY_H

#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// A pointer that knows its element type. Offsets count elements.
class Ptr : public Scalar {
public:
  Ptr() = default;
  Ptr(Builder &builder, Value value, Type element)
      : Scalar(builder, value), element(element) {}

  Type getElementType() const { return element; }
  int getElementBytes() const;
  Ptr as(Type type) const { return {*builder, value, type}; }
  Int getAddress() const;

  Ptr operator+(Int offset) const;
  Ptr operator+(int64_t offset) const;

  /// A float of 8 bits, which LLVM lacks, arrives as an f16.
  Number load() const;
  /// A zero of the elements' type.
  Number getZero() const;
  /// Zero, with no access, unless `valid`.
  Number loadIf(Bool valid) const;
  /// A complex element may be given a real number.
  void store(Scalar scalar) const;
  void storeIf(Bool valid, Scalar scalar) const;

  /// Consecutive elements in the fewest accesses. The pointer is aligned to
  /// their size rounded up to a power of two, or to 16 bytes if that is less.
  Numbers loadVector(int count) const;
  void storeVector(ArrayRef<Number> values) const;
  void storeVector(ArrayRef<Int> values) const;

private:
  Type getStorageType() const;

  Type element;
};

Ptr select(Bool condition, Ptr ifTrue, Ptr ifFalse);

/// Reinterprets `elements`, the first one lowest, as one value of `type`.
Value packVector(ArrayRef<Number> elements, Type type);
/// Reinterprets `packed` as elements of type `element`.
Numbers unpackVector(Scalar packed, Type element, int count);

/// The f16 that equals the float of 8 bits with these bits, which LLVM lacks.
Number widenByte(Int byte, Type format);

} // namespace mlir::kx

#endif // KX_KERNELS_BUILDER_MEMORY_H

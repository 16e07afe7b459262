//===- Elements.h - The table of element types, for MLIR's ------*- C++ -*-===//

#ifndef KX_DIALECT_ELEMENTS_H
#define KX_DIALECT_ELEMENTS_H

#include "Kx/Runtime/Elements.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::kx {

Type getMlirType(MLIRContext *context, KxType type);
/// The row of the table for a scalar, or for the elements of an array. Null if
/// there is none.
const KxElement *findElement(Type type);
/// The same for a type that is known to have a row.
inline const KxElement &getElement(Type type) { return *findElement(type); }

/// Whether a scalar, or the elements of an array, are complex.
inline bool isComplex(Type type) {
  return isa<ComplexType>(getElementTypeOrSelf(type));
}
/// Of a complex number's two parts. A real number is its own only part.
inline Type getPartType(Type type) {
  auto complex = dyn_cast<ComplexType>(type);
  return complex ? complex.getElementType() : type;
}
inline int countParts(Type type) { return isa<ComplexType>(type) ? 2 : 1; }
/// f64, or the complex type on it if `type` is complex.
inline Type getWideType(Type type) {
  Type wide = Float64Type::get(type.getContext());
  return isa<ComplexType>(type) ? ComplexType::get(wide) : wide;
}

inline int getElementBytes(Type type) {
  unsigned bits = getPartType(type).getIntOrFloatBitWidth();
  return countParts(type) * static_cast<int>(llvm::divideCeil(bits, 8));
}

/// The type in which Kx computes on the elements of `array`.
inline Type getComputeType(Value array) {
  return getMlirType(array.getContext(), getElement(array.getType()).computed);
}
/// The registers that hold one such number.
inline int countWords(Value array) {
  return getElementBytes(getComputeType(array)) / 4;
}

} // namespace mlir::kx

#endif // KX_DIALECT_ELEMENTS_H

//===- ElementTypes.h - Scalars and arrays in the ABI --------*- C++ -*-===//

#ifndef KX_CONVERSION_ELEMENTTYPES_H
#define KX_CONVERSION_ELEMENTTYPES_H

#include "Kx/Dialect/Elements.h"

#include "mlir/IR/BuiltinTypes.h"

namespace mlir::kx {

/// Whether an argument of this type is a number in the host's memory.
inline bool isAbiScalar(Type type) {
  return isa<Float32Type, Float64Type, IndexType>(type) ||
         (isa<ComplexType, IntegerType>(type) && findElement(type));
}

/// The row of the table for the KxBuffer that passes an array or a scalar.
inline const KxElement &getAbiElement(Type type) {
  return type.isIndex() ? kElements[KX_I64] : getElement(type);
}

/// The sizes of the KxBuffer that passes an array or a scalar.
inline ArrayRef<int64_t> getAbiShape(Type type) {
  return isAbiScalar(type) ? ArrayRef<int64_t>()
                           : cast<ShapedType>(type).getShape();
}

} // namespace mlir::kx

#endif // KX_CONVERSION_ELEMENTTYPES_H

//===- ElementTypes.h - The ABI's names for MLIR's types --------*- C++ -*-===//

#ifndef KX_CONVERSION_ELEMENTTYPES_H
#define KX_CONVERSION_ELEMENTTYPES_H

#include "Kx/Runtime/Abi.h"

#include "mlir/IR/BuiltinTypes.h"

#include <optional>

namespace mlir::kx {

/// Nothing if a KxBuffer cannot hold such elements.
inline std::optional<KxType> getAbiType(Type element) {
  if (element.isF16())
    return KX_F16;
  if (element.isBF16())
    return KX_BF16;
  if (element.isF32())
    return KX_F32;
  if (element.isF64())
    return KX_F64;
  if (isa<Float8E4M3FNType>(element))
    return KX_F8E4M3;
  if (isa<Float8E5M2Type>(element))
    return KX_F8E5M2;
  if (element.isSignlessInteger(32))
    return KX_I32;
  return std::nullopt;
}

/// Whether an argument of this type is a number in the host's memory.
inline bool isAbiScalar(Type type) { return type.isF32() || type.isF64(); }

/// The sizes of the KxBuffer that passes an array or a scalar.
inline ArrayRef<int64_t> getAbiShape(Type type) {
  return isAbiScalar(type) ? ArrayRef<int64_t>()
                           : cast<ShapedType>(type).getShape();
}

} // namespace mlir::kx

#endif // KX_CONVERSION_ELEMENTTYPES_H

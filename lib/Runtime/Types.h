//===- Types.h - Facts about the element types ------------------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_TYPES_H
#define KX_LIB_RUNTIME_TYPES_H

#include "Kx/Runtime/Elements.h"

namespace kx::runtime {

inline bool isFloat(KxType type) {
  return isElementType(type) && kElements[type].isFloat();
}
inline bool isComplex(KxType type) {
  return isElementType(type) && kElements[type].isComplex();
}
inline int64_t bytesOf(KxType type) {
  return isElementType(type) ? kElements[type].bytes : 0;
}
inline const char *nameOf(KxType type) {
  return isElementType(type) ? kElements[type].name : "unknown";
}

/// The value of an element of 32 bits or fewer.
float widen(KxType type, uint32_t bits);
/// The bits of the nearest f16 or bf16, with ties to even.
uint32_t narrow(KxType type, double value);

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_TYPES_H

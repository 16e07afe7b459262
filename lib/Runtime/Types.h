//===- Types.h - Facts about the element types ------------------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_TYPES_H
#define KX_LIB_RUNTIME_TYPES_H

#include "Kx/Runtime/Abi.h"

namespace kx::runtime {

constexpr bool isType(KxType type) { return type >= KX_F16 && type <= KX_F64; }

constexpr int64_t bytesOf(KxType type) {
  return type == KX_F64 ? 8 : type == KX_F32 ? 4 : 2;
}

constexpr const char *nameOf(KxType type) {
  constexpr const char *names[] = {"f16", "bf16", "f32", "f64"};
  return isType(type) ? names[type] : "unknown";
}

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_TYPES_H

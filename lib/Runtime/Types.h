//===- Types.h - Facts about the element types ------------------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_TYPES_H
#define KX_LIB_RUNTIME_TYPES_H

#include "Kx/Runtime/Abi.h"

namespace kx::runtime {

constexpr bool isFloat(KxType type) {
  return type >= KX_F16 && type <= KX_F8E5M2;
}

constexpr int64_t bytesOf(KxType type) {
  constexpr int64_t bytes[] = {2, 2, 4, 8, 1, 1, 4};
  return bytes[type];
}

constexpr const char *nameOf(KxType type) {
  constexpr const char *names[] = {"f16",      "bf16",   "f32", "f64",
                                   "f8E4M3FN", "f8E5M2", "i32"};
  return isFloat(type) || type == KX_I32 ? names[type] : "unknown";
}

/// The value of an element of 32 bits or fewer.
float widen(KxType type, uint32_t bits);
/// The bits of the nearest f16 or bf16, with ties to even.
uint32_t narrow(KxType type, double value);

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_TYPES_H

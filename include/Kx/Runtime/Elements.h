//===- Elements.h - What Kx knows of each element type ----------*- C++ -*-===//

#ifndef KX_RUNTIME_ELEMENTS_H
#define KX_RUNTIME_ELEMENTS_H

#include "Kx/Runtime/Abi.h"

#include <cmath>
#include <iterator>

struct KxElement {
  KxType type;
  /// As the command spells it, and as NumPy and PyTorch do.
  const char *name, *arrayName;
  int bytes;
  /// The bits of the significand, with its leading one. 0 for an integer.
  int digits;
  /// Of the exponent.
  int bias;
  /// The type in which Kx computes on such elements.
  KxType computed;
  /// Of a complex number's real and imaginary parts, which `digits` and `bias`
  /// describe. Otherwise `type` itself.
  KxType part;

  /// Real or complex.
  bool isFloat() const { return digits > 0; }
  bool isComplex() const { return part != type; }
  double getEpsilon() const { return std::ldexp(1.0, 1 - digits); }
  double getSmallestNormal() const { return std::ldexp(1.0, 1 - bias); }
  double getSmallest() const { return getSmallestNormal() * getEpsilon(); }
};

/// Indexed by KxType.
inline constexpr KxElement kElements[] = {
#define KX_ELEMENT(type, name, arrayName, bytes, digits, bias, computed, part, \
                   ...)                                                        \
  {type, name, arrayName, bytes, digits, bias, computed, part},
#include "Kx/Runtime/Elements.def"
};

inline bool isElementType(KxType type) {
  return type >= 0 && type < std::ssize(kElements);
}

#endif // KX_RUNTIME_ELEMENTS_H

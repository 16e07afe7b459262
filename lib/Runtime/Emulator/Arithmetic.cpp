//===- Arithmetic.cpp - Narrow formats and approximate instructions -------===//
//
// In plain arithmetic, so that emulated code needs no f16 or bf16 support from
// the processor or from a compiler's library.
//
//===----------------------------------------------------------------------===//

#include "Kx/Runtime/Emulator.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace {

template <typename T>
T flushSubnormal(T value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(T{0}, value)
                                                : value;
}

/// Keeps 22 bits of the fraction.
float coarsenF32(double exact) {
  float nearest = flushSubnormal(static_cast<float>(exact));
  return std::bit_cast<float>(std::bit_cast<uint32_t>(nearest) & ~1u);
}

/// The f64 instructions read and write only the upper word: 20 bits.
double coarsenF64(double value) {
  if (std::isnan(value))
    return value;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(flushSubnormal(value)) &
                               ~uint64_t{0xFFFFFFFF});
}

} // namespace

float kxEmuWiden(KxEmuFormat format, uint32_t bits) {
  if (format == KX_EMU_BF16)
    return std::bit_cast<float>(bits << 16);
  uint32_t sign = (bits & 0x8000) << 16, magnitude = bits & 0x7FFF;
  if (magnitude < 0x400)
    return static_cast<float>(magnitude) * (sign ? -0x1p-24F : 0x1p-24F);
  uint32_t rebias = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
  return std::bit_cast<float>(sign | ((magnitude << 13) + (rebias << 23)));
}

uint32_t kxEmuNarrow(KxEmuFormat format, double value) {
  if (std::isnan(value))
    return 0x7FFF;
  int fractionBits = format == KX_EMU_F16 ? 10 : 7;
  int bias = format == KX_EMU_F16 ? 15 : 127;
  uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  int exponent = std::max(
      static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7FF) - 1023,
      1 - bias);
  if (exponent > bias)
    return sign | (2 * bias + 1) << fractionBits;

  // Adding a power of two whose last place is the result's rounds the value,
  // and leaves the significand in the low bits. Its leading one, and any carry,
  // add to the exponent field.
  auto shifter = std::bit_cast<double>(
      static_cast<uint64_t>(1023 + 52 + exponent - fractionBits) << 52);
  auto significand =
      static_cast<uint32_t>(std::bit_cast<uint64_t>(std::abs(value) + shifter));
  return sign | (((exponent + bias - 1) << fractionBits) + significand);
}

uint32_t kxEmuRoundToTf32(KxEmuRounding rounding, float value) {
  if (std::isnan(value))
    return 0x7FFFE000;
  auto bits = std::bit_cast<uint32_t>(value);
  if (rounding == KX_EMU_TIES_AWAY)
    bits += 0x1000;
  else if (rounding == KX_EMU_TIES_EVEN)
    bits += 0xFFF + (bits >> 13 & 1);
  return bits & ~0x1FFFu;
}

float kxEmuRcpF32(float value) {
  return coarsenF32(1.0 / flushSubnormal(value));
}

float kxEmuRsqrtF32(float value) {
  return coarsenF32(1 / std::sqrt(double{flushSubnormal(value)}));
}

double kxEmuRcpF64(double value) { return coarsenF64(1 / coarsenF64(value)); }

double kxEmuRsqrtF64(double value) {
  return coarsenF64(1 / std::sqrt(coarsenF64(value)));
}

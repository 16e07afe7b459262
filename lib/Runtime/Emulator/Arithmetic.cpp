//===- Arithmetic.cpp - Narrow formats and approximate instructions -------===//

#include "Kx/Runtime/Emulator.h"
#include "Types.h"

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

static KxType getType(KxEmuFormat format) {
  constexpr KxType kTypes[] = {KX_F16, KX_BF16,   KX_F32,
                               KX_F64, KX_F8E4M3, KX_F8E5M2};
  return kTypes[format];
}

float kxEmuWiden(KxEmuFormat format, uint32_t bits) {
  return kx::runtime::widen(getType(format), bits);
}

uint32_t kxEmuNarrow(KxEmuFormat format, double value) {
  return kx::runtime::narrow(getType(format), value);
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

float kxEmuPowerOfTwoF32(float value) {
  return coarsenF32(std::exp2(double{value}));
}

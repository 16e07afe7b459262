//===- HostGemm.cpp - What stands in for cuBLASLt on the host -------------===//
//
// It reads the same column-major parameters, so a run without a GPU checks
// them by value.
//
//===----------------------------------------------------------------------===//

#include "Gemm.h"

#include <algorithm>
#include <cmath>
#include <vector>

using namespace kx::runtime;

namespace {

/// A 16-bit IEEE format. Not `_Float16`, which needs a recent libgcc to run.
template <int FractionBits>
struct Half {
  static constexpr int one = 1 << FractionBits;
  static constexpr int sign = 0x8000;
  static constexpr int infinity = sign - one;
  static constexpr int minExponent = 2 - (1 << (14 - FractionBits));

  /// Rounds to nearest, ties to even.
  explicit Half(float value) {
    int magnitude = std::isnan(value) ? infinity | one / 2 : infinity;
    if (std::isfinite(value)) {
      int exponent = std::max(std::ilogb(value), minExponent);
      float units = std::ldexp(std::abs(value), FractionBits - exponent);
      // The leading bit, and a carry out of rounding, add to the exponent.
      int rounded = static_cast<int>(std::nearbyint(units));
      magnitude = std::min((exponent - minExponent) * one + rounded, infinity);
    }
    bits = std::signbit(value) ? magnitude | sign : magnitude;
  }

  explicit operator float() const {
    int magnitude = bits & ~sign;
    int steps = std::max(magnitude / one - 1, 0);
    float value = std::ldexp(static_cast<float>(magnitude - steps * one),
                             steps + minExponent - FractionBits);
    if (magnitude >= infinity)
      value = magnitude == infinity ? INFINITY : NAN;
    return bits & sign ? -value : value;
  }

  uint16_t bits;
};

using F16 = Half<10>;
using BF16 = Half<7>;

} // namespace

/// The offset of element (i, j) of op(matrix).
static int64_t offsetOf(const GemmLayout &layout, int64_t i, int64_t j) {
  return layout.transposed ? i * layout.ld + j : j * layout.ld + i;
}

template <typename In, typename Out, typename Sum>
static void multiply(const Gemm &gemm) {
  int64_t m = gemm.d.rows, n = gemm.d.columns;
  int64_t k = gemm.a.transposed ? gemm.a.rows : gemm.a.columns;
  std::vector<Sum> packedA(m * k), sums(m);
  for (int64_t member = 0; member < gemm.batch; ++member) {
    Gemm one = gemm.slice(member, 1);
    const auto *a = static_cast<const In *>(one.aData);
    const auto *b = static_cast<const In *>(one.bData);
    const auto *c = static_cast<const Out *>(one.cData);
    auto *d = static_cast<Out *>(one.dData);
    for (int64_t l = 0; l < k; ++l)
      for (int64_t i = 0; i < m; ++i)
        packedA[l * m + i] = Sum(a[offsetOf(gemm.a, i, l)]);

    for (int64_t j = 0; j < n; ++j) {
      std::ranges::fill(sums, 0);
      for (int64_t l = 0; l < k; ++l) {
        Sum factor = Sum(b[offsetOf(gemm.b, l, j)]);
        for (int64_t i = 0; i < m; ++i)
          sums[i] += packedA[l * m + i] * factor;
      }
      for (int64_t i = 0; i < m; ++i) {
        Sum value = Sum(gemm.alpha) * sums[i];
        if (gemm.readsC)
          value += Sum(gemm.beta) * Sum(c[offsetOf(gemm.c, i, j)]);
        d[offsetOf(gemm.d, i, j)] = Out(value);
      }
    }
  }
}

void kx::runtime::multiplyOnHost(const Gemm &gemm) {
  bool widens = gemm.d.type != gemm.a.type;
  switch (gemm.a.type) {
  case KX_F16:
    return widens ? multiply<F16, float, float>(gemm)
                  : multiply<F16, F16, float>(gemm);
  case KX_BF16:
    return widens ? multiply<BF16, float, float>(gemm)
                  : multiply<BF16, BF16, float>(gemm);
  case KX_F32:
    return multiply<float, float, float>(gemm);
  default:
    return multiply<double, double, double>(gemm);
  }
}

//===- ArithmeticTest.cpp - Narrow formats and approximate instructions ---===//

#include "Kx/Runtime/Emulator.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

namespace {

TEST(Arithmetic, WidensKnownValues) {
  EXPECT_EQ(kxEmuWiden(KX_EMU_F16, 0x3C00), 1);
  EXPECT_EQ(kxEmuWiden(KX_EMU_F16, 0x8001), -0x1p-24F);
  EXPECT_EQ(kxEmuWiden(KX_EMU_F16, 0x7BFF), 65504);
  EXPECT_EQ(kxEmuWiden(KX_EMU_F16, 0xFC00), -INFINITY);
  EXPECT_EQ(kxEmuWiden(KX_EMU_BF16, 0xC040), -3);
  EXPECT_TRUE(std::isnan(kxEmuWiden(KX_EMU_F16, 0x7C01)));
}

TEST(Arithmetic, NarrowsEveryValueAndMidpointToNearestEven) {
  for (auto [format, infinity] :
       {std::pair{KX_EMU_F16, 0x7C00U}, std::pair{KX_EMU_BF16, 0x7F80U}}) {
    for (uint32_t bits = 0; bits < infinity; ++bits) {
      double value = kxEmuWiden(format, bits);
      double step = bits + 1 < infinity ? kxEmuWiden(format, bits + 1) - value
                                        : value - kxEmuWiden(format, bits - 1);
      double middle = value + step / 2;
      ASSERT_EQ(kxEmuNarrow(format, value), bits);
      ASSERT_EQ(kxEmuNarrow(format, -value), bits | 0x8000);
      ASSERT_EQ(kxEmuNarrow(format, std::nextafter(middle, 0)), bits);
      ASSERT_EQ(kxEmuNarrow(format, middle), bits + bits % 2);
      ASSERT_EQ(kxEmuNarrow(format, std::nextafter(middle, 1e300)), bits + 1);
    }
    EXPECT_EQ(kxEmuNarrow(format, 1e300), infinity);
    EXPECT_TRUE(std::isnan(kxEmuWiden(format, kxEmuNarrow(format, NAN))));
  }
}

TEST(Arithmetic, RoundsToTf32) {
  auto round = [](KxEmuRounding rounding, float value) {
    return std::bit_cast<float>(kxEmuRoundToTf32(rounding, value));
  };
  EXPECT_EQ(round(KX_EMU_TIES_AWAY, -1 - 0x1p-11F), -1 - 0x1p-10F);
  EXPECT_EQ(round(KX_EMU_TIES_EVEN, 1 + 0x1p-11F), 1);
  EXPECT_EQ(round(KX_EMU_TIES_EVEN, 1 + 0x3p-11F), 1 + 0x1p-9F);
  EXPECT_EQ(round(KX_EMU_TOWARD_ZERO, 1 + 0x3p-12F), 1);
  EXPECT_TRUE(std::isnan(round(KX_EMU_TIES_AWAY, std::bit_cast<float>(~0u))));
}

/// The correct bits of `estimate` at its worst, against x to the `power`.
template <typename T>
double countBits(T (*estimate)(T), double power) {
  std::mt19937 random(1);
  std::uniform_real_distribution<T> inputs(1, 4);
  double worst = 0;
  for (int i = 0; i < 10000; ++i) {
    T x = inputs(random);
    worst = std::max(worst, std::abs(estimate(x) / std::pow(x, power) - 1));
  }
  return -std::log2(worst);
}

TEST(Arithmetic, EstimatesAreNoBetterThanTheCards) {
  EXPECT_NEAR(countBits(kxEmuRcpF32, -1), 22.5, 0.5);
  EXPECT_NEAR(countBits(kxEmuRsqrtF32, -0.5), 22.5, 0.5);
  EXPECT_NEAR(countBits(kxEmuRcpF64, -1), 20, 0.5);
  EXPECT_NEAR(countBits(kxEmuRsqrtF64, -0.5), 20, 0.5);
}

TEST(Arithmetic, EstimatesFlushSubnormals) {
  EXPECT_EQ(kxEmuRsqrtF32(0x1p-130F), INFINITY);
  EXPECT_EQ(kxEmuRcpF32(-0x1p-127F), -INFINITY);
  EXPECT_EQ(kxEmuRcpF32(0x1p127F), 0);
  EXPECT_EQ(kxEmuRsqrtF64(0x1p-1030), INFINITY);
  EXPECT_EQ(kxEmuRcpF64(0x1p1023), 0);
  EXPECT_TRUE(std::isnan(kxEmuRsqrtF32(-1)));
}

} // namespace

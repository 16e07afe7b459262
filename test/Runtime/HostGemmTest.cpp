//===- HostGemmTest.cpp - The mapping to column order, by value -----------===//

#include "Fixture.h"

#include <bit>
#include <cmath>
#include <random>

namespace {
class HostGemm : public RuntimeTest {
protected:
  HostGemm() { kxInitContext(&context, KX_DEVICE_EMULATE); }

  /// alpha times a 16-bit number, as an `Out`.
  template <typename Out>
  Out scale(KxType type, double alpha, uint16_t bits) {
    uint16_t one = type == KX_F16 ? 0x3c00 : 0x3f80;
    Out result{};
    KxMatmul problem{1, 1, 1, 1, alpha, 0, {&bits, type}, {&one, type}};
    problem.d = {&result, sizeof(Out) == 2 ? type : KxType(KX_F32)};
    EXPECT_EQ(kxMatmul(&context, &problem), 1);
    return result;
  }
};

/// Small integers in a random layout, so that every sum is exact.
template <typename T>
struct Operand {
  Operand(std::mt19937 &random, int batch, int rows, int columns,
          bool transposed, bool broadcast) {
    int64_t ld = (transposed ? rows : columns) + random() % 3;
    int64_t stride = ld * (transposed ? columns : rows) + random() % 3;
    values.resize(batch * stride);
    for (T &value : values)
      value = static_cast<int>(random() % 17) - 8;
    matrix = {values.data(), sizeof(T) == 4 ? KX_F32 : KX_F64, transposed, ld,
              broadcast ? 0 : stride};
  }
  int64_t index(int member, int i, int j) const {
    return member * matrix.batchStride +
           (matrix.transposed ? j * matrix.ld + i : i * matrix.ld + j);
  }
  T operator()(int member, int i, int j) const {
    return values[index(member, i, j)];
  }

  std::vector<T> values;
  KxMatrix matrix;
};
} // namespace

template <typename T>
static void checkRandomProduct(KxContext &context, unsigned seed) {
  std::mt19937 random(seed);
  auto size = [&] { return 1 + static_cast<int>(random() % 5); };
  auto coin = [&] { return random() % 2 == 0; };
  int batch = size(), m = size(), n = size(), k = size();
  bool transposed = coin(), inPlace = coin(), hasC = coin();
  Operand<T> a{random, batch, m, k, coin(), coin()};
  Operand<T> b{random, batch, k, n, coin(), coin()};
  Operand<T> other{random, batch, m, n, transposed, coin()};
  Operand<T> d{random, batch, m, n, transposed, false};
  const Operand<T> &c = inPlace ? d : other;

  std::vector<T> expected = d.values;
  for (int p = 0; p < batch; ++p)
    for (int i = 0; i < m; ++i)
      for (int j = 0; j < n; ++j) {
        T sum = hasC ? -3 * c(p, i, j) : 0;
        for (int l = 0; l < k; ++l)
          sum += a(p, i, l) * b(p, l, j) / 2;
        expected[d.index(p, i, j)] = sum;
      }
  KxMatmul problem{batch,    m,        n,
                   k,        0.5,      -3,
                   a.matrix, b.matrix, hasC ? c.matrix : KxMatrix{},
                   d.matrix};
  ASSERT_EQ(kxMatmul(&context, &problem), 1) << "seed " << seed;
  ASSERT_EQ(d.values, expected) << "seed " << seed;
}

TEST_F(HostGemm, MatchesTheDefinitionInEveryLayout) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    checkRandomProduct<float>(context, seed);
    checkRandomProduct<double>(context, seed);
  }
}

TEST_F(HostGemm, CIsNotReadWhenBetaIsZero) {
  float a = 2, d = NAN;
  KxMatmul problem{1, 1, 1, 1, 1, 0};
  problem.a = problem.b = {&a, KX_F32};
  problem.c = problem.d = {&d, KX_F32};
  ASSERT_EQ(kxMatmul(&context, &problem), 1);
  EXPECT_EQ(d, 4);
}

TEST_F(HostGemm, EveryHalfWidensAndComesBack) {
  for (KxType type : {KX_F16, KX_BF16}) {
    int infinity = type == KX_F16 ? 0x7c00 : 0x7f80;
    for (int bits = 1; bits <= infinity; ++bits) {
      ASSERT_EQ(scale<uint16_t>(type, -1, bits), bits | 0x8000);
      // Moved into an f32, an f16's exponent lacks 127 - 15.
      float expected = type == KX_BF16 ? std::bit_cast<float>(bits << 16)
                       : bits == infinity
                           ? INFINITY
                           : std::bit_cast<float>(bits << 13) * 0x1p112F;
      ASSERT_EQ(scale<float>(type, 1, bits), expected);
    }
    EXPECT_TRUE(std::isnan(scale<float>(type, 1, infinity + 1)));
    EXPECT_GT(scale<uint16_t>(type, 1, infinity + 1) & 0x7fff, infinity);
  }
}

TEST_F(HostGemm, HalvesRoundToEven) {
  auto round = [&](double value) {
    return scale<uint16_t>(KX_F16, value, 0x3c00);
  };
  EXPECT_EQ(round(0), 0);
  EXPECT_EQ(round(1 + 0x1p-11), 0x3c00);
  EXPECT_EQ(round(1 + 0x3p-11), 0x3c02);
  EXPECT_EQ(round(2 - 0x1p-12), 0x4000);
  EXPECT_EQ(round(0x1p-25), 0);
  EXPECT_EQ(round(0x3p-25), 2);
  EXPECT_EQ(round(65519), 0x7bff);
  EXPECT_EQ(round(65520), 0x7c00);
  EXPECT_EQ(scale<uint16_t>(KX_BF16, 1 + 0x3p-8, 0x3f80), 0x3f82);
}

//===- WarpTest.cpp - Shuffles, votes and tensor cores --------------------===//
//
// The fragment layouts are written out as in the PTX manual's tables, where a
// lane is thread t of group g.
//
//===----------------------------------------------------------------------===//

#include "Device.h"

#include <array>

namespace kx::test {
namespace {

class Warp : public Device {
protected:
  /// The results of lanes 0, 9 and 31.
  std::vector<uint32_t> sample(std::function<uint32_t()> instruction) {
    uint32_t results[32];
    EXPECT_EQ(launch({}, [&] { results[threadId()] = instruction(); }), "");
    return {results[0], results[9], results[31]};
  }

  /// Each element of C + A B, where the TF32 matrices are constant.
  float multiplyConstants(float a, float b, float c) {
    float sum = 0;
    auto kernel = [&] {
      float registers[] = {c, c, c, c, a, a, a, a, b, b};
      kxEmuMma(KX_EMU_TF32, 16, 8, registers, "");
      sum = registers[0];
    };
    EXPECT_EQ(launch({}, kernel), "");
    return sum;
  }
};

TEST_F(Warp, Shuffles) {
  auto shuffle = [&](enum KxEmuShuffle kind, uint32_t offset, uint32_t clamp) {
    return sample([&] {
      return kxEmuShuffle(kind, kAllLanes, threadId(), offset, clamp, "");
    });
  };
  EXPECT_THAT(shuffle(KX_EMU_BUTTERFLY, 5, 31), ElementsAre(5, 12, 26));
  EXPECT_THAT(shuffle(KX_EMU_INDEX, 35, 31), ElementsAre(3, 3, 3));
  EXPECT_THAT(shuffle(KX_EMU_INDEX, 3, 24 << 8 | 31), ElementsAre(3, 11, 27));
  EXPECT_THAT(shuffle(KX_EMU_UP, 2, 0), ElementsAre(0, 7, 29));
  EXPECT_THAT(shuffle(KX_EMU_DOWN, 2, 31), ElementsAre(2, 11, 31));
}

TEST_F(Warp, ShuffleFromAnAbsentLaneGivesPoison) {
  auto fromExited = [] {
    return threadId() == 9
               ? 0
               : kxEmuShuffle(KX_EMU_INDEX, kAllLanes, 1, 9, 31, "");
  };
  EXPECT_THAT(sample(fromExited), ElementsAre(~0u, 0, ~0u));
  EXPECT_THAT(launch({}, [] { kxEmuSyncWarp(1, ""); }),
              HasSubstr("thread 1: the mask 0x1 of bar.warp.sync leaves out"));
}

TEST_F(Warp, TheLargestIsUnsignedAndOfTheMask) {
  auto largest = [] {
    uint32_t half = threadId() < 16 ? 0xFFFF : 0xFFFF0000;
    return kxEmuFindLargest(half, threadId() == 3 ? ~0u : threadId(), "");
  };
  EXPECT_THAT(sample(largest), ElementsAre(~0u, ~0u, 31));
}

TEST_F(Warp, HalvesOfAWarpVoteApart) {
  auto vote = [&](enum KxEmuVote kind) {
    return sample([&] {
      uint32_t half = threadId() < 16 ? 0xFFFF : 0xFFFF0000;
      return kxEmuVote(kind, half, threadId() >= 14, "");
    });
  };
  EXPECT_THAT(vote(KX_EMU_BALLOT), ElementsAre(0xC000, 0xC000, 0xFFFF0000));
  EXPECT_THAT(vote(KX_EMU_ANY), ElementsAre(1, 1, 1));
  EXPECT_THAT(vote(KX_EMU_ALL), ElementsAre(0, 0, 1));
  EXPECT_THAT(vote(KX_EMU_UNIFORM), ElementsAre(0, 0, 1));
}

TEST_F(Warp, LoadMatrix) {
  auto kernel = [] {
    int lane = threadId(), g = lane / 4, t = lane % 4;
    uint64_t row = sharedAt(32 * lane);
    for (int column = 0; column < 8; ++column)
      shared<uint16_t>(row + 2 * column) = 10 * lane + column;

    std::array<uint16_t, 8> plain, transposed;
    kxEmuLoadMatrix(row, 4, false, &plain, "");
    kxEmuLoadMatrix(lane < 16 ? row : 0, 2, true, &transposed, "");
    for (int i = 0; i < 8; ++i)
      EXPECT_EQ(plain[i], 80 * (i / 2) + 10 * g + 2 * t + i % 2);
    for (int i = 0; i < 4; ++i)
      EXPECT_EQ(transposed[i], 80 * (i / 2) + 10 * (2 * t + i % 2) + g);
  };
  EXPECT_EQ(launch({}, kernel), "");
}

// Small integers, which every format holds.
float a(int i, int p) { return (7 * i + p * p) % 23 - 11; }
float b(int p, int j) { return (5 * p + j * j) % 19 - 9; }
float c(int i, int j) { return 8 * i + j; }
float d(int i, int j, int k) {
  float sum = c(i, j);
  for (int p = 0; p < k; ++p)
    sum += a(i, p) * b(p, j);
  return sum;
}

TEST_F(Warp, MmaOfHalves) {
  for (KxEmuFormat format : {KX_EMU_F16, KX_EMU_BF16}) {
    auto kernel = [&] {
      int g = threadId() / 4, t = threadId() % 4;
      struct {
        float c[4];
        uint16_t a[8], b[4];
      } r;
      for (int i = 0; i < 8; ++i)
        r.a[i] = kxEmuNarrow(
            format, a(i & 2 ? g + 8 : g, 2 * t + (i & 1) + (i >= 4 ? 8 : 0)));
      for (int i = 0; i < 4; ++i) {
        r.b[i] = kxEmuNarrow(format, b(2 * t + (i & 1) + (i >= 2 ? 8 : 0), g));
        r.c[i] = c(i >= 2 ? g + 8 : g, 2 * t + (i & 1));
      }
      kxEmuMma(format, 16, 16, &r, "");
      for (int i = 0; i < 4; ++i)
        EXPECT_EQ(r.c[i], d(i >= 2 ? g + 8 : g, 2 * t + (i & 1), 16));
    };
    EXPECT_EQ(launch({}, kernel), "");
  }
}

TEST_F(Warp, MmaOfTf32) {
  auto kernel = [] {
    int g = threadId() / 4, t = threadId() % 4;
    float r[] = {c(g, 2 * t),         c(g, 2 * t + 1), c(g + 8, 2 * t),
                 c(g + 8, 2 * t + 1), a(g, t),         a(g + 8, t),
                 a(g, t + 4),         a(g + 8, t + 4), b(t, g),
                 b(t + 4, g)};
    kxEmuMma(KX_EMU_TF32, 16, 8, r, "");
    for (int i = 0; i < 4; ++i)
      EXPECT_EQ(r[i], d(i >= 2 ? g + 8 : g, 2 * t + (i & 1), 8));
  };
  EXPECT_EQ(launch({}, kernel), "");
}

TEST_F(Warp, MmaOfF64) {
  auto kernel = [] {
    int g = threadId() / 4, t = threadId() % 4;
    double r[] = {c(g, 2 * t), c(g, 2 * t + 1), a(g, t), b(t, g)};
    kxEmuMma(KX_EMU_F64, 8, 4, r, "");
    EXPECT_EQ(r[0], d(g, 2 * t, 4));
    EXPECT_EQ(r[1], d(g, 2 * t + 1, 4));
  };
  EXPECT_EQ(launch({}, kernel), "");
}

TEST_F(Warp, MmaTruncatesItsInputsAndItsSum) {
  EXPECT_EQ(multiplyConstants(1 + 0x1.fp-11F, 1, 0), 8);
  // The products add up to 7/8 of a unit in the last place.
  EXPECT_EQ(multiplyConstants(0x7p-29F, 1, 1), 1);
  EXPECT_EQ(multiplyConstants(0x7p-29F, -1, -1), -1);
  EXPECT_EQ(multiplyConstants(0x1p-40F, -1, 1), 1 - 0x1p-24F);
}

TEST_F(Warp, MmaNeedsAllLanes) {
  auto kernel = [] {
    double registers[4] = {};
    if (threadId() < 16)
      kxEmuMma(KX_EMU_F64, 8, 4, registers, "");
  };
  EXPECT_THAT(launch({}, kernel), HasSubstr("mma.sync needs all 32 lanes"));
}

} // namespace
} // namespace kx::test

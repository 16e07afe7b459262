//===- MemoryTest.cpp - Stray accesses, poison and asynchronous copies ----===//

#include "Device.h"

#include <cmath>
#include <numeric>

namespace kx::test {
namespace {

using Memory = Device;

TEST_F(Memory, StartsAsNaN) {
  EXPECT_THAT(copyOf(allocate<double>(3)), Each(testing::IsNan()));
  auto seen = allocate<float>(2);
  EXPECT_EQ(launch({.blocks = 2, .threads = 1},
                   [&] {
                     seen[blockId()] = shared<float>(sharedAt(8));
                     shared<float>(sharedAt(8)) = 1;
                   }),
            "");
  EXPECT_THAT(copyOf(seen), Each(testing::IsNan()));
}

TEST_F(Memory, StrayGlobalAccessNamesItsThread) {
  auto data = allocate<float>(70);
  EXPECT_EQ(launch({.blocks = 3},
                   [&] { global(data.data() + 32 * blockId() + threadId()); }),
            "kernel k, block 2, thread 6: global store of 4 bytes at offset "
            "280 is outside its allocation of 280 bytes");
  EXPECT_THAT(launch({}, [&] { global(data.data() - 1, KX_EMU_LOAD); }),
              HasSubstr("load of 4 bytes at offset -4 is outside"));
  EXPECT_EQ(launch({}, [&] { global(&data[69]); }), "");
}

TEST_F(Memory, AccessThatStraddlesTheEndIsStray) {
  auto data = allocate<double>(1);
  auto *straddling = reinterpret_cast<std::max_align_t *>(data.data());
  EXPECT_THAT(launch({}, [&] { global(straddling); }), HasSubstr("outside"));
  EXPECT_THAT(launch({.sharedBytes = 12}, [] { shared<double>(sharedAt(8)); }),
              HasSubstr("8 bytes at offset 8 is outside the 12 bytes"));
  EXPECT_THAT(launch({}, [] { shared<float>(sharedAt(-4)); }),
              HasSubstr("at offset -4 is outside"));
}

TEST_F(Memory, ForeignAndFreedMemoryAreRefused) {
  float onHost = 0;
  EXPECT_THAT(launch({}, [&] { global(&onHost); }),
              HasSubstr("host memory that was not copied"));
  EXPECT_THAT(launch({}, [] { global<float>(nullptr); }),
              HasSubstr("in no allocation"));

  void *pointer;
  ASSERT_EQ(kxAllocate(&context, 4, &pointer), KX_SUCCESS);
  auto touch = [&] { global(static_cast<float *>(pointer)); };
  EXPECT_EQ(launch({}, touch), "");
  ASSERT_EQ(kxFree(&context, pointer), KX_SUCCESS);
  EXPECT_EQ(kxFree(&context, pointer), KX_INVALID_ARGUMENT);
  EXPECT_THAT(launch({}, touch), HasSubstr("in no allocation"));
}

TEST_F(Memory, MisalignmentIsReported) {
  auto *odd = reinterpret_cast<double *>(allocate<float>(8).data() + 1);
  EXPECT_THAT(launch({}, [&] { global(odd); }),
              HasSubstr("8 bytes at offset 4 is not aligned to 8"));
  EXPECT_THAT(launch({}, [] { shared<float>(sharedAt(2)); }),
              HasSubstr("4 bytes at offset 2 is not aligned to 4"));
}

TEST_F(Memory, DamagedGuardZoneIsReportedWhenFreed) {
  void *pointer;
  ASSERT_EQ(kxAllocate(&context, 10, &pointer), KX_SUCCESS);
  static_cast<char *>(pointer)[12] = 0;
  EXPECT_EQ(kxFree(&context, pointer), KX_DEVICE_ERROR);
  EXPECT_THAT(context.message, HasSubstr("overwritten at offset 12"));
}

TEST_F(Memory, OversizedRequestsFail) {
  void *pointer;
  EXPECT_EQ(kxAllocate(&context, int64_t{1} << 60, &pointer), KX_OUT_OF_MEMORY);
  EXPECT_THAT(launch({.sharedBytes = 228 << 10}, [] {}),
              HasSubstr("233472 bytes of shared memory"));
}

TEST_F(Memory, CopyLandsOnlyWhenItsGroupIsWaitedFor) {
  auto source = allocate<float>(3);
  std::iota(source.begin(), source.end(), 1.F);
  std::string landed;
  auto look = [&] {
    for (int i = 0; i < 3; ++i)
      landed += std::isnan(shared<float>(sharedAt(4 * i))) ? '-' : '+';
    landed += ' ';
  };
  EXPECT_EQ(launch({.threads = 1},
                   [&] {
                     for (int i = 0; i < 3; ++i) {
                       shared<float>(sharedAt(4 * i)) = 0;
                       kxEmuCopyAsync(sharedAt(4 * i),
                                      reinterpret_cast<uint64_t>(&source[i]), 4,
                                      4, "");
                       if (i < 2)
                         kxEmuCommitCopies();
                     }
                     for (int inFlight : {2, 1, 0}) {
                       kxEmuWaitCopies(inFlight);
                       look();
                     }
                   }),
            "");
  EXPECT_EQ(landed, "--- +-- ++- ");
}

TEST_F(Memory, CopyChecksOnlyTheBytesThatItReads) {
  auto source = reinterpret_cast<uint64_t>(allocate<float>(3).data());
  auto copy = [&](uint64_t from, uint32_t sourceBytes) {
    return launch(
        {}, [&] { kxEmuCopyAsync(sharedAt(0), from, 16, sourceBytes, ""); });
  };
  EXPECT_EQ(copy(source, 12), "");
  EXPECT_EQ(copy(0, 0), "");
  EXPECT_THAT(copy(source, 16), HasSubstr("outside its allocation of 12"));
  EXPECT_THAT(copy(source + 4, 4), HasSubstr("not aligned to 16"));
  EXPECT_THAT(copy(source, -4), HasSubstr("source size of -4"));
}

TEST_F(Memory, PeerMustBeRunning) {
  auto reach = [](uint32_t rank) {
    shared<float>(kxEmuMapShared(sharedAt(0), rank, ""));
  };
  Shape pair{.blocks = 2, .cluster = 2};
  EXPECT_THAT(launch(pair, [&] { reach(1); }),
              HasSubstr("of block 1, which has not started"));
  EXPECT_THAT(launch(pair,
                     [&] {
                       syncCluster();
                       reach(0);
                     }),
              HasSubstr("of block 0, which has exited"));
  EXPECT_THAT(launch(pair, [&] { reach(2); }),
              HasSubstr("rank 2 in a cluster of 2"));
}

} // namespace
} // namespace kx::test

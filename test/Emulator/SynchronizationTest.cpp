//===- SynchronizationTest.cpp - Thread order, barriers and deadlocks -----===//

#include "Device.h"

#include <bit>
#include <cmath>
#include <thread>

namespace kx::test {
namespace {

class Synchronization : public Device {
protected:
  /// What thread `reader` sees of a value that thread 0 has overwritten.
  float readInOrder(const char *order, uint32_t reader, void (*sync)()) {
    setOrder(order);
    float seen = 0;
    auto kernel = [&] {
      if (threadId() == 0)
        shared<float>(sharedAt(0)) = 1;
      syncBlock();
      if (threadId() == 0)
        shared<float>(sharedAt(0)) = 2;
      sync();
      if (threadId() == reader)
        seen = shared<float>(sharedAt(0));
    };
    EXPECT_EQ(launch({.threads = 64}, kernel), "");
    return seen;
  }
};

void syncWarp() { kxEmuSyncWarp(kAllLanes, ""); }

TEST_F(Synchronization, MissingBlockBarrierDiffersByOrder) {
  EXPECT_EQ(readInOrder("forward", 40, syncWarp), 2);
  EXPECT_EQ(readInOrder("reverse", 40, syncWarp), 1);
  EXPECT_EQ(readInOrder("reverse", 40, syncBlock), 2);
}

TEST_F(Synchronization, MissingWarpBarrierDiffersByOrder) {
  EXPECT_EQ(readInOrder("forward", 5, [] {}), 2);
  EXPECT_EQ(readInOrder("reverse", 5, [] {}), 1);
  EXPECT_EQ(readInOrder("reverse", 5, syncWarp), 2);
}

TEST_F(Synchronization, OrderAppliesToBlocks) {
  std::vector<uint32_t> ids;
  setOrder("reverse");
  EXPECT_EQ(launch({.blocks = 4, .threads = 1, .cluster = 2},
                   [&] { ids.push_back(blockId()); }),
            "");
  EXPECT_THAT(ids, ElementsAre(3, 2, 1, 0));
  setOrder("sideways");
  EXPECT_THAT(launch({}, [] {}), HasSubstr("'sideways'"));
}

TEST_F(Synchronization, BarrierDoesNotWaitForThreadsThatHaveExited) {
  uint32_t votes = 0;
  auto kernel = [&] {
    if (threadId() < 40)
      votes = kxEmuCountBlock(0, 0, threadId() % 2, "");
  };
  EXPECT_EQ(launch({.threads = 100}, kernel), "");
  EXPECT_EQ(votes, 20U);
}

TEST_F(Synchronization, WarpsAtDifferentBlockBarriersAreReported) {
  auto kernel = [] {
    if (threadId() < 32)
      kxEmuSyncBlock(0, 0, "Then.cpp:1");
    else
      kxEmuCountBlock(0, 0, 0, "Else.cpp:2");
  };
  EXPECT_THAT(
      launch({.threads = 64}, kernel),
      HasSubstr("a barrier of the whole block, but thread 0 waits at another"));
}

TEST_F(Synchronization, DeadlockSaysWhatEachWarpWaitsOn) {
  auto kernel = [] {
    if (threadId() == 95)
      syncWarp();
    else if (threadId() < 95)
      kxEmuSyncBlock(0, 0, "Panel.cpp:7");
    else
      syncCluster();
  };
  EXPECT_EQ(launch({.blocks = 2, .threads = 160, .cluster = 2}, kernel),
            "kernel k: deadlock; blocks 0-1, threads 0-94: barrier 0 (95 of "
            "160 arrived) at Panel.cpp:7, thread 95: bar.warp.sync, warps 3-4: "
            "cluster barrier (128 of 320 arrived)");
}

TEST_F(Synchronization, GridBarrierNeedsACooperativeLaunch) {
  for (bool sleeps : {false, true}) {
    int *counter = allocate<int>(1).data();
    auto kernel = [&] {
      if (threadId() == 0) {
        ++global(counter, KX_EMU_ATOMIC);
        while (global(counter, KX_EMU_POLL) < 5)
          if (sleeps)
            kxEmuSleep("");
      }
      syncBlock();
    };
    *counter = 0;
    EXPECT_EQ(launch({.blocks = 5, .flags = KX_LAUNCH_COOPERATIVE}, kernel),
              "");
    *counter = 0;
    EXPECT_THAT(launch({.blocks = 5}, kernel),
                HasSubstr("deadlock; block 0, thread 0: spinning on memory"));
  }
}

TEST_F(Synchronization, ClusterArrivesAndWaitsAlternate) {
  EXPECT_THAT(launch({}, [] { kxEmuWaitCluster(""); }), HasSubstr("no arrive"));
  auto twice = [] {
    kxEmuArriveCluster("");
    syncCluster();
  };
  EXPECT_THAT(launch({}, twice), HasSubstr("a second cluster arrive"));
}

TEST_F(Synchronization, HostThreadsMayLaunchTogether) {
  auto run = [](int *passes) {
    KxContext own;
    kxInitContext(&own, KX_DEVICE_EMULATE);
    KxKernel kernel{KX_KERNEL_VERSION, "k", "sm_90a"};
    kernel.hostEntry = [](void **arguments) {
      syncBlock();
      ++*static_cast<int *>(arguments[0]);
    };
    void *argument = passes;
    for (int i = 0; i < 50; ++i)
      kxLaunch(&own, &kernel, 4, 64, 1, 0, 0, &argument);
  };
  int first = 0, second = 0;
  std::thread other(run, &first);
  run(&second);
  other.join();
  EXPECT_EQ(first, 50 * 4 * 64);
  EXPECT_EQ(second, first);
}

/// Block 1 sends 7.0 to block 0, which runs `receive`.
class Mbarrier : public Device {
protected:
  std::string exchange(std::function<void()> receive) {
    return launch({.blocks = 2, .threads = 1, .cluster = 2}, [&] {
      kxEmuInitMbarrier(mbarrier, 1, "");
      syncCluster();
      double seven = 7;
      if (blockId() == 1)
        kxEmuStoreAsync(kxEmuMapShared(slot, 0, ""), &seven, 8,
                        kxEmuMapShared(mbarrier, 0, ""), "");
      syncCluster();
      if (blockId() == 0)
        receive();
    });
  }

  void wait(uint32_t bytes) {
    kxEmuArriveMbarrier(mbarrier, 1, bytes, "");
    kxEmuWaitMbarrier(mbarrier, 0, "");
  }

  const uint64_t mbarrier = sharedAt(16), slot = sharedAt(0);
};

TEST_F(Mbarrier, StoreLandsOnlyWhenWaitedFor) {
  EXPECT_EQ(exchange([&] {
              EXPECT_TRUE(std::isnan(shared<double>(slot)));
              wait(8);
              EXPECT_EQ(shared<double>(slot), 7);
            }),
            "");
  EXPECT_THAT(exchange([] {}), HasSubstr("exits with 1 stores in flight"));
}

TEST_F(Mbarrier, WrongByteCountIsADeadlock) {
  EXPECT_THAT(exchange([&] { wait(12); }),
              HasSubstr("mbarrier at offset 16 (phase 0 lacks 0 arrivals and 4 "
                        "bytes)"));
}

TEST_F(Mbarrier, MisuseIsReported) {
  EXPECT_THAT(launch({}, [&] { wait(0); }), HasSubstr("is not initialised"));
  EXPECT_THAT(exchange([&] {
                shared<float>(mbarrier) = 0;
                wait(8);
              }),
              HasSubstr("has been overwritten"));
  EXPECT_THAT(exchange([&] { kxEmuArriveMbarrier(mbarrier, 2, 0, ""); }),
              HasSubstr("too many arrivals in phase 0"));
}

} // namespace
} // namespace kx::test

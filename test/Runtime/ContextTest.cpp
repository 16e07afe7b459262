//===- ContextTest.cpp - Streams of contexts other than the thread's ------===//

#include "Fixture.h"
#include "Job.h"

#include <utility>

using fake::state;

namespace {
class Context : public RuntimeTest {
protected:
  /// A side stream keeps its event for good.
  ~Context() override {
    kxReleaseKernels(&kernel, 1);
    state.events = 0;
  }

  fake::Context *useNew(fake::Context limits) {
    fake::Context *created = fake::createContext(limits);
    context.stream = fake::createStream(created);
    fake::getWork().clear();
    return created;
  }
  fake::Context *useGreen(int smCount, int largestCluster = 8) {
    return useNew({0, smCount, largestCluster, /*isGreen=*/true});
  }
  const char *describe() {
    const char *chip = nullptr;
    EXPECT_EQ(kxDescribeChip(&context, &chip), KX_SUCCESS) << context.message;
    return chip;
  }
  int32_t choose(std::vector<const char *> chips) {
    int32_t index = -1;
    kxChooseChip(&context, chips.data(), int32_t(chips.size()), &index);
    return index;
  }
  void replay(int count) {
    KxBuffer buffer{nullptr, KX_F32, 1, {1}};
    for (int32_t isFutile = 0; count > 0; --count)
      EXPECT_EQ(
          kxReplay(&context, fillAndOverlap, &buffer, 1, &buffer, 1, &isFutile),
          KX_SUCCESS)
          << context.message;
  }

  /// A cooperative grid that takes every multiprocessor, and two regions.
  static KxStatus fillAndOverlap(KxContext *own, const KxBuffer *,
                                 const KxBuffer *) {
    kxLaunch(own, &kernel, kxCountMultiprocessors(own), 32, 1, 200000,
             KX_LAUNCH_COOPERATIVE, nullptr);
    KxOverlap overlap;
    for (int turn : {0, 1}) {
      kxEnterRegion(own, &overlap, turn);
      kxLaunch(own, &kernel, 1, 32, 1, 0, 0, nullptr);
    }
    return kxJoinRegions(own, &overlap);
  }

  static inline KxKernel kernel{KX_KERNEL_VERSION, "k", "sm_90a", "ptx"};
};
} // namespace

TEST_F(Context, IsDescribedByItsOwnLimits) {
  const char *whole = describe();
  EXPECT_STREQ(whole, "sm_90a:sms=132:cluster=16:shared=232448:f64=fast");
  for (bool hides : {false, true}) {
    state.hidesGreenContexts = hides;
    useGreen(32);
    EXPECT_STREQ(describe(), "sm_90a:sms=32:cluster=8:shared=232448:f64=fast");
    EXPECT_EQ(kxCountMultiprocessors(&context), 32);
    char platform[KX_PLATFORM_BYTES];
    kxDescribePlatform(&context, platform);
    EXPECT_STREQ(platform, "Fake GPU, 32 SMs, cuBLASLt 130100");
  }
  useNew({});
  EXPECT_EQ(describe(), whole);
  state.otherCapabilities[1] = 88;
  useNew({.device = 1});
  EXPECT_STREQ(describe(), "sm_88:sms=132:cluster=1:shared=232448:f64=slow");
}

TEST_F(Context, AHandleThatIsUsedAgainIsAnotherContext) {
  fake::Context *first = useGreen(8);
  describe();
  fake::destroyContext(first);
  useGreen(24, 2);
  EXPECT_STREQ(describe(), "sm_90a:sms=24:cluster=2:shared=232448:f64=fast");
}

TEST_F(Context, ADriverThatCompilesNoPtxHasPortableClusters) {
  useNew({});
  state.failures["cuLibraryLoadData"] =
      static_cast<int>(kx::runtime::cu::Result::JitDisabled);
  EXPECT_STREQ(describe(), "sm_90a:sms=132:cluster=8:shared=232448:f64=fast");
}

TEST_F(Context, ALibraryTakesTheBestFormThatFits) {
  std::vector forms = {"sm_90a:cluster=8:shared=232448",
                       "sm_90a:cluster=16:shared=232448"};
  EXPECT_EQ(choose(forms), 1);
  useGreen(128, 10);
  EXPECT_EQ(choose(forms), 0);
  useGreen(2, 2);
  EXPECT_EQ(choose(forms), 0);
  forms.push_back("sm_80:cluster=1:shared=166912");
  EXPECT_EQ(choose(forms), 2);

  context.stream = nullptr;
  state.capability = 120;
  EXPECT_EQ(choose({"sm_86:shared=101376", "sm_100:shared=232448"}), 0);
  forms.pop_back();
  choose(forms);
  expectFailure(KX_UNAVAILABLE, "has code for sm_90a, but this GPU is sm_120");
}

TEST_F(Context, AClusterThatDoesNotFitNamesTheRemedy) {
  useGreen(32);
  EXPECT_EQ(kxLaunch(&context, &kernel, 8, 32, 8, 0, 0, nullptr), KX_SUCCESS);
  kxLaunch(&context, &kernel, 16, 32, 16, 0, 0, nullptr);
  expectFailure(KX_UNAVAILABLE, "has room for clusters of 8; compile for the "
                                "chip sm_90a:cluster=8");
}

TEST_F(Context, KeepsItsWork) {
  for (fake::Context limits : {fake::Context{0, 8, 8, true}, {}, {1}}) {
    fake::setDevice(0);
    fake::Context *own = useNew(limits);
    size_t replays = state.replays.size();
    replay(4);
    EXPECT_EQ(state.replays.size(), replays + 2);
    EXPECT_TRUE(Job().run(context, 1, KX_MATMUL_AUTOTUNE)) << context.message;
    EXPECT_GE(fake::getWork().size(), 4U * 3 + 3);
    for (const fake::Work &work : fake::getWork())
      EXPECT_EQ(work.context, own) << work.text;
    EXPECT_EQ(fake::getContext(nullptr), fake::getPrimaryContext(0));
  }
}

TEST_F(Context, HasPlansForItsOwnMultiprocessors) {
  constexpr int smCountTarget = 15;
  Job job;
  for (int smCount : {8, 132, 32, 8}) {
    useGreen(smCount);
    ASSERT_TRUE(job.run(context, 2)) << context.message;
    EXPECT_EQ(state.products.back().operation.attributes[smCountTarget],
              smCount % 132);
  }
  EXPECT_EQ(state.calls["cublasLtMatmulAlgoGetHeuristic"], 3);
}

TEST_F(Context, MayBeDestroyedBeforeItsGraphsAndSideStreams) {
  // More than there are side streams.
  for (int round = 0; round < 300; ++round) {
    fake::Context *own = useNew({});
    replay(3);
    EXPECT_EQ(fake::getWork().at(1).text, "ptx:k 1 32 0 1 0 urgent");
    fake::destroyContext(own);
  }
  kxReleaseKernels(&kernel, 1);
  EXPECT_EQ(std::exchange(state.graphs, 0), 2 * 300);
}

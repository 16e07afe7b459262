//===- LaunchTest.cpp - Loading and launching kernels ---------------------===//

#include "Fixture.h"

using fake::state;
using namespace kx::runtime;
using enum cu::LaunchAttribute::Id;
using enum cu::KernelAttribute;
using LaunchAttributes = decltype(fake::Launch::attributes);

namespace {
class Launch : public RuntimeTest {
protected:
  ~Launch() override { kxReleaseKernels(kernels, 2); }

  KxStatus launch(int64_t cluster = 1, int64_t shared = 0, int32_t flags = 0) {
    return kxLaunch(&context, &kernel, 3 * cluster, 64, cluster, shared, flags,
                    nullptr);
  }
  void setCubin(std::string_view cubin) {
    kernel.cubin = cubin.data();
    kernel.cubinBytes = std::ssize(cubin);
  }

  KxKernel kernels[2] = {{KX_KERNEL_VERSION, "first", "sm_80", "ptx"},
                         {KX_KERNEL_VERSION, "second", "sm_80", "ptx"}};
  KxKernel &kernel = kernels[0];
};
} // namespace

TEST_F(Launch, ReachesTheDriverAsGiven) {
  int stream = 0;
  void *arguments[1];
  context.stream = &stream;
  ASSERT_EQ(kxLaunch(&context, &kernel, 100000, 96, 1, 512, 0, arguments), 0);
  const fake::Launch &seen = state.launches.at(0);
  EXPECT_EQ(seen.kernel, "first");
  EXPECT_EQ(std::vector(seen.config.grid, seen.config.grid + 3),
            (std::vector{100000U, 1U, 1U}));
  EXPECT_EQ(std::vector(seen.config.block, seen.config.block + 3),
            (std::vector{96U, 1U, 1U}));
  EXPECT_EQ(seen.config.sharedBytes, 512U);
  EXPECT_EQ(seen.config.stream, &stream);
  EXPECT_EQ(seen.arguments, arguments);
  EXPECT_TRUE(seen.attributes.empty());
  EXPECT_EQ((state.kernelAttributes[{0, Carveout}]), 100);
}

TEST_F(Launch, KnowsTheCardsMultiprocessors) {
  EXPECT_EQ(kxCountMultiprocessors(&context), 132);
}

TEST_F(Launch, ARepeatOnlyAsksAboutItsStream) {
  launch(4, 50000);
  state.calls.clear();
  launch(16, 100000);
  EXPECT_EQ(state.calls, (std::map<std::string, int>{{"cuCtxGetDevice", 1},
                                                     {"cuStreamGetCtx", 1},
                                                     {"cuCtxGetId", 1},
                                                     {"cuStreamIsCapturing", 1},
                                                     {"cuLaunchKernelEx", 1}}));
}

TEST_F(Launch, NoBlocksOrAnEarlierFailureDoNothing) {
  EXPECT_EQ(kxLaunch(&context, &kernel, 0, 32, 1, 0, 0, nullptr), KX_SUCCESS);
  kxFail(&context, "earlier", nullptr, 0);
  EXPECT_EQ(launch(), KX_INVALID_ARGUMENT);
  EXPECT_TRUE(state.calls.empty());
}

TEST_F(Launch, FlagsAndClustersBecomeAttributes) {
  for (unsigned size = 2; size <= 16; ++size) {
    launch(size, 0, KX_LAUNCH_DEPENDENT);
    EXPECT_EQ(state.launches.back().attributes,
              (LaunchAttributes{{ClusterSize, {size, 1, 1}},
                                {Dependent, {1, 0, 0}}}));
  }
  EXPECT_EQ((state.kernelAttributes[{0, NonPortableClusters}]), 1);
  launch(1, 0, KX_LAUNCH_COOPERATIVE | KX_LAUNCH_DEPENDENT);
  EXPECT_EQ(state.launches.back().attributes,
            (LaunchAttributes{{Cooperative, {1, 0, 0}}}));
}

TEST_F(Launch, AmpereHasNoClustersAndNoEarlyStart) {
  state.capability = 86;
  EXPECT_EQ(launch(1, 0, KX_LAUNCH_DEPENDENT), KX_SUCCESS);
  EXPECT_TRUE(state.launches.back().attributes.empty());
  launch(2);
  expectFailure(KX_UNAVAILABLE, "this GPU (sm_86) has no clusters");
}

TEST_F(Launch, ProgramsThatShareAKernelDoNotLowerItsLimits) {
  kernels[1] = kernels[0];
  for (auto [program, shared] : {std::pair(0, 200000), {1, 60000}, {0, 200000}})
    EXPECT_EQ(
        kxLaunch(&context, &kernels[program], 1, 32, 1, shared, 0, nullptr),
        KX_SUCCESS)
        << context.message;
  EXPECT_EQ(state.libraries, 1);
}

TEST_F(Launch, SharedMemoryIsEachDevicesOwn) {
  state.otherCapabilities[1] = 120;
  for (auto [device, most] : {std::pair(0, 232448), {1, 101376}, {0, 232448}}) {
    fake::setDevice(device);
    EXPECT_EQ(launch(1, most), KX_SUCCESS) << context.message;
    launch(1, most + 1);
    expectFailure(KX_UNAVAILABLE,
                  "this GPU gives a block " + std::to_string(most) + " shared");
  }
  EXPECT_EQ(state.libraries, 1);
}

TEST_F(Launch, StaticSharedMemoryCounts) {
  kernel.name = "static";
  EXPECT_EQ(launch(1, 232048), KX_SUCCESS) << context.message;
  launch(1, 232049);
  expectFailure(KX_UNAVAILABLE, "this GPU gives a block 232048 shared bytes");
}

TEST_F(Launch, ImpossibleSizesAreErrors) {
  struct Case {
    int64_t blocks, threads, cluster, shared;
    const char *text;
  };
  for (Case c : {Case{int64_t(1) << 31, 32, 1, 0, "fewer than 2^31 blocks"},
                 Case{-1, 32, 1, 0, "first (-1 blocks of 32 threads"},
                 Case{1, 1025, 1, 0, "1 to 1024 threads"},
                 Case{1, 32, 0, 0, "1 to 16 blocks"},
                 Case{17, 32, 17, 0, "1 to 16 blocks"},
                 Case{4, 32, 3, 0, "whole number of clusters"},
                 Case{1, 32, 1, -1, "negative size"}}) {
    kxLaunch(&context, &kernel, c.blocks, c.threads, c.cluster, c.shared, 0,
             nullptr);
    expectFailure(KX_INVALID_ARGUMENT, c.text);
  }
  kernel.version = 2;
  launch();
  expectFailure(KX_INVALID_ARGUMENT, "format version 2");
  EXPECT_TRUE(state.calls.empty());
}

TEST_F(Launch, CodeForAnotherChipIsRefused) {
  for (auto [chip, capability] :
       {std::pair("sm_90a", 100), std::pair("sm_89", 86)}) {
    kernel.chip = chip;
    state.capability = capability;
    launch();
    expectFailure(KX_UNAVAILABLE,
                  std::string("first was compiled for ") + chip);
  }
  state.capability = 120;
  EXPECT_EQ(launch(), KX_SUCCESS);
}

TEST_F(Launch, ALibraryTakesTheNearestChip) {
  const char *chips[] = {"sm_86", "sm_90a", "sm_90", "sm_120"};
  int32_t index = -1;
  for (auto [capability, expected] :
       {std::pair(86, 0), {88, 0}, {90, 1}, {107, 2}, {121, 3}, {130, 3}}) {
    state.capability = capability;
    EXPECT_EQ(kxChooseChip(&context, chips, 4, &index), KX_SUCCESS);
    EXPECT_EQ(index, expected) << capability;
  }
  state.capability = 80;
  kxChooseChip(&context, chips, 2, &index);
  expectFailure(KX_UNAVAILABLE,
                "has code for sm_86, sm_90a, but this GPU is sm_80");
}

TEST_F(Launch, ACubinOfAnotherGenerationIsNotTried) {
  setCubin("cubin");
  launch();
  EXPECT_EQ(state.launches.at(0).image, "ptx");
}

TEST_F(Launch, TheCubinComesFirstAndThenThePtx) {
  state.capability = 86;
  setCubin("cubin");
  launch();
  EXPECT_EQ(state.launches.at(0).image, "cubin");

  kxReleaseKernels(&kernel, 1);
  setCubin("bad cubin");
  launch();
  EXPECT_EQ(state.launches.at(1).image, "ptx");
  kxSetIdleModuleCapacity(0);
  EXPECT_EQ(state.libraries, 1);

  kxReleaseKernels(&kernel, 1);
  kernel.ptx = "bad ptx";
  launch();
  expectFailure(KX_UNAVAILABLE, "cannot load first: a fake fault "
                                "(CUDA_ERROR_FAKE): line 1 is bad");
}

TEST_F(Launch, AModuleIsSharedByItsContents) {
  std::string copy = "ptx";
  kernels[1].ptx = copy.c_str();
  auto launchSecond = [&] {
    kxLaunch(&context, &kernels[1], 1, 32, 1, 0, 0, nullptr);
  };
  launch();
  launchSecond();
  EXPECT_EQ(state.calls["cuLibraryLoadData"], 1);
  kxReleaseKernels(&kernels[1], 1);
  EXPECT_EQ(state.libraries, 1);

  copy[0] = 'P';
  launchSecond();
  EXPECT_EQ(state.launches.back().image, "Ptx");
}

TEST_F(Launch, EveryFaultOfTheDriverArrivesAndIsNotRemembered) {
  for (const char *function :
       {"cuCtxSetCurrent", "cuCtxGetDevice", "cuStreamGetCtx",
        "cuDeviceGetAttribute", "cuKernelGetAttribute", "cuLibraryLoadData",
        "cuLibraryGetKernel", "cuKernelGetFunction", "cuKernelSetAttribute",
        "cuLaunchKernelEx"}) {
    SCOPED_TRACE(function);
    state.failures = {{function, 999}};
    // A new thread knows nothing of its context.
    onThreads(1, [&](int) { launch(2, 1024); });
    expectFailure(KX_DEVICE_ERROR, "CUDA_ERROR_FAKE");
    state.failures.clear();
    EXPECT_EQ(launch(2, 1024), KX_SUCCESS);
    kxReleaseKernels(&kernel, 1);
    kxSetIdleModuleCapacity(0);
  }
}

TEST_F(Launch, ThreadsLoadAKernelOnce) {
  onThreads(8, [&](int) {
    KxContext own = context;
    for (int shared = 1; shared <= 100; ++shared)
      kxLaunch(&own, &kernel, 1, 32, 1, shared, 0, nullptr);
  });
  EXPECT_EQ(state.launches.size(), 800U);
  EXPECT_EQ(state.calls["cuLibraryGetKernel"], 1);
  EXPECT_EQ(state.calls["cuKernelSetAttribute"], 3);
}

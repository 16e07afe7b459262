//===- ReplayTest.cpp - The graphs of calls that repeat -------------------===//

#include "Fixture.h"

using fake::state;

static KxKernel kernel{KX_KERNEL_VERSION, "k", "sm_90a", "ptx"};

static void launch(KxContext *context, int64_t cluster = 1) {
  kxLaunch(context, &kernel, 2, 32, cluster, 0, KX_LAUNCH_DEPENDENT, nullptr);
}

/// As many launches as its input has entries.
static KxStatus chain(KxContext *context, const KxBuffer *inputs,
                      const KxBuffer *) {
  for (int64_t i = 0; i < inputs->sizes[0]; ++i)
    launch(context);
  return context->status;
}

static KxStatus lookAhead(KxContext *context, const KxBuffer *,
                          const KxBuffer *) {
  launch(context);
  for (int step : {0, 1}) {
    KxOverlap overlap;
    for (int turn : {0, 1}) {
      bool isUrgent = kxEnterRegion(context, &overlap, turn);
      if (isUrgent || step == 0)
        launch(context, isUrgent ? 2 : 1);
    }
    kxJoinRegions(context, &overlap);
  }
  launch(context);
  return context->status;
}

static KxStatus withConstant(KxContext *context, const KxBuffer *inputs,
                             const KxBuffer *outputs) {
  static char device;
  kxUploadConstant(context, &device, "", 1);
  return chain(context, inputs, outputs);
}

/// Its kernels take the input's address, whose alignment decides what it
/// enqueues.
static KxStatus reading(KxContext *context, const KxBuffer *inputs,
                        const KxBuffer *outputs) {
  void *data = inputs->data, *arguments[] = {static_cast<void *>(&data)};
  uintptr_t rest = reinterpret_cast<uintptr_t>(data) % 8;
  for (int i = 0; i < (rest == 1 ? 4 : rest == 2 ? 2 : 3); ++i)
    kxLaunch(context, &kernel, rest == 3 ? 4 : 2, 32, 1, 0, 0, arguments);
  return rest == 4 ? withConstant(context, inputs, outputs) : context->status;
}

namespace {
class Replay : public RuntimeTest {
protected:
  ~Replay() override {
    kxReleaseKernels(&kernel, 1);
    // A side stream keeps its event for good.
    state.events = 0;
  }

  /// Returns how many of the calls were replays.
  size_t call(KxEntry entry, int count = 1) {
    size_t before = state.replays.size();
    for (int i = 0; i < count; ++i) {
      isFutile = 0;
      kxReplay(&context, entry, &buffers[0], 1, &buffers[1], 1, &isFutile);
    }
    return state.replays.size() - before;
  }

  KxBuffer buffers[2] = {{nullptr, KX_F32, 1, {3}}, {nullptr, KX_F32, 1, {3}}};
  int32_t isFutile = 0;
};
} // namespace

TEST_F(Replay, TheThirdCallIsOneGraphWithTheOrderOfTheStreams) {
  EXPECT_EQ(call(lookAhead, 2), 0U);
  EXPECT_EQ(state.launches.size(), 10U);
  EXPECT_EQ(call(lookAhead, 5), 5U);
  EXPECT_EQ(state.launches.size(), 10U);
  EXPECT_EQ(state.replays.back(),
            (fake::Graph{"k", "k<1/2!", "k~1", "k<2<3/2!", "k<2<4~3"}));
}

TEST_F(Replay, NewAddressesShareOneGraph) {
  int64_t places[6] = {};
  for (int64_t &place : places) {
    buffers[0].data = &place;
    EXPECT_EQ(call(reading), &place >= places + 2 ? 1U : 0U);
    context.workspace = &place;
  }
  EXPECT_EQ(state.launches.size(), 6U);
  EXPECT_EQ(state.calls["cuGraphCreate"], 1);
  EXPECT_EQ(state.moves.size(), 12U);
  EXPECT_EQ(state.moves.back(), &places[5]);

  // Addresses that stay need no rewriting, and nor do those that come often.
  EXPECT_EQ(call(reading, 5), 5U);
  EXPECT_EQ(state.moves.size(), 15U);
  for (int round = 0; round < 40; ++round) {
    buffers[0].data = places + round % 2;
    state.moves.clear();
    call(reading);
    EXPECT_TRUE(round < 32 || state.moves.empty()) << round;
  }
  EXPECT_EQ(state.calls["cuGraphCreate"], 3);
}

TEST_F(Replay, ASharedGraphKeepsItsSideStream) {
  char places[4] = {};
  for (char &place : places) {
    buffers[1].data = &place;
    call(lookAhead);
  }
  EXPECT_EQ(state.launches.size(), 10U);
  EXPECT_EQ(state.replays.back(),
            (fake::Graph{"k", "k<1/2!", "k~1", "k<2<3/2!", "k<2<4~3"}));
}

TEST_F(Replay, ACallThatDiffersFromTheSharedGraphRunsOnce) {
  alignas(8) char places[40] = {};
  auto countLaunches = [&](int offset) {
    state.launches.clear();
    buffers[0].data = places + offset;
    call(reading);
    return state.launches.size();
  };
  for (auto [offset, launches] : {std::pair(0, 3U),
                                  {8, 3U},
                                  {1, 4U},
                                  {2, 2U},
                                  {3, 3U},
                                  {4, 6U},
                                  {16, 0U}})
    EXPECT_EQ(countLaunches(offset), launches) << offset;
  EXPECT_EQ(state.calls["cuMemcpyHtoDAsync_v2"], 1);
  state.failures = {{"cuGraphExecKernelNodeSetParams_v2", 2}};
  EXPECT_EQ(countLaunches(24), 3U);
  EXPECT_EQ(context.status, KX_SUCCESS);
  EXPECT_EQ(state.replays.size(), 1U);
}

TEST_F(Replay, AnyOtherChangeIsAnotherCall) {
  char place = 0;
  std::function<void()> changes[] = {
      [&] { buffers[0].sizes[0] = 4; },     [&] { buffers[1].strides[0] = 2; },
      [&] { buffers[0].type = KX_F64; },    [&] { context.stream = &place; },
      [&] { context.workspaceBytes = 1; },  [&] { fake::setDevice(1); },
      [&] { kxReleaseKernels(&kernel, 1); }};
  EXPECT_EQ(call(chain, 3), 1U);
  for (const auto &change : changes) {
    change();
    EXPECT_EQ(call(chain, 3), 1U) << &change - changes;
  }
}

TEST_F(Replay, SomeCallsAreOnlyPassedOn) {
  EXPECT_EQ(call(withConstant, 4), 0U);
  EXPECT_TRUE(isFutile);
  state.capturing = true;
  EXPECT_EQ(call(chain, 4), 0U);
  EXPECT_FALSE(isFutile);
  state.capturing = false;
  // A scalar's value is not part of the key.
  buffers[0].rank = 0;
  EXPECT_EQ(call(chain, 4), 0U);
  buffers[0] = {nullptr, KX_F32, 1, {1}};
  EXPECT_EQ(call(chain, 4), 0U);
  EXPECT_TRUE(isFutile);
  EXPECT_EQ(state.launches.size(), 40U);
}

TEST_F(Replay, AGraphThatCannotBeBuiltIsNotMissed) {
  for (const char *function :
       {"cuGraphCreate", "cuGraphAddKernelNode_v2",
        "cuGraphKernelNodeSetAttribute", "cuGraphAddDependencies_v2",
        "cuGraphInstantiateWithFlags"}) {
    state.failures = {{function, 2}};
    state.launches.clear();
    state.calls.clear();
    ++context.workspaceBytes;
    EXPECT_EQ(call(lookAhead, 4), 0U) << function;
    EXPECT_EQ(context.status, KX_SUCCESS);
    EXPECT_EQ(state.launches.size(), 20U);
    EXPECT_EQ(state.calls["cuGraphCreate"], 1);
    EXPECT_EQ(state.graphs, 0);
  }
}

TEST_F(Replay, FaultsArriveAndLeaveNoHalfGraph) {
  call(chain);
  state.failures = {{"cuLaunchKernelEx", 2}};
  call(chain);
  expectFailure(KX_OUT_OF_MEMORY, "cannot launch k");
  state.failures = {};
  EXPECT_EQ(call(chain, 2), 0U);

  ++context.workspaceBytes;
  state.failures = {{"cuGraphLaunch", 2}};
  call(chain, 3);
  expectFailure(KX_OUT_OF_MEMORY, "cannot launch a graph");
  state.failures = {};
  EXPECT_EQ(call(chain), 1U);
}

TEST_F(Replay, ALongLoopKeepsSomeGraphsAndANewOneTakesTheirPlace) {
  state.takesNotes = false;
  buffers[0].sizes[0] = 64;
  auto loop = [&](int first, int count) {
    size_t replays = 0;
    for (int i = first; i < first + count; ++i) {
      context.workspaceBytes = i;
      replays += call(chain);
    }
    return replays;
  };
  for (size_t expected : {0, 0, 256, 256})
    EXPECT_EQ(loop(0, 300), expected);
  EXPECT_EQ(state.calls["cuGraphCreate"], 256);
  buffers[0].sizes[0] = 3;
  loop(1000, 5000);
  loop(9000, 4100);
  for (int round = 0; round < 500; ++round)
    loop(20000, 10);
  EXPECT_EQ(loop(20000, 10), 10U);
  EXPECT_EQ(state.graphs, 2 * 2 * 10);
}

TEST_F(Replay, ThreadsMayMakeTheSameCall) {
  onThreads(8, [&](int) {
    KxContext own = context;
    int32_t futile = 0;
    for (int i = 0; i < 100; ++i)
      EXPECT_EQ(kxReplay(&own, chain, buffers, 1, buffers, 1, &futile), 0);
  });
  EXPECT_EQ(state.launches.size() / 3 + state.replays.size(), 800U);
  // The shared one, and the call's own.
  EXPECT_EQ(state.calls["cuGraphCreate"], 2);
}

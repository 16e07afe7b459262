//===- UnloadTest.cpp - Programs that go while their code is needed -------===//

#include "Fixture.h"

#include <optional>
#include <utility>

using fake::state;
using kx::runtime::cu::Result;

namespace {
/// Launches its kernel three times.
struct Program {
  explicit Program(int number) : code("ptx " + std::to_string(number)) {}
  ~Program() { kxReleaseKernels(&kernel, 1); }
  Program(const Program &) = delete;
  Program &operator=(const Program &) = delete;

  KxStatus run(KxContext &context) {
    for (int i = 0; i < 3; ++i)
      kxLaunch(&context, &kernel, 1, 32, 1, 0, 0, nullptr);
    return context.status;
  }

  std::string code;
  KxKernel kernel{KX_KERNEL_VERSION, "k", "sm_80", code.c_str()};
};

using Unload = RuntimeTest;
} // namespace

TEST_F(Unload, ReleasingAProgramDoesNotWaitForTheGpu) {
  for (int round = 0; round < 2; ++round) {
    std::optional<Program> program(1);
    EXPECT_EQ(program->run(context), KX_SUCCESS);
    int before = state.callCount;
    program.reset();
    EXPECT_EQ(state.callCount, before);
  }
  EXPECT_EQ(state.calls["cuLibraryLoadData"], 1);
}

TEST_F(Unload, IdleCodeHasABoundAndGoesOldestFirst) {
  Program living(-1);
  living.run(context);
  for (int number = 0; number < 1000; ++number)
    Program(number).run(context);
  EXPECT_EQ(state.libraries, KX_IDLE_MODULES + 2);
  state.calls.clear();
  EXPECT_EQ(Program(999 - KX_IDLE_MODULES).run(context), KX_SUCCESS);
  EXPECT_EQ(living.run(context), KX_SUCCESS);
  EXPECT_EQ(state.calls["cuLibraryLoadData"], 0);
}

TEST_F(Unload, ACapturedGraphKeepsItsKernelsAndConstants) {
  char device[9] = "";
  fake::Recording graph = fake::capture([&] {
    std::string constant = "constant";
    kxUploadConstant(&context, device, constant.c_str(), sizeof device);
    EXPECT_EQ(Program(1).run(context), KX_SUCCESS);
    constant.assign(constant.size(), '?');
  });
  kxSetIdleModuleCapacity(0);
  EXPECT_EQ(fake::run(graph), Result::Success);
  EXPECT_STREQ(device, "constant");
  graph = {};
  kxSetIdleModuleCapacity(0);
  EXPECT_EQ(state.libraries, 0);
}

TEST_F(Unload, CodeStaysForGoodIfAGraphCannotHoldIt) {
  int number = 1000;
  for (const char *function :
       {"cuStreamGetCaptureInfo_v3", "cuUserObjectCreate",
        "cuGraphRetainUserObject"}) {
    state.failures = {{function, 2}};
    fake::Recording graph = fake::capture(
        [&] { EXPECT_EQ(Program(++number).run(context), KX_SUCCESS); });
    kxSetIdleModuleCapacity(0);
    EXPECT_EQ(fake::run(graph), Result::Success) << function;
  }
  EXPECT_EQ(std::exchange(state.libraries, 0), 3);
}

TEST_F(Unload, OnlyTheProgramsOwnGraphsGoEvenDuringACapture) {
  static std::optional<Program> programs[2];
  KxEntry entry = [](KxContext *own, const KxBuffer *inputs, const KxBuffer *) {
    return programs[inputs->sizes[0]]->run(*own);
  };
  auto call = [&](int64_t which) {
    KxBuffer buffer{nullptr, KX_F32, 1, {which}};
    int32_t isFutile = 0;
    kxReplay(&context, entry, &buffer, 1, &buffer, 1, &isFutile);
    return fake::getWork().back().text.substr(0, 5);
  };
  for (int which : {0, 1}) {
    programs[which].emplace(which);
    for (int i = 0; i < 3; ++i)
      call(which);
  }
  fake::capture([] {
    onThreads(1, [](int) {
      // Another program takes the place of the first.
      programs[0].emplace(7);
      kxSetIdleModuleCapacity(0);
    });
  });
  EXPECT_EQ(state.graphs, 2);
  EXPECT_EQ(call(0), "ptx 7");
  EXPECT_EQ(call(1), "ptx 1");
  EXPECT_EQ(state.replays.size(), 3U);
  for (std::optional<Program> &program : programs)
    program.reset();
}

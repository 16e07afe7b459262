//===- TuningTest.cpp - Autotuning, pins and the database -----------------===//

#include "MatmulFixture.h"

#include <algorithm>
#include <fstream>

namespace {
class Tuning : public Matmul {
protected:
  Tuning() {
    problem.flags = KX_MATMUL_AUTOTUNE;
    state.candidateMilliseconds = {.3, .255, -1, .9, .26, .4, .5, .6, .7, .25};
  }
};
} // namespace

TEST_F(Tuning, FindsTheFastestOnceAndWritesDOnce) {
  problem.c = problem.d;
  EXPECT_EQ(runAndGetCandidate(), 9);
  EXPECT_EQ(
      std::ranges::count(state.products, problem.d.data, &fake::Product::dData),
      1);
  EXPECT_EQ(state.allocations, 0);

  state.products.clear();
  EXPECT_EQ(runAndGetCandidate(), 9);
  EXPECT_EQ(state.products.size(), 1U);
  EXPECT_EQ(statistics().tunings - before.tunings, 1);
  problem.flags = 0;
  EXPECT_EQ(runAndGetCandidate(), 0);
}

TEST_F(Tuning, IsNotFooledByStallsOrADriftingClock) {
  int calls = 0;
  state.duringProduct = [&] {
    ++calls;
    state.clock += calls * 2e-5 + (calls % 41 == 0 ? 50 : 0);
  };
  EXPECT_EQ(runAndGetCandidate(), 9);
}

TEST_F(Tuning, WaitsWhileCapturingOrShortOfMemory) {
  state.capturing = true;
  EXPECT_EQ(runAndGetCandidate(), 0);
  EXPECT_EQ(state.calls["cuMemAlloc_v2"] + state.calls["cuEventRecord"], 0);
  state.capturing = false;
  state.freeBytes = 100;
  EXPECT_EQ(runAndGetCandidate(), 0);
  state.freeBytes = 1 << 20;
  EXPECT_EQ(runAndGetCandidate(), 9);
}

TEST_F(Tuning, AFaultArrivesAndLeaksNothing) {
  for (const char *function : {"cuEventCreate", "cuEventRecord",
                               "cuEventSynchronize", "cublasLtMatmul"}) {
    SCOPED_TRACE(function);
    state.failures = {{function, 13}};
    EXPECT_EQ(run(), 0);
    expectFailure(KX_DEVICE_ERROR, "_FAKE");
    EXPECT_EQ(state.allocations, 0);
  }
  state.failures.clear();
  EXPECT_EQ(runAndGetCandidate(), 9);
}

TEST_F(Tuning, CandidatesCanBeListedAndRun) {
  int32_t count = 0, chosen = 0;
  ASSERT_EQ(kxListMatmulCandidates(&context, &problem, &count, &chosen), 0);
  EXPECT_EQ(std::pair(count, chosen), std::pair(10, 9));
  EXPECT_EQ(kxRunMatmulCandidate(&context, &problem, 4), KX_SUCCESS);
  EXPECT_EQ(state.products.back().candidate, 4);
  EXPECT_EQ(state.products.back().dData, problem.d.data);
  kxRunMatmulCandidate(&context, &problem, 10);
  expectFailure(KX_INVALID_ARGUMENT, "no candidate 10");
  problem.k = 0;
  kxListMatmulCandidates(&context, &problem, &count, &chosen);
  expectFailure(KX_UNAVAILABLE, "k is 0");
}

TEST_F(Tuning, SimilarDynamicSizesShareOneTuning) {
  problem.flags |= KX_MATMUL_DYNAMIC;
  for (problem.m = 33; problem.m <= 64; ++problem.m)
    EXPECT_EQ(runAndGetCandidate(), 9);
  EXPECT_EQ(statistics().tunings - before.tunings, 1);
  EXPECT_EQ(runAndGetCandidate(), 9);
  EXPECT_EQ(statistics().tunings - before.tunings, 2);
}

namespace {
class Stored : public Matmul {
protected:
  Stored() {
    state.candidateMilliseconds = {1, 1, 1};
    kxDescribePlatform(&context, platform);
  }
  ~Stored() override {
    kxLoadTuningDatabase(&context, nullptr);
    std::remove(path.c_str());
  }

  /// Runs with a pin, and returns the warning.
  std::string runPinned(uint64_t candidate, const char *where) {
    kx::runtime::lt::Algorithm pin{{candidate}};
    problem.algorithm = &pin;
    problem.platform = where;
    testing::internal::CaptureStderr();
    EXPECT_EQ(run(), 1) << context.message;
    problem.algorithm = nullptr;
    return testing::internal::GetCapturedStderr();
  }

  KxStatus load(const std::string &where, const std::string &ending = "end\n") {
    KxMatmulChoice choice;
    kxDescribeMatmulCandidate(&context, &original, 2, &choice);
    std::ofstream(path) << "kx-tuning-db 1\nsm_90a\t" << where << '\t'
                        << choice.problem << '\t' << choice.algorithm
                        << "\t1.0\n"
                        << ending;
    return kxLoadTuningDatabase(&context, path.c_str());
  }

  char platform[KX_PLATFORM_BYTES];
  std::string path = testing::TempDir() + std::to_string(getpid()) + ".db";
};
} // namespace

TEST_F(Stored, AValidPinRunsEvenWithAutotune) {
  problem.flags = KX_MATMUL_AUTOTUNE;
  EXPECT_EQ(runPinned(2, platform), "");
  ASSERT_EQ(state.products.size(), 1U);
  EXPECT_EQ(state.products[0].candidate, 2);
}

TEST_F(Stored, APinThatIsNotValidWarnsOnce) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring,
                      "pinned for 'elsewhere' is not valid on",
                      runPinned(1, "elsewhere"));
  problem.m = 8;
  EXPECT_EQ(runPinned(1, "elsewhere"), "");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "is not valid for 'cublaslt",
                      runPinned(7, platform));
  problem.a.data = at(0x10002);
  EXPECT_NE(runPinned(2, platform), "");
  for (const fake::Product &product : state.products)
    EXPECT_EQ(product.candidate, 0);
}

TEST_F(Stored, AnEntryHoldsForItsShapeAndPlatform) {
  EXPECT_EQ(runAndGetCandidate(), 0);
  ASSERT_EQ(load(platform), KX_SUCCESS) << context.message;
  EXPECT_EQ(runAndGetCandidate(), 2);
  problem.k = 16;
  EXPECT_EQ(runAndGetCandidate(), 0);
  problem = original;
  ++state.version;
  ASSERT_EQ(load(platform), KX_SUCCESS);
  EXPECT_EQ(runAndGetCandidate(), 0);
}

TEST_F(Stored, ADamagedFileLeavesTheLoadedOne) {
  ASSERT_EQ(load(platform), KX_SUCCESS);
  load("elsewhere", /*ending=*/"");
  expectFailure(KX_INVALID_ARGUMENT, ".db:2: damaged");
  EXPECT_EQ(runAndGetCandidate(), 2);
}

//===- MatmulFixture.h - What the tests of kxMatmul share -------*- C++ -*-===//

#ifndef KX_TEST_RUNTIME_MATMULFIXTURE_H
#define KX_TEST_RUNTIME_MATMULFIXTURE_H

#include "Fixture.h"

using fake::state;

/// An f16 product of 64 x 32 by 32 x 48. The fake touches no operand.
class Matmul : public RuntimeTest {
protected:
  static char *at(uintptr_t address) {
    return reinterpret_cast<char *>(address);
  }
  static KxPlanStatistics statistics() {
    KxPlanStatistics result;
    kxGetPlanStatistics(&result);
    return result;
  }
  void setTypes(KxType type) {
    problem.a.type = problem.b.type = problem.c.type = problem.d.type = type;
  }
  int32_t run() { return kxMatmul(&context, &problem); }

  int runAndGetCandidate() {
    EXPECT_EQ(run(), 1) << context.message;
    return state.products.back().candidate;
  }

  /// Expects a quiet refusal, and then a loud one under KX_MATMUL_REQUIRED.
  void expectDeclined(const char *reason) {
    EXPECT_EQ(run(), 0) << reason;
    EXPECT_EQ(context.status, KX_SUCCESS) << context.message;
    problem.flags = KX_MATMUL_REQUIRED;
    EXPECT_EQ(run(), 0);
    expectFailure(KX_UNAVAILABLE, reason);
    EXPECT_TRUE(state.products.empty());
    problem = original;
  }

  const KxMatmul original{.batch = 1,
                          .m = 64,
                          .n = 48,
                          .k = 32,
                          .alpha = 2,
                          .beta = 3,
                          .a = {at(0x10000), KX_F16, 0, 32},
                          .b = {at(0x20000), KX_F16, 0, 48},
                          .c = {at(0x30000), KX_F16, 0, 56},
                          .d = {at(0x40000), KX_F16, 0, 64},
                          .scratch = at(0x50000),
                          .scratchBytes = 4096};
  KxMatmul problem = original;
  const KxPlanStatistics before = statistics();
};

#endif // KX_TEST_RUNTIME_MATMULFIXTURE_H

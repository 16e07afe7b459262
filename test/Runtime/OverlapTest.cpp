//===- OverlapTest.cpp - The streams of a kx.overlap ----------------------===//

#include "Fixture.h"

using fake::state;
using Waits = decltype(state.waits);

namespace {
class Overlap : public RuntimeTest {
protected:
  /// A side stream keeps its event for good.
  ~Overlap() override { state.events = 0; }

  /// Returns the stream of the urgent region.
  void *runOn(void *stream, bool failsInside = false) {
    context.stream = stream;
    KxOverlap overlap;
    EXPECT_EQ(kxEnterRegion(&context, &overlap, 0), 1);
    void *side = context.stream;
    if (failsInside)
      kxFail(&context, "inside", nullptr, 0);
    EXPECT_EQ(kxEnterRegion(&context, &overlap, 1), 0);
    EXPECT_EQ(context.stream, stream);
    kxJoinRegions(&context, &overlap);
    EXPECT_EQ(context.stream, stream);
    return side;
  }
};
} // namespace

TEST_F(Overlap, ForksAndJoinsAStreamOfHighPriority) {
  static int stream, other;
  void *side = runOn(&stream);
  EXPECT_EQ(context.status, KX_SUCCESS);
  EXPECT_EQ(*static_cast<int *>(side), -5);
  EXPECT_EQ(state.waits, (Waits{{side, &stream}, {&stream, side}}));
  EXPECT_EQ(runOn(&stream), side);
  EXPECT_NE(runOn(&other), side);
}

TEST_F(Overlap, GivesAnEqualRegionThePriorityOfTheCallersStream) {
  static int stream;
  void *urgent = runOn(&stream);
  for (void *own : {static_cast<void *>(&stream), urgent}) {
    context.stream = own;
    KxOverlap overlap;
    EXPECT_EQ(kxEnterEqualRegion(&context, &overlap, 0), 1);
    EXPECT_NE(context.stream, own);
    EXPECT_EQ(fake::isUrgent(context.stream), own == urgent);
    EXPECT_EQ(kxEnterEqualRegion(&context, &overlap, 1), 0);
    EXPECT_EQ(kxJoinRegions(&context, &overlap), KX_SUCCESS);
  }
}

TEST_F(Overlap, JoinsAfterAFailureToo) {
  static int stream;
  void *side = runOn(&stream, /*failsInside=*/true);
  EXPECT_STREQ(context.message, "inside");
  EXPECT_EQ(state.waits, (Waits{{side, &stream}, {&stream, side}}));
}

TEST_F(Overlap, NamesAStreamThatCannotBeCreated) {
  static int stream;
  state.failures["cuStreamCreateWithPriority"] = 2;
  EXPECT_EQ(runOn(&stream), &stream);
  expectFailure(KX_OUT_OF_MEMORY, "side stream");
  EXPECT_TRUE(state.waits.empty());
}

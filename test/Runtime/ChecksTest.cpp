//===- ChecksTest.cpp - The checks at the start of a lowered function -----===//

#include "Fixture.h"

using Checks = RuntimeTest;

TEST_F(Checks, BeginClearsTheStatusAndNeedsNoDriver) {
  kxFail(&context, "old", nullptr, 0);
  EXPECT_EQ(kxBegin(&context, KX_ABI_VERSION, KX_DEVICE_CUDA), KX_SUCCESS);
  EXPECT_STREQ(context.message, "");
  EXPECT_TRUE(fake::state.calls.empty());
}

TEST_F(Checks, BeginComparesVersionsAndDevices) {
  kxBegin(&context, 7, KX_DEVICE_CUDA);
  expectFailure(KX_INVALID_ARGUMENT, "the program has 7");
  kxBegin(&context, KX_ABI_VERSION, KX_DEVICE_EMULATE);
  expectFailure(KX_INVALID_ARGUMENT,
                "device 'emulate', but the context is for 'cuda'");
  context.version = 9;
  kxBegin(&context, KX_ABI_VERSION, KX_DEVICE_CUDA);
  expectFailure(KX_INVALID_ARGUMENT, "the context 9");
}

TEST_F(Checks, Buffer) {
  KxBuffer buffer{.type = KX_F32, .rank = 2, .sizes = {5, 3}};
  auto check = [&](KxType type, std::vector<int64_t> sizes) {
    return kxCheckBuffer(&context, &buffer, "input 0", type, sizes.size(),
                         sizes.data());
  };
  EXPECT_EQ(check(KX_F32, {-1, 3}), KX_SUCCESS);
  check(KX_BF16, {5, 3});
  expectFailure(KX_INVALID_ARGUMENT,
                "input 0 has type f32, but the function takes bf16");
  check(KX_F32, {5});
  expectFailure(KX_INVALID_ARGUMENT, "rank 2, but the function takes rank 1");
  check(KX_F32, {5, 4});
  expectFailure(KX_INVALID_ARGUMENT,
                "size 3 in dimension 1, but the function takes 4");
  buffer.sizes[0] = -2;
  check(KX_F32, {-1, 3});
  expectFailure(KX_INVALID_ARGUMENT, "negative size -2");
  buffer.type = 77;
  check(KX_F32, {-1, 3});
  expectFailure(KX_INVALID_ARGUMENT, "type unknown");
  kxCheckBuffer(&context, nullptr, "output 0", KX_F32, 0, nullptr);
  expectFailure(KX_INVALID_ARGUMENT, "output 0 is missing");
}

TEST_F(Checks, Data) {
  KxBuffer buffer{.type = KX_F64, .rank = 2, .sizes = {0, 3}};
  EXPECT_EQ(kxCheckData(&context, &buffer, "A"), KX_SUCCESS);
  buffer.sizes[0] = 1;
  kxCheckData(&context, &buffer, "A");
  expectFailure(KX_INVALID_ARGUMENT, "A has elements, but its data is null");
  alignas(8) char data[32];
  buffer.data = data + 4;
  kxCheckData(&context, &buffer, "A");
  expectFailure(KX_INVALID_ARGUMENT, "not aligned to 8 bytes");
  buffer.data = data;
  EXPECT_EQ(kxCheckData(&context, &buffer, "A"), KX_SUCCESS);
}

TEST_F(Checks, Workspace) {
  EXPECT_EQ(kxCheckWorkspace(&context, 0), KX_SUCCESS);
  context.workspaceBytes = 256;
  kxCheckWorkspace(&context, 1);
  expectFailure(KX_INVALID_ARGUMENT, "has 0 bytes, but the call needs 1");
  alignas(256) char workspace[512];
  context.workspace = workspace;
  EXPECT_EQ(kxCheckWorkspace(&context, 256), KX_SUCCESS);
  kxCheckWorkspace(&context, 257);
  expectFailure(KX_INVALID_ARGUMENT, "has 256 bytes, but the call needs 257");
  kxCheckWorkspace(&context, -8);
  expectFailure(KX_INVALID_ARGUMENT, "overflows");
  context.workspace = workspace + 128;
  kxCheckWorkspace(&context, 256);
  expectFailure(KX_INVALID_ARGUMENT, "not aligned to 256");
}

TEST_F(Checks, FailFillsInValuesAndTheFirstFailureStays) {
  int64_t values[] = {-3, int64_t(1) << 40};
  kxFail(&context, "{} of {} is 100%s {}", values, 2);
  kxFail(&context, "later", nullptr, 0);
  EXPECT_EQ(kxCheckWorkspace(&context, 0), KX_INVALID_ARGUMENT);
  EXPECT_STREQ(context.message, "-3 of 1099511627776 is 100%s {}");
}

TEST_F(Checks, ALongMessageIsCut) {
  kxFail(&context, std::string(2000, 'x').c_str(), nullptr, 0);
  EXPECT_EQ(context.message, std::string(KX_MESSAGE_BYTES - 1, 'x'));
}

//===- TensorMapTest.cpp - What the copy engine is told -------------------===//

#include "Fixture.h"

namespace {
class TensorMap : public RuntimeTest {
protected:
  KxStatus encode() {
    return kxEncodeTensorMap(&context, &map, &matrix, 5, 30, 70, 64,
                             matrix.type == KX_F32);
  }

  KxTensorMap map;
  KxMatrix matrix{&map, KX_F16, 0, 72, 4000};
};
} // namespace

using Words = std::vector<uint64_t>;

TEST_F(TensorMap, SizesRunFromTheColumnsUp) {
  ASSERT_EQ(encode(), KX_SUCCESS) << context.message;
  EXPECT_EQ(fake::state.map, (Words{1, 70, 30, 5, 144, 8000, 64, 64, 1}));
}

TEST_F(TensorMap, ASharedMatrixIsABatchOfOne) {
  matrix.type = KX_F32;
  matrix.batchStride = 0;
  ASSERT_EQ(encode(), KX_SUCCESS) << context.message;
  EXPECT_EQ(fake::state.map, (Words{11, 70, 30, 1, 288, 288, 32, 64, 1}));
}

TEST_F(TensorMap, FaultsArrive) {
  fake::state.failures["cuTensorMapEncodeTiled"] = 13;
  encode();
  expectFailure(KX_DEVICE_ERROR, "describe a matrix to the copy engine");
  matrix.ld = 70;
  encode();
  expectFailure(KX_INVALID_ARGUMENT, "aligned to 16 bytes");
}

//===- Job.h - What a lowered function asks of the runtime ------*- C++ -*-===//

#ifndef KX_TEST_RUNTIME_JOB_H
#define KX_TEST_RUNTIME_JOB_H

#include "Kx/Runtime/Runtime.h"

/// Every kind of call that a QR with look-ahead and cuBLASLt's updates makes.
/// The fake touches no operand.
struct Job {
  Job() = default;
  Job(const Job &) = delete;
  Job &operator=(const Job &) = delete;
  ~Job() { kxReleaseKernels(kernels, 2); }

  /// Each `size` is another shape. Returns whether the library ran the product.
  bool run(KxContext &context, int64_t size, int64_t flags = 0) {
    static const char constant[16] = {};
    alignas(16) thread_local char device[16];
    KxMatrix matrix{device, KX_F16, 0, 1 << 16};
    KxMatmul product{1, 2, 1 + size, 64, 1, 0, matrix, matrix, {}, matrix};
    product.flags = flags;
    product.bias = size % 2 ? device : nullptr;
    KxTensorMap map;
    KxOverlap overlap;
    bool ran = false;

    kxBegin(&context, KX_ABI_VERSION, KX_DEVICE_CUDA);
    kxUploadConstant(&context, device, constant, sizeof constant);
    kxCountMultiprocessors(&context);
    kxEncodeTensorMap(&context, &map, &matrix, 1, 64, 64, 64, 0);
    for (int turn : {0, 1}) {
      if (kxEnterRegion(&context, &overlap, turn))
        kxLaunch(&context, &kernels[0], 4, 256, 2, 1024 + size % 64 * 1024, 0,
                 nullptr);
      else
        ran = kxMatmul(&context, &product);
    }
    kxJoinRegions(&context, &overlap);
    kxLaunch(&context, &kernels[1], 1, 32, 1, 0, KX_LAUNCH_DEPENDENT, nullptr);
    return ran;
  }

  KxKernel kernels[2] = {{KX_KERNEL_VERSION, "panel", "sm_90a", "ptx 1"},
                         {KX_KERNEL_VERSION, "tail", "sm_90a", "ptx 2"}};
};

#endif // KX_TEST_RUNTIME_JOB_H

//===- CudaBackend.h - The back end of a real GPU ---------------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_CUDA_CUDABACKEND_H
#define KX_LIB_RUNTIME_CUDA_CUDABACKEND_H

#include "Backend.h"

namespace kx::runtime {

class CudaBackend final : public Backend {
public:
  KxStatus allocate(KxContext &context, int64_t bytes, void *&pointer) override;
  KxStatus deallocate(KxContext &context, void *pointer) override;
  /// In Launch.cpp.
  KxStatus launch(KxContext &context, KxKernel &kernel,
                  const Launch &launch) override;
  KxStatus encode(KxContext &context, const BoxSource &source,
                  KxTensorMap &map) override;
  int countMultiprocessors(KxContext &context) override;
  /// In Matmul.cpp.
  KxStatus matmul(KxContext &context, const Gemm &gemm,
                  const char *&declined) override;
  /// In Overlap.cpp.
  bool enterRegion(KxContext &context, KxOverlap &overlap, bool isFirst,
                   bool isEqual) override;
  void joinRegions(KxContext &context, KxOverlap &overlap) override;

  KxStatus upload(KxContext &context, void *destination, const void *source,
                  int64_t bytes) override;
  KxStatus download(KxContext &context, void *destination, const void *source,
                    int64_t bytes) override;
  KxStatus synchronize(KxContext &context) override;

  KxStatus createTimer(KxContext &context, KxTimer *&timer) override;
  KxStatus destroyTimer(KxContext &context, KxTimer *timer) override;
  KxStatus startTimer(KxContext &context, KxTimer *timer) override;
  KxStatus stopTimer(KxContext &context, KxTimer *timer,
                     double &milliseconds) override;
};

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_CUDABACKEND_H

//===- Backend.h - What each kind of device implements ----------*- C++ -*-===//
//
// The C calls check their arguments and drop empty work, then come here with a
// clean status. A back end reports through `fail`, and is shared by all
// threads.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_RUNTIME_BACKEND_H
#define KX_LIB_RUNTIME_BACKEND_H

#include "Kx/Runtime/Runtime.h"
#include "Status.h"

#include <string>

namespace kx::runtime {

struct Gemm;

/// 1 <= blocks < 2^31, 1 <= threads <= 1024, and `cluster` divides `blocks`.
struct Launch {
  int64_t blocks, threads, cluster, sharedBytes;
  bool cooperative, dependent;
  void **arguments;
};

/// The kernel's name and the launch's sizes, for a message.
std::string describe(const KxKernel &kernel, const Launch &launch);

/// The arguments of kxEncodeTensorMap. Strides are in bytes, and both are
/// positive multiples of 16. On the host this is what a KxTensorMap holds.
struct BoxSource {
  static constexpr int64_t rowBytes = 128;

  void *data;
  int64_t elementBytes, batch, rows, columns, batchStride, rowStride, boxRows;
  bool roundsToTf32;
};

class Backend {
public:
  virtual ~Backend() = default;

  /// `bytes` is positive; the memory is aligned to KX_WORKSPACE_ALIGNMENT.
  virtual KxStatus allocate(KxContext &context, int64_t bytes,
                            void *&pointer) = 0;
  /// `pointer` is not null.
  virtual KxStatus deallocate(KxContext &context, void *pointer) = 0;
  virtual KxStatus launch(KxContext &context, KxKernel &kernel,
                          const Launch &launch) = 0;
  virtual KxStatus encode(KxContext &context, const BoxSource &source,
                          KxTensorMap &map) = 0;
  virtual int countMultiprocessors(KxContext &context) = 0;
  /// Sets `declined` to a static string, the reason, if it enqueues nothing
  /// and yet has not failed.
  virtual KxStatus matmul(KxContext &context, const Gemm &gemm,
                          const char *&declined) = 0;

  /// As kxEnterRegion and kxJoinRegions, which call them whatever the status.
  virtual bool enterRegion(KxContext &context, KxOverlap &overlap, bool isFirst,
                           bool isEqual) = 0;
  virtual void joinRegions(KxContext &context, KxOverlap &overlap) = 0;

  /// The copies are only enqueued.
  virtual KxStatus upload(KxContext &context, void *destination,
                          const void *source, int64_t bytes) = 0;
  virtual KxStatus download(KxContext &context, void *destination,
                            const void *source, int64_t bytes) = 0;
  virtual KxStatus synchronize(KxContext &context) = 0;

  virtual KxStatus createTimer(KxContext &context, KxTimer *&timer) = 0;
  virtual KxStatus destroyTimer(KxContext &context, KxTimer *timer) = 0;
  virtual KxStatus startTimer(KxContext &context, KxTimer *timer) = 0;
  virtual KxStatus stopTimer(KxContext &context, KxTimer *timer,
                             double &milliseconds) = 0;
};

/// A device whose memory is the host's, and whose work ends before its call
/// returns. As it stands it is the CPU; the emulator overrides a part.
class HostBackend : public Backend {
public:
  KxStatus allocate(KxContext &context, int64_t bytes, void *&pointer) override;
  KxStatus deallocate(KxContext &context, void *pointer) override;
  KxStatus launch(KxContext &context, KxKernel &kernel,
                  const Launch &launch) override;
  KxStatus encode(KxContext &context, const BoxSource &source,
                  KxTensorMap &map) override;
  KxStatus matmul(KxContext &context, const Gemm &gemm,
                  const char *&declined) override;

  /// As many as any schedule has blocks.
  int countMultiprocessors(KxContext &) override { return 1024; }
  bool enterRegion(KxContext &, KxOverlap &, bool isFirst, bool) override {
    return isFirst;
  }
  void joinRegions(KxContext &, KxOverlap &) override {}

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

Backend &cudaBackend();
Backend &cpuBackend();
/// Defined in Emulator/.
Backend &emulateBackend();

/// The back end of the context's device. Null if the context holds a failure,
/// which an unknown device causes.
Backend *backendOf(KxContext &context);

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_BACKEND_H

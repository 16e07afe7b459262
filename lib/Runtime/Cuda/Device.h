//===- Device.h - The calling thread's GPU, and its errors ------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_CUDA_DEVICE_H
#define KX_LIB_RUNTIME_CUDA_DEVICE_H

#include "Cuda/Loader.h"
#include "Status.h"

namespace kx::runtime {

/// Fails with "cannot ACTION", the driver's words for `result`, and `detail`.
[[gnu::cold]] KxStatus failDriver(KxContext &context, cu::Result result,
                                  const std::string &action,
                                  const char *detail = "");

inline KxStatus check(KxContext &context, cu::Result result,
                      const char *action) {
  return result == cu::Result::Success ? KX_SUCCESS
                                       : failDriver(context, result, action);
}

/// Gives the device of the thread's CUDA context. A thread that has none gets
/// the first GPU's primary context. It precedes every other use of `driver()`.
KxStatus enterDevice(KxContext &context, cu::Device &device);

inline KxStatus enterDevice(KxContext &context) {
  cu::Device device = 0;
  return enterDevice(context, device);
}

struct DeviceLimits {
  int capability; ///< 90 for Hopper.
  int smCount, sharedBytes;
};

KxStatus getLimits(KxContext &context, cu::Device device, DeviceLimits &limits);

/// What code was compiled for, from a name such as "sm_90a".
struct CodeTarget {
  explicit CodeTarget(const char *chip);

  /// PTX runs on its own and every later chip, but "sm_90a" only on its own.
  bool runsOn(int gpu) const {
    return isSpecific ? gpu == capability : gpu >= capability;
  }

  long capability;
  bool isSpecific;
};

KxStatus isCapturing(KxContext &context, bool &capturing);

/// While it lives, the thread's one-time set-up does not abort the capture of a
/// graph, be it this thread's or another's.
class RelaxedCapture {
public:
  RelaxedCapture()
      : isRelaxed(driver().exchangeCaptureMode(&mode) == cu::Result::Success) {}
  ~RelaxedCapture() {
    if (isRelaxed)
      driver().exchangeCaptureMode(&mode);
  }
  RelaxedCapture(const RelaxedCapture &) = delete;
  RelaxedCapture &operator=(const RelaxedCapture &) = delete;

private:
  cu::CaptureMode mode = cu::CaptureMode::Relaxed;
  bool isRelaxed;
};

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_DEVICE_H

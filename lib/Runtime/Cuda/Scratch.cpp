//===- Scratch.cpp - cuBLASLt's scratch for a caller with none ------------===//

#include "Cuda/Scratch.h"
#include "Cuda/Device.h"

#include <map>

using namespace kx::runtime;

/// What cuBLASLt asks for on Hopper.
constexpr int64_t scratchBytes = 32 << 20;
/// Nothing tells when a stream is gone, so this bounds what is kept for them.
constexpr size_t maxStreams = 16;

namespace {
struct Scratch {
  void *data = nullptr;
  std::mutex inUse;
};
} // namespace

/// Streams are known by their ids, as the driver reuses handles.
static Scratch *findScratch(unsigned long long streamId) {
  static constinit std::mutex mutex;
  static auto &scratches = *new std::map<unsigned long long, Scratch>;
  std::lock_guard lock(mutex);
  if (scratches.size() == maxStreams && !scratches.contains(streamId))
    return nullptr;
  return &scratches[streamId];
}

KxStatus kx::runtime::lendScratch(KxContext &context, Gemm &gemm,
                                  ScratchLoan &loan) {
  bool capturing = false;
  unsigned long long streamId = 0;
  if (gemm.scratch || isCapturing(context, capturing) || capturing ||
      check(context, driver().getStreamId(context.stream, &streamId),
            "identify the stream"))
    return context.status;
  Scratch *scratch = findScratch(streamId);
  if (!scratch)
    return KX_SUCCESS;

  loan = ScratchLoan(scratch->inUse);
  if (!scratch->data) {
    RelaxedCapture relaxed;
    void *data = nullptr;
    cu::Result result = driver().allocate(&data, scratchBytes);
    if (result == cu::Result::OutOfMemory ||
        check(context, result, "allocate cuBLASLt's scratch"))
      return context.status;
    scratch->data = data;
  }
  gemm.scratch = scratch->data;
  gemm.scratchBytes = scratchBytes;
  return KX_SUCCESS;
}

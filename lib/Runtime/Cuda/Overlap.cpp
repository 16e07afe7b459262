//===- Overlap.cpp - The side stream of a kx.overlap ----------------------===//

#include "Cuda/CudaBackend.h"
#include "Cuda/Device.h"

#include <map>
#include <mutex>

using namespace kx::runtime;

/// Nothing tells when a stream is gone, so this bounds what is kept for them.
/// On any further stream the regions run one after the other.
constexpr size_t maxStreams = 256;

namespace {
struct Side {
  cu::Stream stream = nullptr;
  cu::Event event = nullptr;
};
} // namespace

static KxStatus create(KxContext &context, Side &side) {
  RelaxedCapture relaxed;
  const cu::Api &api = driver();
  int least = 0, greatest = 0;
  if (!side.event &&
      check(context, api.createEvent(&side.event, cu::eventWithoutTiming),
            "create an event"))
    return context.status;
  if (check(context, api.getPriorityRange(&least, &greatest),
            "read the range of stream priorities"))
    return context.status;
  return check(context,
               api.createStream(&side.stream, cu::streamNonBlocking, greatest),
               "create a side stream");
}

/// Each of the caller's streams has its own, so that they stay independent and
/// can be captured apart. Null on failure, or past the bound.
static Side *findSide(KxContext &context) {
  std::pair<unsigned long long, void *> key{0, context.stream};
  if (enterDevice(context) ||
      check(context, driver().getContextId(nullptr, &key.first),
            "identify the CUDA context"))
    return nullptr;

  static constinit std::mutex mutex;
  static auto &sides = *new std::map<decltype(key), Side>;
  std::lock_guard lock(mutex);
  if (sides.size() == maxStreams && !sides.contains(key))
    return nullptr;
  Side &side = sides[key];
  return side.stream || !create(context, side) ? &side : nullptr;
}

/// Makes `waiter` wait for what `source` holds now. Threads that share a stream
/// share the event, so no other record may come in between.
static KxStatus follow(KxContext &context, cu::Stream waiter, cu::Stream source,
                       cu::Event event) {
  static constinit std::mutex mutex;
  std::lock_guard lock(mutex);
  cu::Result result = driver().recordEvent(event, source);
  if (result == cu::Result::Success)
    result = driver().holdStream(waiter, event, 0);
  return check(context, result, "order two streams");
}

bool CudaBackend::enterRegion(KxContext &context, KxOverlap &overlap,
                              bool isFirst) {
  context.stream = overlap.stream;
  if (!isFirst || context.status)
    return isFirst;
  Side *side = findSide(context);
  if (side && !follow(context, side->stream, overlap.stream, side->event)) {
    overlap.side = side;
    context.stream = side->stream;
  }
  return true;
}

void CudaBackend::joinRegions(KxContext &context, KxOverlap &overlap) {
  context.stream = overlap.stream;
  if (const auto *side = static_cast<Side *>(overlap.side))
    follow(context, overlap.stream, side->stream, side->event);
}

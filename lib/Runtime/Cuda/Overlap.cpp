//===- Overlap.cpp - The side stream of a kx.overlap ----------------------===//

#include "Cuda/Capture.h"
#include "Cuda/CudaBackend.h"
#include "Cuda/Recorder.h"
#include "Cuda/StreamContext.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <thread>

using namespace kx::runtime;

/// Nothing tells when a stream is gone, so past this many the side stream that
/// has been idle the longest changes hands.
constexpr size_t maxSides = 256;

namespace {
struct Owner {
  ContextId context;
  void *stream = nullptr;
  /// Set for the one handle that means another stream in each thread.
  std::thread::id thread;
  /// Of the side stream.
  int priority = 0;

  bool operator==(const Owner &) const = default;
};

struct Side {
  Owner owner;
  cu::Stream stream = nullptr;
  cu::Event event = nullptr;
  /// The overlaps that have forked it, and not yet joined.
  std::atomic<int> users = 0;
};
} // namespace

static KxStatus create(KxContext &context, Side &side) {
  RelaxedCapture relaxed;
  ContextScope scope(context, side.owner.context);
  const cu::Api &api = driver();
  if (context.status ||
      (!side.event &&
       check(context, api.createEvent(&side.event, cu::eventWithoutTiming),
             "create an event")))
    return context.status;
  return check(context,
               api.createStream(&side.stream, cu::streamNonBlocking,
                                side.owner.priority),
               "create a side stream");
}

/// A side stream stays in a capture until that ends, long after its join.
static bool isIdle(const Side &side) {
  cu::CaptureStatus status = cu::CaptureStatus::None;
  return side.users == 0 &&
         (!side.stream || (driver().getCaptureStatus(side.stream, &status) ==
                               cu::Result::Success &&
                           status == cu::CaptureStatus::None));
}

/// Each of the caller's streams has its own, so that they stay independent and
/// can be captured apart. Null on failure, or if none is to be had.
static Side *takeSide(KxContext &context, bool isEqual) {
  StreamContext where;
  if (findStreamContext(context, where))
    return nullptr;
  Owner owner{where.id, context.stream};
  int least = 0;
  if (check(context,
            isEqual
                ? driver().getStreamPriority(context.stream, &owner.priority)
                : driver().getPriorityRange(&least, &owner.priority),
            "read the priorities of streams"))
    return nullptr;
  if (reinterpret_cast<uintptr_t>(context.stream) == cu::streamPerThread)
    owner.thread = std::this_thread::get_id();

  static constinit std::mutex mutex;
  // The most recently used last.
  static auto &sides = *new std::list<Side>;
  std::lock_guard lock(mutex);
  auto side = std::ranges::find(sides, owner, &Side::owner);
  if (side == sides.end()) {
    if (sides.size() == maxSides)
      sides.remove_if([](const Side &other) {
        return other.users == 0 && !other.owner.context.isAlive();
      });
    side = sides.size() < maxSides ? sides.emplace(sides.end()) : sides.end();
  }
  if (side == sides.end())
    side = std::ranges::find_if(sides, [&](const Side &other) {
      return other.owner.context == owner.context &&
             other.owner.priority == owner.priority && isIdle(other);
    });
  if (side == sides.end())
    return nullptr;
  side->owner = owner;
  sides.splice(sides.end(), sides, side);
  if (!side->stream && create(context, *side))
    return nullptr;
  ++side->users;
  return &*side;
}

/// Makes `waiter` wait for what `source` holds now. Threads that share a stream
/// share the event, so no other record may come in between.
static KxStatus follow(KxContext &context, cu::Stream waiter, cu::Stream source,
                       cu::Event event) {
  if (Recorder *recorder = Recorder::getActive())
    recorder->addWait(waiter, source);
  static constinit std::mutex mutex;
  std::lock_guard lock(mutex);
  cu::Result result = driver().recordEvent(event, source);
  if (result == cu::Result::Success)
    result = driver().holdStream(waiter, event, 0);
  return check(context, result, "order two streams");
}

/// Notes that a region begins or ends. Returns whether nothing is to be
/// enqueued.
static bool passEdge() {
  if (Recorder *recorder = Recorder::getActive())
    recorder->addEdge();
  Rehearsal *rehearsal = Rehearsal::getActive();
  if (rehearsal)
    rehearsal->take({});
  return rehearsal;
}

bool CudaBackend::enterRegion(KxContext &context, KxOverlap &overlap,
                              bool isFirst, bool isEqual) {
  context.stream = overlap.stream;
  if (passEdge() || !isFirst || context.status)
    return isFirst;
  Side *side = takeSide(context, isEqual);
  if (!side)
    return true;
  if (follow(context, side->stream, overlap.stream, side->event)) {
    --side->users;
  } else {
    overlap.side = side;
    context.stream = side->stream;
  }
  return true;
}

void CudaBackend::joinRegions(KxContext &context, KxOverlap &overlap) {
  context.stream = overlap.stream;
  passEdge();
  if (auto *side = static_cast<Side *>(overlap.side)) {
    follow(context, overlap.stream, side->stream, side->event);
    --side->users;
  }
}

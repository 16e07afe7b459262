//===- FakeContexts.cpp - The fake driver's contexts, streams and events --===//

#include "FakeCuda.h"

#include <algorithm>
#include <list>
#include <utility>

using namespace fake;
using cu::Result;
using enum cu::Result;

namespace {
struct Stream {
  /// The id, or for a side stream its priority.
  int number;
  Context *context;
  unsigned long long contextId;
};

struct Event {
  const Context *context;
  double time = 0;
};
} // namespace

// The runtime remembers these from one test to the next.
static Context primaries[] = {{0}, {1}, {2}, {3}, {4}, {5}};
static auto &contexts = *new std::list<Context>;
static auto &events = *new std::list<Event>;
static auto &streams = *new std::map<cu::Stream, std::unique_ptr<Stream>>;

/// The thread's context, and the one below it.
static thread_local Context *current, *below;

Context *fake::getPrimaryContext(cu::Device device) {
  return &primaries[device];
}

void fake::setDevice(cu::Device device) {
  current = device < 0 ? nullptr : getPrimaryContext(device);
}

cu::Device fake::getDevice() { return current ? current->device : -1; }

Context *fake::createContext(Context limits) {
  Call call(__func__);
  static unsigned long long lastId = 1 << 20;
  limits.id = ++lastId;
  auto dead = std::ranges::find(contexts, true, &Context::isDestroyed);
  return dead != contexts.end() ? &(*dead = limits)
                                : &contexts.emplace_back(limits);
}

void fake::destroyContext(Context *context) {
  Call call(__func__);
  context->isDestroyed = true;
}

static cu::Stream addStream(int number, Context *context) {
  auto stream = std::make_unique<Stream>(number, context, context->id);
  cu::Stream handle = stream.get();
  streams[handle] = std::move(stream);
  return handle;
}

cu::Stream fake::createStream(Context *context) {
  Call call(__func__);
  return addStream((1 << 20) + static_cast<int>(streams.size()), context);
}

Context *fake::getContext(cu::Stream stream) {
  static Context destroyed{.isDestroyed = true};
  auto found = streams.find(stream);
  if (found == streams.end())
    return current;
  const Stream &known = *found->second;
  return known.context->id == known.contextId ? known.context : &destroyed;
}

bool fake::isUrgent(cu::Stream stream) {
  return streams.contains(stream) && streams[stream]->number < 0;
}

static Result checkAlive(const Context *context) {
  return !context               ? invalidContext
         : context->isDestroyed ? contextDestroyed
                                : Success;
}

#define REQUIRE_ALIVE(context)                                                 \
  if (Result result = checkAlive(context); result != Success)                  \
  return result

/// The context whose events a stream of `context` can record.
static const Context *getFamily(const Context *context) {
  return context->isGreen ? getPrimaryContext(context->device) : context;
}

extern "C" {

Result cuDevicePrimaryCtxRetain(void **context, int device) {
  FAKE_CALL(Result);
  return give(context, getPrimaryContext(device));
}
Result cuCtxGetCurrent(void **context) {
  FAKE_CALL(Result);
  return give(context, current);
}
Result cuCtxSetCurrent(Context *context) {
  FAKE_CALL(Result);
  return give(&current, context);
}
Result cuCtxPushCurrent_v2(Context *context) {
  FAKE_CALL(Result);
  REQUIRE_ALIVE(context);
  if (below)
    state.violations.emplace_back("a context was never popped");
  below = std::exchange(current, context);
  return Success;
}
Result cuCtxPopCurrent_v2(void **) {
  Call call(__func__);
  current = std::exchange(below, nullptr);
  return static_cast<Result>(call.failure);
}
Result cuCtxGetDevice(int *device) {
  FAKE_CALL(Result);
  REQUIRE_ALIVE(current);
  return give(device, current->device);
}
/// A test that changes a GPU's chip gets a new primary context with it.
Result cuCtxGetId(Context *context, unsigned long long *id) {
  FAKE_CALL(Result);
  REQUIRE_ALIVE(context);
  return give(id, context->id
                      ? context->id
                      : getCapability(context->device) * 8 + context->device);
}
Result cuCtxGetDevResource(Context *context, cu::Resource *resource,
                           cu::ResourceType) {
  FAKE_CALL(Result);
  REQUIRE_ALIVE(context);
  return give(&resource->smCount, context->smCount);
}
Result cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  FAKE_CALL(Result);
  *least = 0;
  return give(greatest, -5);
}

Result cuStreamGetCtx(void *stream, void **context) {
  FAKE_CALL(Result);
  REQUIRE_ALIVE(getContext(stream));
  return getContext(stream)->isGreen && state.hidesGreenContexts
             ? NotSupported
             : give(context, getContext(stream));
}
/// A green context's own handle is one byte into its context.
Result cuStreamGetGreenCtx(void *stream, char **green) {
  FAKE_CALL(Result);
  return give(green, reinterpret_cast<char *>(getContext(stream)) + 1);
}
Result cuCtxFromGreenCtx(void **context, char *green) {
  FAKE_CALL(Result);
  return give(context, green - 1);
}
Result cuStreamSynchronize(void *) {
  FAKE_CALL(Result);
  return getCapture() ? captureUnsupported : Success;
}
/// The stream belongs to the thread's context, and points to its priority.
Result cuStreamCreateWithPriority(void **stream, unsigned, int priority) {
  FAKE_CALL(Result);
  call.markUnsafe();
  REQUIRE_ALIVE(current);
  ++state.streams;
  return give(stream, addStream(priority, current));
}
Result cuStreamGetPriority(void *stream, int *priority) {
  FAKE_CALL(Result);
  return give(priority, isUrgent(stream) ? streams[stream]->number : 0);
}
Result cuStreamWaitEvent(void *stream, void *event, unsigned) {
  FAKE_CALL(Result);
  REQUIRE_ALIVE(getContext(stream));
  if (state.takesNotes)
    state.waits.emplace_back(stream, state.eventStreams.at(event));
  return Success;
}
/// A test's stream points to its id.
Result cuStreamGetId(void *stream, unsigned long long *id) {
  FAKE_CALL(Result);
  return give(id, stream ? *static_cast<int *>(stream) : 0);
}
Result cuStreamIsCapturing(void *stream, cu::CaptureStatus *status) {
  FAKE_CALL(Result);
  REQUIRE_ALIVE(getContext(stream));
  return give(status, static_cast<cu::CaptureStatus>(getCapture() != nullptr));
}

Result cuEventCreate(Event **event, unsigned) {
  FAKE_CALL(Result);
  REQUIRE_ALIVE(current);
  ++state.events;
  return give(event, &events.emplace_back(getFamily(current)));
}
Result cuEventDestroy_v2(Event *event) {
  Call call(__func__);
  --state.events;
  state.eventStreams.erase(event);
  events.remove_if([&](const Event &each) { return &each == event; });
  return static_cast<Result>(call.failure);
}
Result cuEventRecord(Event *event, void *stream) {
  FAKE_CALL(Result);
  REQUIRE_ALIVE(getContext(stream));
  if (getFamily(getContext(stream)) != event->context)
    return invalidHandle;
  state.eventStreams[event] = stream;
  return give(&event->time, state.clock);
}
Result cuEventSynchronize(void *) {
  FAKE_CALL(Result);
  return getCapture() ? captureUnsupported : Success;
}
Result cuEventElapsedTime(float *milliseconds, Event *start, Event *stop) {
  FAKE_CALL(Result);
  return give(milliseconds, static_cast<float>(stop->time - start->time));
}

} // extern "C"

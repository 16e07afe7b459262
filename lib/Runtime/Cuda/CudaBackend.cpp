//===- CudaBackend.cpp - A GPU's memory and timers ------------------------===//

#include "Cuda/CudaBackend.h"
#include "Cuda/Capture.h"
#include "Cuda/Recorder.h"
#include "Cuda/StreamContext.h"

#include <cinttypes>

using namespace kx::runtime;

namespace {
/// What a GPU's KxTimer is.
struct Events {
  cu::Event start = nullptr, stop = nullptr;
};
} // namespace

static Events *unwrap(KxTimer *timer) {
  return reinterpret_cast<Events *>(timer);
}

KxStatus CudaBackend::allocate(KxContext &context, int64_t bytes,
                               void *&pointer) {
  if (enterDevice(context))
    return context.status;
  cu::Result result = driver().allocate(&pointer, bytes);
  size_t freeBytes = 0, totalBytes = 0;
  if (result == cu::Result::OutOfMemory &&
      driver().getMemoryInfo(&freeBytes, &totalBytes) == cu::Result::Success)
    return fail(context, KX_OUT_OF_MEMORY,
                "out of GPU memory: asked for %" PRId64
                " bytes, with %zu of %zu free",
                bytes, freeBytes, totalBytes);
  if (result != cu::Result::Success)
    return failDriver(context, result,
                      "allocate " + std::to_string(bytes) +
                          " bytes of GPU memory");
  return KX_SUCCESS;
}

KxStatus CudaBackend::deallocate(KxContext &context, void *pointer) {
  if (enterDevice(context))
    return context.status;
  return check(context, driver().deallocate(pointer), "free GPU memory");
}

KxStatus CudaBackend::upload(KxContext &context, void *destination,
                             const void *source, int64_t bytes) {
  if (!admitOtherWork())
    return KX_SUCCESS;
  bool capturing = false;
  if (enterDevice(context) || isCapturing(context, capturing))
    return context.status;
  // A graph reads the source at each launch, and may outlive its program.
  if (capturing) {
    auto copy =
        std::make_shared<std::string>(static_cast<const char *>(source), bytes);
    source = copy->data();
    keepWithCapture(context.stream, std::move(copy));
  }
  return check(context,
               driver().upload(destination, source, bytes, context.stream),
               "copy to the GPU");
}

KxStatus CudaBackend::download(KxContext &context, void *destination,
                               const void *source, int64_t bytes) {
  if (enterDevice(context))
    return context.status;
  return check(context,
               driver().download(destination, source, bytes, context.stream),
               "copy from the GPU");
}

KxStatus CudaBackend::synchronize(KxContext &context) {
  if (enterDevice(context))
    return context.status;
  return check(context, driver().synchronize(context.stream),
               "finish the stream's work");
}

KxStatus CudaBackend::createTimer(KxContext &context, KxTimer *&timer) {
  StreamContext where;
  if (findStreamContext(context, where))
    return context.status;
  ContextScope scope(context, where.id);
  Events events;
  if (context.status ||
      check(context, driver().createEvent(&events.start, 0), "create an event"))
    return context.status;
  if (check(context, driver().createEvent(&events.stop, 0), "create an event"))
    driver().destroyEvent(events.start);
  else
    timer = reinterpret_cast<KxTimer *>(new Events(events));
  return context.status;
}

KxStatus CudaBackend::destroyTimer(KxContext &context, KxTimer *timer) {
  if (enterDevice(context) == KX_SUCCESS)
    for (cu::Event event : {unwrap(timer)->start, unwrap(timer)->stop})
      check(context, driver().destroyEvent(event), "destroy an event");
  delete unwrap(timer);
  return context.status;
}

static KxStatus record(KxContext &context, cu::Event event) {
  if (enterDevice(context))
    return context.status;
  return check(context, driver().recordEvent(event, context.stream),
               "record an event");
}

KxStatus CudaBackend::startTimer(KxContext &context, KxTimer *timer) {
  return record(context, unwrap(timer)->start);
}

KxStatus CudaBackend::stopTimer(KxContext &context, KxTimer *timer,
                                double &milliseconds) {
  auto [start, stop] = *unwrap(timer);
  float elapsed = 0;
  if (record(context, stop) ||
      check(context, driver().waitForEvent(stop), "finish the stream's work") ||
      check(context, driver().getElapsedTime(&elapsed, start, stop),
            "read a timer"))
    return context.status;
  milliseconds = elapsed;
  return KX_SUCCESS;
}

Backend &kx::runtime::cudaBackend() {
  static Backend &backend = *new CudaBackend;
  return backend;
}

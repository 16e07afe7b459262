//===- Runtime.cpp - Handing a host's requests to the back end ------------===//

#include "Backend.h"
#include "Types.h"

#include <cinttypes>

using namespace kx::runtime;

/// Starts a call that stands alone. Null on failure.
static Backend *begin(KxContext *context) {
  kxBegin(context, KX_ABI_VERSION, context->device);
  return backendOf(*context);
}

/// The same, but also null if there are no bytes to work on.
static Backend *begin(KxContext *context, int64_t bytes) {
  Backend *backend = begin(context);
  if (bytes < 0)
    fail(*context, KX_INVALID_ARGUMENT,
         "a size of %" PRId64 " bytes is negative", bytes);
  return bytes > 0 ? backend : nullptr;
}

/// Frees `resource` in a copy of the context, so an earlier failure survives.
template <typename T>
static KxStatus release(KxContext *context, T *resource,
                        KxStatus (Backend::*method)(KxContext &, T *)) {
  if (!resource)
    return KX_SUCCESS;
  KxContext own = *context;
  if (Backend *backend = begin(&own))
    (backend->*method)(own, resource);
  if (own.status)
    fail(*context, own.status, "%s", own.message);
  return own.status;
}

void kxInitContext(KxContext *context, KxDevice device) {
  *context = {.version = KX_ABI_VERSION, .device = device};
}

int64_t kxGetElementBytes(KxType type) { return bytesOf(type); }

KxStatus kxAllocate(KxContext *context, int64_t bytes, void **pointer) {
  *pointer = nullptr;
  Backend *backend = begin(context, bytes);
  return backend ? backend->allocate(*context, bytes, *pointer)
                 : context->status;
}

KxStatus kxFree(KxContext *context, void *pointer) {
  return release(context, pointer, &Backend::deallocate);
}

KxStatus kxUpload(KxContext *context, void *destination, const void *source,
                  int64_t bytes) {
  Backend *backend = begin(context, bytes);
  if (!backend || backend->upload(*context, destination, source, bytes))
    return context->status;
  return backend->synchronize(*context);
}

KxStatus kxDownload(KxContext *context, void *destination, const void *source,
                    int64_t bytes) {
  Backend *backend = begin(context, bytes);
  if (!backend || backend->download(*context, destination, source, bytes))
    return context->status;
  return backend->synchronize(*context);
}

KxStatus kxSynchronize(KxContext *context) {
  Backend *backend = begin(context);
  return backend ? backend->synchronize(*context) : context->status;
}

KxStatus kxCreateTimer(KxContext *context, KxTimer **timer) {
  *timer = nullptr;
  Backend *backend = begin(context);
  return backend ? backend->createTimer(*context, *timer) : context->status;
}

KxStatus kxDestroyTimer(KxContext *context, KxTimer *timer) {
  return release(context, timer, &Backend::destroyTimer);
}

KxStatus kxStartTimer(KxContext *context, KxTimer *timer) {
  Backend *backend = begin(context);
  return backend ? backend->startTimer(*context, timer) : context->status;
}

KxStatus kxStopTimer(KxContext *context, KxTimer *timer, double *milliseconds) {
  Backend *backend = begin(context);
  return backend ? backend->stopTimer(*context, timer, *milliseconds)
                 : context->status;
}

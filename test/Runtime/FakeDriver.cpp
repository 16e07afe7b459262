//===- FakeDriver.cpp - A libcuda whose device memory is the host's -------===//

#include "FakeCuda.h"

#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>
#include <set>

using namespace fake;
using cu::Result;
using enum cu::Result;

State fake::state;
static std::recursive_mutex mutex;
static thread_local cu::CaptureMode captureMode;

// ThreadSanitizer defines these.
#define FOR_EACH_ANNOTATION(X, When)                                           \
  X(AnnotateIgnoreSync##When)                                                  \
  X(AnnotateIgnoreReads##When) X(AnnotateIgnoreWrites##When)
#define DECLARE(name) extern "C" [[gnu::weak]] void name(const char *, int);
#define ANNOTATE(name)                                                         \
  if (name)                                                                    \
    name(__FILE__, __LINE__);
FOR_EACH_ANNOTATION(DECLARE, Begin)
FOR_EACH_ANNOTATION(DECLARE, End)

Call::Call(const char *function) : function(function) {
  FOR_EACH_ANNOTATION(ANNOTATE, Begin)
  mutex.lock();
  ++state.calls[function];
  if (state.failures.contains(function))
    failure = state.failures[function];
  if (++state.callCount == state.failingCall) {
    state.failedFunction = function;
    failure = 999;
  }
}

Call::~Call() {
  mutex.unlock();
  FOR_EACH_ANNOTATION(ANNOTATE, End)
}

void Call::markUnsafe() const {
  if (state.capturing && captureMode != cu::CaptureMode::Relaxed)
    state.unsafeCalls.emplace_back(function);
}

int &fake::currentDevice() {
  thread_local int device = -1;
  return device;
}

namespace {
struct Library {
  std::string image;
  char *log;
  /// Pairs of this library and a name.
  std::set<std::pair<Library *, std::string>> kernels;
};
using Kernel = std::pair<Library *, std::string>;
} // namespace

std::string fake::getKernelName(cu::Kernel kernel) {
  return static_cast<Kernel *>(kernel)->second;
}

constexpr auto invalidDevice = static_cast<Result>(101);
constexpr auto invalidContext = static_cast<Result>(201);
constexpr auto captureUnsupported = static_cast<Result>(900);

template <typename T, typename Value>
static Result give(T *result, Value value) {
  *result = value;
  return Success;
}

extern "C" {

Result cuInit(unsigned) {
  FAKE_CALL(Result);
  return Success;
}
Result cuDriverGetVersion(int *version) {
  FAKE_CALL(Result);
  return give(version, 13000);
}
Result cuGetErrorName(Result, const char **name) {
  return give(name, "CUDA_ERROR_FAKE");
}
Result cuGetErrorString(Result, const char **text) {
  return give(text, "a fake fault");
}
Result cuDeviceGet(int *device, int ordinal) {
  FAKE_CALL(Result);
  return ordinal < 2 ? give(device, ordinal) : invalidDevice;
}
Result cuDeviceGetName(char *name, int bytes, int) {
  FAKE_CALL(Result);
  std::strncpy(name, "Fake GPU", bytes);
  return Success;
}
Result cuDeviceGetAttribute(int *value, cu::DeviceAttribute attribute,
                            int device) {
  FAKE_CALL(Result);
  auto other = state.otherCapabilities.find(device);
  int capability =
      other == state.otherCapabilities.end() ? state.capability : other->second;
  using enum cu::DeviceAttribute;
  std::map<cu::DeviceAttribute, int> values = {{SmCount, 132},
                                               {Major, capability / 10},
                                               {Minor, capability % 10},
                                               {SharedBytesOptIn, 232448}};
  return give(value, values.at(attribute));
}

/// A context points to its device's number.
static int contexts[] = {0, 1};

Result cuDevicePrimaryCtxRetain(void **context, int device) {
  FAKE_CALL(Result);
  return give(context, &contexts[device]);
}
Result cuCtxGetCurrent(void **context) {
  FAKE_CALL(Result);
  return give(context,
              currentDevice() < 0 ? nullptr : &contexts[currentDevice()]);
}
Result cuCtxSetCurrent(int *context) {
  FAKE_CALL(Result);
  return give(&currentDevice(), *context);
}
Result cuCtxGetDevice(int *device) {
  FAKE_CALL(Result);
  return currentDevice() < 0 ? invalidContext : give(device, currentDevice());
}

Result cuCtxGetId(void *, unsigned long long *id) {
  FAKE_CALL(Result);
  return give(id, currentDevice());
}
Result cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  FAKE_CALL(Result);
  *least = 0;
  return give(greatest, -5);
}

Result cuMemGetInfo_v2(size_t *freeBytes, size_t *totalBytes) {
  FAKE_CALL(Result);
  *totalBytes = size_t(2) << 30;
  return give(freeBytes, state.freeBytes);
}
Result cuMemAlloc_v2(void **pointer, size_t bytes) {
  FAKE_CALL(Result);
  if (state.capturing)
    return captureUnsupported;
  if (bytes > state.freeBytes || posix_memalign(pointer, 256, bytes))
    return OutOfMemory;
  ++state.allocations;
  return Success;
}
/// Whatever frees does so even when it reports a failure.
Result cuMemFree_v2(void *pointer) {
  Call call(__func__);
  call.markUnsafe();
  --state.allocations;
  std::free(pointer);
  return static_cast<Result>(call.failure);
}
Result cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *) {
  FAKE_CALL(Result);
  std::memcpy(to, from, bytes);
  return Success;
}
Result cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *) {
  FAKE_CALL(Result);
  std::memcpy(to, from, bytes);
  return Success;
}

Result cuStreamSynchronize(void *) {
  FAKE_CALL(Result);
  return state.capturing ? captureUnsupported : Success;
}
/// The stream points to its priority.
Result cuStreamCreateWithPriority(void **stream, unsigned, int priority) {
  FAKE_CALL(Result);
  call.markUnsafe();
  static std::list<int> streams;
  ++state.streams;
  return give(stream, &streams.emplace_back(priority));
}
Result cuStreamWaitEvent(void *stream, void *event, unsigned) {
  FAKE_CALL(Result);
  if (state.takesNotes)
    state.waits.emplace_back(stream, state.eventStreams.at(event));
  return Success;
}
/// A test's stream points to its id.
Result cuStreamGetId(void *stream, unsigned long long *id) {
  FAKE_CALL(Result);
  return give(id, stream ? *static_cast<int *>(stream) : 0);
}
Result cuStreamIsCapturing(void *, cu::CaptureStatus *status) {
  FAKE_CALL(Result);
  return give(status, static_cast<cu::CaptureStatus>(state.capturing));
}
Result cuThreadExchangeStreamCaptureMode(cu::CaptureMode *mode) {
  std::swap(*mode, captureMode);
  return Success;
}

Result cuEventCreate(void **event, unsigned) {
  FAKE_CALL(Result);
  ++state.events;
  return give(event, new double);
}
Result cuEventDestroy_v2(void *event) {
  Call call(__func__);
  --state.events;
  state.eventStreams.erase(event);
  delete static_cast<double *>(event);
  return static_cast<Result>(call.failure);
}
Result cuEventRecord(void *event, void *stream) {
  FAKE_CALL(Result);
  state.eventStreams[event] = stream;
  return give(static_cast<double *>(event), state.clock);
}
Result cuEventSynchronize(void *) {
  FAKE_CALL(Result);
  return state.capturing ? captureUnsupported : Success;
}
Result cuEventElapsedTime(float *milliseconds, double *start, double *stop) {
  FAKE_CALL(Result);
  return give(milliseconds, static_cast<float>(*stop - *start));
}

Result cuLibraryLoadData(void **library, const char *image, cu::JitOption *,
                         void **optionValues, unsigned, int *, void **,
                         unsigned) {
  FAKE_CALL(Result);
  call.markUnsafe();
  ++state.libraries;
  return give(library, new Library{image, static_cast<char *>(*optionValues)});
}
Result cuLibraryUnload(Library *library) {
  Call call(__func__);
  --state.libraries;
  delete library;
  return static_cast<Result>(call.failure);
}
Result cuLibraryGetKernel(const void **kernel, Library *library,
                          const char *name) {
  FAKE_CALL(Result);
  return give(kernel, &*library->kernels.emplace(library, name).first);
}
/// As with lazy loading, this is where an image that starts with "bad" fails.
Result cuKernelGetFunction(void **function, Kernel *kernel) {
  FAKE_CALL(Result);
  call.markUnsafe();
  if (!kernel->first->image.starts_with("bad"))
    return give(function, kernel);
  std::strcpy(kernel->first->log, "line 1 is bad");
  return NoBinaryForGpu;
}
Result cuKernelSetAttribute(cu::KernelAttribute attribute, int value, void *,
                            int device) {
  FAKE_CALL(Result);
  return give(&state.kernelAttributes[{device, attribute}], value);
}
Result cuTensorMapEncodeTiled(void *, int type, uint32_t rank, void *,
                              const uint64_t *sizes, const uint64_t *strides,
                              const uint32_t *box) {
  FAKE_CALL(Result);
  state.map = {static_cast<uint64_t>(type)};
  state.map.insert(state.map.end(), sizes, sizes + rank);
  state.map.insert(state.map.end(), strides, strides + rank - 1);
  state.map.insert(state.map.end(), box, box + rank);
  return Success;
}
Result cuLaunchKernelEx(const cu::LaunchConfig *config, Kernel *kernel,
                        void **arguments, void **) {
  FAKE_CALL(Result);
  Launch launch{kernel->first->image, kernel->second, *config, {}, arguments};
  for (unsigned i = 0; i < config->attributeCount; ++i) {
    const auto &[id, value] = config->attributes[i];
    launch.attributes[id].assign(value, value + 3);
  }
  if (state.takesNotes)
    state.launches.push_back(launch);
  return Success;
}

} // extern "C"

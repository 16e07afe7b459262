//===- FakeDriver.cpp - A libcuda whose device memory is the host's -------===//

#include "FakeCuda.h"

#include <cstdlib>
#include <cstring>
#include <list>
#include <set>

using namespace fake;
using cu::Result;
using enum cu::Result;

State fake::state;
std::recursive_mutex fake::mutex;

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
Result cuDriverGetVersion(int *version) { return give(version, 13000); }
Result cuGetErrorName(Result, const char **name) {
  return give(name, "CUDA_ERROR_FAKE");
}
Result cuGetErrorString(Result, const char **text) {
  return give(text, "a fake fault");
}
Result cuDeviceGet(int *device, int ordinal) { return give(device, ordinal); }
Result cuDeviceGetName(char *name, int bytes, int) {
  std::strncpy(name, "Fake GPU", bytes);
  return Success;
}
Result cuDeviceGetAttribute(int *value, cu::DeviceAttribute attribute, int) {
  FAKE_CALL(Result);
  using enum cu::DeviceAttribute;
  std::map<cu::DeviceAttribute, int> values = {{SmCount, 132},
                                               {Major, state.capability / 10},
                                               {Minor, state.capability % 10},
                                               {SharedBytesOptIn, 232448}};
  return give(value, values.at(attribute));
}

Result cuDevicePrimaryCtxRetain(void **context, int) {
  FAKE_CALL(Result);
  return give(context, &state);
}
Result cuCtxGetCurrent(void **context) {
  return give(context, currentDevice() < 0 ? nullptr : &state);
}
Result cuCtxSetCurrent(void *) { return give(&currentDevice(), 0); }
Result cuCtxGetDevice(int *device) {
  FAKE_CALL(Result);
  return currentDevice() < 0 ? invalidContext : give(device, currentDevice());
}

Result cuCtxGetId(void *, unsigned long long *id) {
  return give(id, currentDevice());
}
Result cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  *least = 0;
  return give(greatest, -5);
}

Result cuMemGetInfo_v2(size_t *freeBytes, size_t *totalBytes) {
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
Result cuMemFree_v2(void *pointer) {
  FAKE_CALL(Result);
  --state.allocations;
  std::free(pointer);
  return Success;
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
  static std::list<int> streams;
  return give(stream, &streams.emplace_back(priority));
}
Result cuStreamWaitEvent(void *stream, void *event, unsigned) {
  FAKE_CALL(Result);
  state.waits.emplace_back(stream, state.eventStreams.at(event));
  return Success;
}
/// A test's stream points to its id.
Result cuStreamGetId(void *stream, unsigned long long *id) {
  return give(id, stream ? *static_cast<int *>(stream) : 0);
}
Result cuStreamIsCapturing(void *, cu::CaptureStatus *status) {
  FAKE_CALL(Result);
  return give(status, static_cast<cu::CaptureStatus>(state.capturing));
}
Result cuThreadExchangeStreamCaptureMode(cu::CaptureMode *) { return Success; }

Result cuEventCreate(void **event, unsigned) {
  FAKE_CALL(Result);
  ++state.events;
  return give(event, new double);
}
Result cuEventDestroy_v2(void *event) {
  FAKE_CALL(Result);
  --state.events;
  delete static_cast<double *>(event);
  return Success;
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
  return give(milliseconds, static_cast<float>(*stop - *start));
}

Result cuLibraryLoadData(void **library, const char *image, cu::JitOption *,
                         void **optionValues, unsigned, int *, void **,
                         unsigned) {
  FAKE_CALL(Result);
  ++state.libraries;
  return give(library, new Library{image, static_cast<char *>(*optionValues)});
}
Result cuLibraryUnload(Library *library) {
  FAKE_CALL(Result);
  --state.libraries;
  delete library;
  return Success;
}
Result cuLibraryGetKernel(const void **kernel, Library *library,
                          const char *name) {
  FAKE_CALL(Result);
  return give(kernel, &*library->kernels.emplace(library, name).first);
}
/// As with lazy loading, this is where an image that starts with "bad" fails.
Result cuKernelGetFunction(void **function, Kernel *kernel) {
  FAKE_CALL(Result);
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
  state.launches.push_back(launch);
  return Success;
}

} // extern "C"

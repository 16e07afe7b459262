//===- HostBackend.cpp - The back end whose memory is the host's ----------===//

#include "Backend.h"
#include "Gemm.h"

#include <chrono>
#include <cinttypes>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

using namespace kx::runtime;

/// A host's KxTimer is the time at which it was started.
using Clock = std::chrono::steady_clock;
static Clock::time_point *unwrap(KxTimer *timer) {
  return reinterpret_cast<Clock::time_point *>(timer);
}

KxStatus HostBackend::allocate(KxContext &context, int64_t bytes,
                               void *&pointer) {
  if (posix_memalign(&pointer, KX_WORKSPACE_ALIGNMENT, bytes) == 0)
    return KX_SUCCESS;
  return fail(context, KX_OUT_OF_MEMORY,
              "out of host memory: asked for %" PRId64 " bytes, with %ld free",
              bytes, sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

KxStatus HostBackend::deallocate(KxContext &context, void *pointer) {
  std::free(pointer);
  return KX_SUCCESS;
}

KxStatus HostBackend::launch(KxContext &context, KxKernel &kernel,
                             const Launch &launch) {
  return fail(context, KX_INVALID_ARGUMENT,
              "cannot launch %s: the device 'cpu' runs no kernels",
              kernel.name);
}

KxStatus HostBackend::encode(KxContext &, const BoxSource &source,
                             KxTensorMap &map) {
  static_assert(sizeof source <= sizeof map);
  std::memcpy(&map, &source, sizeof source);
  return KX_SUCCESS;
}

KxStatus HostBackend::matmul(KxContext &context, const Gemm &gemm,
                             const char *&declined) {
  multiplyOnHost(gemm);
  return KX_SUCCESS;
}

KxStatus HostBackend::upload(KxContext &context, void *destination,
                             const void *source, int64_t bytes) {
  std::memcpy(destination, source, bytes);
  return KX_SUCCESS;
}

KxStatus HostBackend::download(KxContext &context, void *destination,
                               const void *source, int64_t bytes) {
  std::memcpy(destination, source, bytes);
  return KX_SUCCESS;
}

KxStatus HostBackend::synchronize(KxContext &context) { return KX_SUCCESS; }

KxStatus HostBackend::createTimer(KxContext &context, KxTimer *&timer) {
  timer = reinterpret_cast<KxTimer *>(new Clock::time_point(Clock::now()));
  return KX_SUCCESS;
}

KxStatus HostBackend::destroyTimer(KxContext &context, KxTimer *timer) {
  delete unwrap(timer);
  return KX_SUCCESS;
}

KxStatus HostBackend::startTimer(KxContext &context, KxTimer *timer) {
  *unwrap(timer) = Clock::now();
  return KX_SUCCESS;
}

KxStatus HostBackend::stopTimer(KxContext &context, KxTimer *timer,
                                double &milliseconds) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  milliseconds = Milliseconds(Clock::now() - *unwrap(timer)).count();
  return KX_SUCCESS;
}

Backend &kx::runtime::cpuBackend() {
  static Backend &backend = *new HostBackend;
  return backend;
}

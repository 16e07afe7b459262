//===- EmulateBackend.cpp - The emulator as a device of the runtime -------===//

#include "Heap.h"
#include "Machine.h"

#include <cinttypes>
#include <cstdlib>
#include <mutex>
#include <string_view>

namespace kx::runtime {
namespace {

/// The most that any supported chip gives a block.
constexpr int64_t kMaxSharedBytes = 227 << 10;
/// No chip holds more threads at once.
constexpr int64_t kMaxResidentThreads = 256 * 2048;

std::string_view getOrder() {
  const char *setting = std::getenv("KX_EMULATE_ORDER");
  return setting && *setting ? setting : "forward";
}

class EmulateBackend final : public HostBackend {
public:
  KxStatus allocate(KxContext &context, int64_t bytes,
                    void *&pointer) override {
    std::scoped_lock lock(mutex);
    return heap.allocate(context, bytes, pointer);
  }

  KxStatus deallocate(KxContext &context, void *pointer) override {
    std::scoped_lock lock(mutex);
    return heap.deallocate(context, pointer);
  }

  KxStatus launch(KxContext &context, KxKernel &kernel,
                  const Launch &launch) override {
    if (!kernel.hostEntry)
      return fail(context, KX_INVALID_ARGUMENT,
                  "kernel %s was not compiled for the emulator", kernel.name);
    if (launch.sharedBytes < 0 || launch.sharedBytes > kMaxSharedBytes)
      return fail(context, KX_DEVICE_ERROR,
                  "kernel %s asks for %" PRId64
                  " bytes of shared memory, but a block has at most %" PRId64,
                  kernel.name, launch.sharedBytes, kMaxSharedBytes);
    if (launch.cooperative &&
        launch.blocks * launch.threads > kMaxResidentThreads)
      return fail(context, KX_DEVICE_ERROR,
                  "kernel %s: %" PRId64 " blocks of %" PRId64
                  " threads cannot all be resident",
                  kernel.name, launch.blocks, launch.threads);

    std::string_view order = getOrder();
    if (order != "forward" && order != "reverse")
      return fail(context, KX_INVALID_ARGUMENT,
                  "KX_EMULATE_ORDER is '%s', but must be forward or reverse",
                  std::string(order).c_str());

    std::scoped_lock lock(mutex);
    emulator::Grid grid{context, kernel, launch, heap, order == "reverse"};
    return emulator::run(grid);
  }

  bool enterRegion(KxContext &, KxOverlap &, bool isFirst, bool) override {
    return isFirst != (getOrder() == "reverse");
  }

private:
  std::mutex mutex;
  emulator::Heap heap;
};

} // namespace

Backend &emulateBackend() {
  // Never destroyed, so that a host may free memory while the process exits.
  static auto *backend = new EmulateBackend;
  return *backend;
}

} // namespace kx::runtime

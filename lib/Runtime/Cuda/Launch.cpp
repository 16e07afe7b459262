//===- Launch.cpp - Launching a generated kernel on a GPU -----------------===//
//
// Once a kernel has run on a device, a launch takes no lock, allocates nothing
// and calls the driver twice.
//
//===----------------------------------------------------------------------===//

#include "Cuda/CudaBackend.h"
#include "Cuda/Module.h"
#include "Cuda/Recorder.h"
#include "Cuda/Replay.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

using namespace kx::runtime;

namespace {

/// A kernel on one device. KxKernel::state heads a list of these, which grows
/// only at its head.
struct LoadedKernel {
  cu::Device device;
  DeviceLimits limits;
  std::shared_ptr<Module> module;
  cu::Kernel handle = nullptr;
  std::unique_ptr<LoadedKernel> next;

  // The opt-ins so far. They only grow, so no thread undoes another's.
  std::atomic<int64_t> allowedSharedBytes = 0;
  std::atomic<bool> allowsClusters = false;

  bool allows(const Launch &launch) const {
    return launch.sharedBytes <= allowedSharedBytes &&
           (launch.cluster == 1 || allowsClusters);
  }
};

} // namespace

/// The first chip with clusters and dependent launches.
constexpr int hopper = 90;

/// Guards the modules, and every change to a kernel's state.
static constinit std::mutex loading;

static LoadedKernel *findLoaded(KxKernel &kernel, cu::Device device) {
  auto *loaded =
      static_cast<LoadedKernel *>(std::atomic_ref(kernel.state).load());
  while (loaded && loaded->device != device)
    loaded = loaded->next.get();
  return loaded;
}

/// A cubin needs a GPU of the same major version.
static std::optional<Module::Code> getUsableCode(const char *chip,
                                                 int capability) {
  CodeTarget target(chip);
  if (!target.runsOn(capability))
    return std::nullopt;
  return capability / 10 == target.capability / 10 ? Module::Code::CubinOrPtx
                                                   : Module::Code::Ptx;
}

static KxStatus setAttribute(KxContext &context, const LoadedKernel &loaded,
                             cu::KernelAttribute attribute, int64_t value,
                             const char *action) {
  return check(context,
               driver().setKernelAttribute(attribute, static_cast<int>(value),
                                           loaded.handle, loaded.device),
               action);
}

static LoadedKernel *load(KxContext &context, KxKernel &kernel,
                          cu::Device device) {
  auto loaded = std::make_unique<LoadedKernel>();
  loaded->device = device;
  if (getLimits(context, device, loaded->limits))
    return nullptr;
  std::optional<Module::Code> code =
      getUsableCode(kernel.chip, loaded->limits.capability);
  if (!code) {
    fail(context, KX_UNAVAILABLE,
         "%s was compiled for %s, which does not run on this GPU (sm_%d)",
         kernel.name, kernel.chip, loaded->limits.capability);
    return nullptr;
  }
  loaded->module = Module::load(context, kernel, *code, loaded->handle);
  // With one carveout for all, an SM need not drain between two kernels.
  if (!loaded->module ||
      setAttribute(context, *loaded, cu::KernelAttribute::Carveout,
                   cu::carveoutMaxShared, "set a kernel's carveout"))
    return nullptr;

  std::atomic_ref head(kernel.state);
  loaded->next.reset(static_cast<LoadedKernel *>(head.load()));
  head.store(loaded.get());
  return loaded.release();
}

static KxStatus optIn(KxContext &context, const KxKernel &kernel,
                      LoadedKernel &loaded, const Launch &launch) {
  if (launch.sharedBytes > loaded.limits.sharedBytes)
    return fail(context, KX_UNAVAILABLE,
                "cannot launch %s: this GPU gives a block %d shared bytes",
                describe(kernel, launch).c_str(), loaded.limits.sharedBytes);
  if (launch.cluster > 1 && loaded.limits.capability < hopper)
    return fail(context, KX_UNAVAILABLE,
                "cannot launch %s: this GPU (sm_%d) has no clusters",
                describe(kernel, launch).c_str(), loaded.limits.capability);

  using enum cu::KernelAttribute;
  if (launch.sharedBytes > loaded.allowedSharedBytes) {
    if (setAttribute(context, loaded, MaxDynamicSharedBytes, launch.sharedBytes,
                     "raise a kernel's shared memory"))
      return context.status;
    loaded.allowedSharedBytes = launch.sharedBytes;
  }
  if (launch.cluster > 1 && !loaded.allowsClusters) {
    if (setAttribute(context, loaded, NonPortableClusters, 1,
                     "allow a kernel clusters of any size"))
      return context.status;
    loaded.allowsClusters = true;
  }
  return KX_SUCCESS;
}

/// The slow path: makes `kernel` ready for `launch`. Null on failure.
[[gnu::cold]] static LoadedKernel *prepare(KxContext &context, KxKernel &kernel,
                                           cu::Device device,
                                           const Launch &launch) {
  std::lock_guard lock(loading);
  RelaxedCapture relaxed;
  LoadedKernel *loaded = findLoaded(kernel, device);
  if (!loaded)
    loaded = load(context, kernel, device);
  return loaded && !optIn(context, kernel, *loaded, launch) ? loaded : nullptr;
}

KxStatus CudaBackend::launch(KxContext &context, KxKernel &kernel,
                             const Launch &launch) {
  cu::Device device = 0;
  if (enterDevice(context, device))
    return context.status;
  LoadedKernel *loaded = findLoaded(kernel, device);
  if (!loaded || !loaded->allows(launch))
    loaded = prepare(context, kernel, device, launch);
  if (!loaded)
    return context.status;

  using enum cu::LaunchAttribute::Id;
  cu::LaunchAttribute attributes[2];
  unsigned count = 0;
  if (launch.cluster > 1)
    attributes[count++] = {ClusterSize,
                           {static_cast<unsigned>(launch.cluster), 1, 1}};
  // An early start is only a permission. It is dropped where a grid needs the
  // whole GPU, and where the chip has none.
  if (launch.cooperative)
    attributes[count++] = {Cooperative, {1}};
  else if (launch.dependent && loaded->limits.capability >= hopper)
    attributes[count++] = {Dependent, {1}};

  cu::LaunchConfig config{
      .grid = {static_cast<unsigned>(launch.blocks), 1, 1},
      .block = {static_cast<unsigned>(launch.threads), 1, 1},
      .sharedBytes = static_cast<unsigned>(launch.sharedBytes),
      .stream = context.stream,
      .attributes = attributes,
      .attributeCount = count};
  cu::Result result =
      driver().launch(&config, loaded->handle, launch.arguments, nullptr);
  if (result != cu::Result::Success)
    return failDriver(context, result, "launch " + describe(kernel, launch));
  if (Recorder *recorder = Recorder::getActive())
    recorder->addLaunch(config, loaded->handle, launch.arguments);
  return KX_SUCCESS;
}

KxStatus CudaBackend::encode(KxContext &context, const BoxSource &source,
                             KxTensorMap &map) {
  if (enterDevice(context))
    return context.status;
  using enum cu::MapType;
  cu::MapType type = source.roundsToTf32        ? Tf32
                     : source.elementBytes == 4 ? U32
                     : source.elementBytes == 2 ? U16
                                                : U8;
  const uint64_t sizes[] = {uint64_t(source.columns), uint64_t(source.rows),
                            uint64_t(source.batch)};
  const uint64_t strides[] = {uint64_t(source.rowStride),
                              uint64_t(source.batchStride)};
  const uint32_t box[] = {uint32_t(BoxSource::rowBytes / source.elementBytes),
                          uint32_t(source.boxRows), 1};
  const uint32_t steps[] = {1, 1, 1};
  return check(
      context,
      driver().encodeMap(&map, type, std::size(sizes), source.data, sizes,
                         strides, box, steps, cu::MapInterleave::None,
                         cu::MapSwizzle::Bytes128, cu::MapPromotion::Bytes128,
                         cu::MapFill::Zeros),
      "describe a matrix to the copy engine");
}

int CudaBackend::countMultiprocessors(KxContext &context) {
  cu::Device device = 0;
  int count = 0;
  if (enterDevice(context, device) == KX_SUCCESS)
    check(context,
          driver().getDeviceAttribute(&count, cu::DeviceAttribute::SmCount,
                                      device),
          "read the GPU's attributes");
  return count;
}

void kxReleaseKernels(KxKernel *kernels, int64_t count) {
  forgetReplays();
  std::lock_guard lock(loading);
  for (KxKernel &kernel : std::span(kernels, count))
    if (!kernel.hostEntry)
      delete static_cast<LoadedKernel *>(std::exchange(kernel.state, nullptr));
}

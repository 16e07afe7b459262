//===- Launch.cpp - Launching a generated kernel on a GPU -----------------===//
//
// Once a kernel has run on a device, a launch outside a capture takes no lock
// and allocates nothing.
//
//===----------------------------------------------------------------------===//

#include "Cuda/Capture.h"
#include "Cuda/CudaBackend.h"
#include "Cuda/LoadedKernel.h"
#include "Cuda/Probe.h"
#include "Cuda/Recorder.h"
#include "Cuda/Replay.h"

#include <span>

using namespace kx::runtime;

static KxStatus checkLimits(KxContext &context, const KxKernel &kernel,
                            const Launch &launch, const LoadedKernel &loaded,
                            const StreamContext &where) {
  if (launch.sharedBytes > loaded.sharedBytes)
    return fail(context, KX_UNAVAILABLE,
                "cannot launch %s: this GPU gives a block %d shared bytes",
                describe(kernel, launch).c_str(), loaded.sharedBytes);
  if (launch.cluster > 1 && !where.isHopperOrLater())
    return fail(context, KX_UNAVAILABLE,
                "cannot launch %s: this GPU (sm_%d) has no clusters",
                describe(kernel, launch).c_str(), where.capability);
  return KX_SUCCESS;
}

[[gnu::cold]] static KxStatus
failLaunch(KxContext &context, const KxKernel &kernel, const Launch &launch,
           const StreamContext &where, cu::Result result) {
  int largest = 0;
  if (result == cu::Result::InvalidClusterSize &&
      !findLargestCluster(context, where, largest) && largest < launch.cluster)
    return fail(context, KX_UNAVAILABLE,
                "cannot launch %s: the stream's CUDA context has room for "
                "clusters of %d; compile for the chip %s:cluster=%d",
                describe(kernel, launch).c_str(), largest, kernel.chip,
                largest);
  return failDriver(context, result, "launch " + describe(kernel, launch));
}

KxStatus CudaBackend::launch(KxContext &context, KxKernel &kernel,
                             const Launch &launch) {
  if (Rehearsal *rehearsal = Rehearsal::getActive()) {
    rehearsal->take({&kernel, launch});
    return KX_SUCCESS;
  }
  StreamContext where;
  bool capturing = false;
  if (findStreamContext(context, where) || isCapturing(context, capturing))
    return context.status;
  const LoadedKernel *loaded = LoadedKernel::get(context, kernel, where);
  if (!loaded || checkLimits(context, kernel, launch, *loaded, where))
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
  else if (launch.dependent && where.isHopperOrLater())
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
    return failLaunch(context, kernel, launch, where, result);
  if (capturing)
    keepWithCapture(context.stream, loaded->module);
  if (Recorder *recorder = Recorder::getActive())
    recorder->addLaunch(kernel, launch, config, loaded->handle);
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
  StreamContext where;
  return findStreamContext(context, where) ? 0 : where.smCount;
}

void kxReleaseKernels(KxKernel *kernels, int64_t count) {
  forgetReplays(std::span(kernels, count));
  for (KxKernel &kernel : std::span(kernels, count))
    if (!kernel.hostEntry)
      release(kernel);
}

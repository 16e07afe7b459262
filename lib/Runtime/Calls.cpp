//===- Calls.cpp - Handing a lowered function's work to its back end ------===//

#include "Backend.h"
#include "Gemm.h"
#include "Types.h"

#include <algorithm>
#include <cinttypes>

using namespace kx::runtime;

constexpr int64_t maxThreads = 1024;
constexpr int64_t maxCluster = 16;

static Backend *findBackend(KxContext &context) {
  switch (context.device) {
  case KX_DEVICE_CUDA:
    return &cudaBackend();
  case KX_DEVICE_CPU:
    return &cpuBackend();
  case KX_DEVICE_EMULATE:
    return &emulateBackend();
  default:
    fail(context, KX_INVALID_ARGUMENT, "the context has the unknown device %d",
         context.device);
    return nullptr;
  }
}

Backend *kx::runtime::backendOf(KxContext &context) {
  return context.status ? nullptr : findBackend(context);
}

/// The limit that `launch` breaks on every device, or null.
static const char *findBrokenLimit(const Launch &launch) {
  if (launch.blocks < 0 || launch.blocks > INT32_MAX)
    return "a grid has fewer than 2^31 blocks";
  if (launch.threads < 1 || launch.threads > maxThreads)
    return "a block has 1 to 1024 threads";
  if (launch.cluster < 1 || launch.cluster > maxCluster)
    return "a cluster has 1 to 16 blocks";
  if (launch.blocks % launch.cluster != 0)
    return "a grid is a whole number of clusters";
  if (launch.sharedBytes < 0)
    return "shared memory has no negative size";
  return nullptr;
}

KxStatus kxLaunch(KxContext *context, KxKernel *kernel, int64_t blocks,
                  int64_t threads, int64_t cluster, int64_t sharedBytes,
                  int32_t flags, void **arguments) {
  Backend *backend = backendOf(*context);
  if (!backend || blocks == 0)
    return context->status;
  if (kernel->version != KX_KERNEL_VERSION)
    return fail(*context, KX_INVALID_ARGUMENT,
                "a kernel has format version %" PRId64
                ", but the runtime reads %d",
                kernel->version, KX_KERNEL_VERSION);
  Launch launch{.blocks = blocks,
                .threads = threads,
                .cluster = cluster,
                .sharedBytes = sharedBytes,
                .cooperative = (flags & KX_LAUNCH_COOPERATIVE) != 0,
                .dependent = (flags & KX_LAUNCH_DEPENDENT) != 0,
                .arguments = arguments};
  if (const char *limit = findBrokenLimit(launch))
    return fail(*context, KX_INVALID_ARGUMENT, "cannot launch %s: %s",
                describe(*kernel, launch).c_str(), limit);
  return backend->launch(*context, *kernel, launch);
}

std::string kx::runtime::describe(const KxKernel &kernel,
                                  const Launch &launch) {
  return std::string(kernel.name) + " (" + std::to_string(launch.blocks) +
         " blocks of " + std::to_string(launch.threads) +
         " threads, clusters of " + std::to_string(launch.cluster) + ", " +
         std::to_string(launch.sharedBytes) + " shared bytes)";
}

KxStatus kxEncodeTensorMap(KxContext *context, KxTensorMap *map,
                           const KxMatrix *matrix, int64_t batch, int64_t rows,
                           int64_t columns, int32_t boxRows,
                           int32_t roundsToTf32) {
  Backend *backend = backendOf(*context);
  if (!backend)
    return context->status;
  int64_t bytes = bytesOf(matrix->type);
  bool isShared = matrix->batchStride == 0;
  BoxSource source{.data = matrix->data,
                   .elementBytes = bytes,
                   .batch = isShared ? 1 : batch,
                   .rows = rows,
                   .columns = columns,
                   .batchStride =
                       (isShared ? matrix->ld : matrix->batchStride) * bytes,
                   .rowStride = matrix->ld * bytes,
                   .boxRows = boxRows,
                   .roundsToTf32 = roundsToTf32 != 0};
  if (std::min({batch, rows, columns, source.batchStride, source.rowStride}) <=
          0 ||
      (reinterpret_cast<intptr_t>(source.data) | source.batchStride |
       source.rowStride) %
              16 !=
          0)
    return fail(*context, KX_INVALID_ARGUMENT,
                "the copy engine cannot read %" PRId64 " x %" PRId64
                " x %" PRId64 " elements: sizes and strides must be positive, "
                "and rows aligned to 16 bytes",
                batch, rows, columns);
  return backend->encode(*context, source, *map);
}

int32_t kxCountMultiprocessors(KxContext *context) {
  Backend *backend = backendOf(*context);
  return backend ? backend->countMultiprocessors(*context) : 0;
}

static bool enterRegion(KxContext *context, KxOverlap *overlap, int32_t turn,
                        bool isEqual) {
  if (turn == 0)
    *overlap = {.stream = context->stream};
  Backend *backend = findBackend(*context);
  return backend &&
         backend->enterRegion(*context, *overlap, turn == 0, isEqual);
}

int32_t kxEnterRegion(KxContext *context, KxOverlap *overlap, int32_t turn) {
  return enterRegion(context, overlap, turn, /*isEqual=*/false);
}

int32_t kxEnterEqualRegion(KxContext *context, KxOverlap *overlap,
                           int32_t turn) {
  return enterRegion(context, overlap, turn, /*isEqual=*/true);
}

KxStatus kxJoinRegions(KxContext *context, KxOverlap *overlap) {
  if (Backend *backend = findBackend(*context))
    backend->joinRegions(*context, *overlap);
  return context->status;
}

KxStatus kxUploadConstant(KxContext *context, void *destination,
                          const void *source, int64_t bytes) {
  Backend *backend = backendOf(*context);
  if (!backend || bytes == 0)
    return context->status;
  return backend->upload(*context, destination, source, bytes);
}

int32_t kxMatmul(KxContext *context, const KxMatmul *problem) {
  Backend *backend = backendOf(*context);
  if (!backend || checkMatmul(*context, *problem))
    return 0;
  if (problem->batch == 0 || problem->m == 0 || problem->n == 0)
    return 1;

  Gemm gemm = Gemm::from(*problem);
  const char *declined = gemm.findTrouble();
  if (!declined && backend->matmul(*context, gemm, declined))
    return 0;
  if (declined && (problem->flags & KX_MATMUL_REQUIRED) && problem->k > 0)
    failDeclined(*context, *problem, declined);
  return !declined;
}

//===- DriverApi.h - The part of cuda.h that the runtime uses ---*- C++ -*-===//
//
// Declared here so that Kx builds without the toolkit. A test compares every
// line with the real header.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_RUNTIME_CUDA_DRIVERAPI_H
#define KX_LIB_RUNTIME_CUDA_DRIVERAPI_H

#include <cstddef>
#include <cstdint>

namespace kx::runtime::cu {

using Device = int;
using Context = void *;
using Stream = void *;
using Event = void *;
using Library = void *;
using Kernel = void *;
using Function = void *;
using Graph = void *;
using GraphNode = void *;
using GraphExec = void *;
using UserObject = void *;
using GreenContext = void *;

enum class Result : int {
  Success = 0,
  OutOfMemory = 2,
  StubLibrary = 34,
  NoDevice = 100,
  NoBinaryForGpu = 209,
  JitNotFound = 221,
  UnsupportedPtxVersion = 222,
  JitDisabled = 223,
  NotSupported = 801,
  InvalidClusterSize = 912,
};

enum class DeviceAttribute : int {
  SmCount = 16,
  Major = 75,
  Minor = 76,
  F32ToF64Ratio = 87,
  SharedBytesOptIn = 97,
};

enum class KernelAttribute : int {
  StaticSharedBytes = 1,
  MaxDynamicSharedBytes = 8,
  Carveout = 9,
  NonPortableClusters = 14,
};
constexpr int carveoutMaxShared = 100;

enum class JitOption : int { ErrorLog = 5, ErrorLogBytes = 6 };
enum class CaptureMode : int { Relaxed = 2 };
enum class CaptureStatus : int { None = 0 };
constexpr uintptr_t streamPerThread = 2;
constexpr unsigned streamNonBlocking = 1;
constexpr unsigned eventWithoutTiming = 2;

enum class MapType : int { U8 = 0, U16 = 1, U32 = 2, Tf32 = 11 };
enum class MapInterleave : int { None = 0 };
enum class MapSwizzle : int { Bytes128 = 3 };
enum class MapPromotion : int { Bytes128 = 2 };
enum class MapFill : int { Zeros = 0 };

struct LaunchAttribute {
  enum class Id : int {
    Cooperative = 2,
    ClusterSize = 4,
    Dependent = 6,
    Priority = 8
  } id;
  /// A flag, or the sizes x, y and z.
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  unsigned grid[3], block[3], sharedBytes;
  Stream stream;
  LaunchAttribute *attributes;
  unsigned attributeCount;
};

struct KernelNode {
  Function function;
  unsigned grid[3], block[3], sharedBytes;
  void **arguments, **extra;
  Kernel kernel;
  Context context;
};

struct GraphEdge {
  unsigned char fromPort, toPort, type, reserved[5];
};
/// The edge of a dependent launch.
constexpr GraphEdge programmaticEdge{.fromPort = 1, .type = 1};
constexpr unsigned long long graphUsesNodePriority = 8;

using Destructor = void (*)(void *);
constexpr unsigned userObjectWithoutSync = 1;

enum class ResourceType : int { Invalid = 0, Multiprocessors = 1 };
struct alignas(8) Resource {
  ResourceType type;
  unsigned char internal[92];
  unsigned smCount;
  unsigned char others[44];
};

/// X(member, symbol, parameters...). All exist from CUDA 12.0 on. A device
/// address is passed as a pointer, which has the same size and registers.
// clang-format off
#define KX_DRIVER_FUNCTIONS(X)                                                 \
  X(init, cuInit, unsigned)                                                    \
  X(getVersion, cuDriverGetVersion, int *)                                     \
  X(getErrorName, cuGetErrorName, Result, const char **)                       \
  X(getErrorString, cuGetErrorString, Result, const char **)                   \
  X(getDevice, cuDeviceGet, Device *, int)                                     \
  X(getDeviceName, cuDeviceGetName, char *, int, Device)                       \
  X(getDeviceAttribute, cuDeviceGetAttribute, int *, DeviceAttribute, Device)  \
  X(retainPrimaryContext, cuDevicePrimaryCtxRetain, Context *, Device)         \
  X(getCurrentContext, cuCtxGetCurrent, Context *)                             \
  X(setCurrentContext, cuCtxSetCurrent, Context)                               \
  X(pushContext, cuCtxPushCurrent_v2, Context)                                 \
  X(popContext, cuCtxPopCurrent_v2, Context *)                                 \
  X(getCurrentDevice, cuCtxGetDevice, Device *)                                \
  X(getContextId, cuCtxGetId, Context, unsigned long long *)                   \
  X(getPriorityRange, cuCtxGetStreamPriorityRange, int *, int *)               \
  X(getMemoryInfo, cuMemGetInfo_v2, size_t *, size_t *)                        \
  X(allocate, cuMemAlloc_v2, void **, size_t)                                  \
  X(deallocate, cuMemFree_v2, void *)                                          \
  X(allocateInOrder, cuMemAllocAsync, void **, size_t, Stream)                 \
  X(deallocateInOrder, cuMemFreeAsync, void *, Stream)                         \
  X(upload, cuMemcpyHtoDAsync_v2, void *, const void *, size_t, Stream)        \
  X(download, cuMemcpyDtoHAsync_v2, void *, const void *, size_t, Stream)      \
  X(createStream, cuStreamCreateWithPriority, Stream *, unsigned, int)         \
  X(holdStream, cuStreamWaitEvent, Stream, Event, unsigned)                    \
  X(synchronize, cuStreamSynchronize, Stream)                                  \
  X(getStreamPriority, cuStreamGetPriority, Stream, int *)                     \
  X(getStreamId, cuStreamGetId, Stream, unsigned long long *)                  \
  X(getStreamContext, cuStreamGetCtx, Stream, Context *)                       \
  X(getCaptureStatus, cuStreamIsCapturing, Stream, CaptureStatus *)            \
  X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode, CaptureMode *)     \
  X(createEvent, cuEventCreate, Event *, unsigned)                             \
  X(destroyEvent, cuEventDestroy_v2, Event)                                    \
  X(recordEvent, cuEventRecord, Event, Stream)                                 \
  X(waitForEvent, cuEventSynchronize, Event)                                   \
  X(getElapsedTime, cuEventElapsedTime, float *, Event, Event)                 \
  X(loadLibrary, cuLibraryLoadData, Library *, const void *, JitOption *,      \
    void **, unsigned, int *, void **, unsigned)                               \
  X(unloadLibrary, cuLibraryUnload, Library)                                   \
  X(getKernel, cuLibraryGetKernel, Kernel *, Library, const char *)            \
  X(getFunction, cuKernelGetFunction, Function *, Kernel)                      \
  X(getKernelAttribute, cuKernelGetAttribute, int *, KernelAttribute, Kernel,  \
    Device)                                                                    \
  X(setKernelAttribute, cuKernelSetAttribute, KernelAttribute, int, Kernel,    \
    Device)                                                                    \
  X(getLargestCluster, cuOccupancyMaxPotentialClusterSize, int *, Kernel,      \
    const LaunchConfig *)                                                      \
  X(encodeMap, cuTensorMapEncodeTiled, void *, MapType, uint32_t, void *,      \
    const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *,    \
    MapInterleave, MapSwizzle, MapPromotion, MapFill)                          \
  X(launch, cuLaunchKernelEx, const LaunchConfig *, Kernel, void **, void **)

/// These need CUDA 12.3. Without them nothing is replayed, and what a capture
/// needs is kept for good.
#define KX_GRAPH_FUNCTIONS(X)                                                  \
  X(create, cuGraphCreate, Graph *, unsigned)                                  \
  X(destroy, cuGraphDestroy, Graph)                                            \
  X(addKernel, cuGraphAddKernelNode_v2, GraphNode *, Graph, const GraphNode *, \
    size_t, const KernelNode *)                                                \
  X(setAttribute, cuGraphKernelNodeSetAttribute, GraphNode,                    \
    LaunchAttribute::Id, const void *)                                         \
  X(addEdges, cuGraphAddDependencies_v2, Graph, const GraphNode *,             \
    const GraphNode *, const GraphEdge *, size_t)                              \
  X(instantiate, cuGraphInstantiateWithFlags, GraphExec *, Graph,              \
    unsigned long long)                                                        \
  X(setKernel, cuGraphExecKernelNodeSetParams_v2, GraphExec, GraphNode,        \
    const KernelNode *)                                                        \
  X(launch, cuGraphLaunch, GraphExec, Stream)                                  \
  X(destroyExec, cuGraphExecDestroy, GraphExec)                                \
  X(getCapture, cuStreamGetCaptureInfo_v3, Stream, CaptureStatus *,            \
    uint64_t *, Graph *, const GraphNode **, const GraphEdge **, size_t *)     \
  X(createObject, cuUserObjectCreate, UserObject *, void *, Destructor,        \
    unsigned, unsigned)                                                        \
  X(retainObject, cuGraphRetainUserObject, Graph, UserObject, unsigned,        \
    unsigned)                                                                  \
  X(releaseObject, cuUserObjectRelease, UserObject, unsigned)

/// These need CUDA 12.4, before which there are no green contexts.
#define KX_GREEN_FUNCTIONS(X)                                                  \
  X(getResource, cuCtxGetDevResource, Context, Resource *, ResourceType)       \
  X(getStreamContext, cuStreamGetGreenCtx, Stream, GreenContext *)             \
  X(convert, cuCtxFromGreenCtx, Context *, GreenContext)
// clang-format on

#define KX_DECLARE(member, symbol, ...) Result (*member)(__VA_ARGS__);
struct Api {
  KX_DRIVER_FUNCTIONS(KX_DECLARE)
};
struct GraphApi {
  KX_GRAPH_FUNCTIONS(KX_DECLARE)
};
struct GreenApi {
  KX_GREEN_FUNCTIONS(KX_DECLARE)
};
#undef KX_DECLARE

} // namespace kx::runtime::cu

#endif // KX_LIB_RUNTIME_CUDA_DRIVERAPI_H

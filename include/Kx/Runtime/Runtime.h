/*===- Runtime.h - What a host asks of the runtime ----------------*- C -*-===*\
|*
|* Memory, timing and inspection on the context's device. Each call stands
|* alone: it clears the status, and on failure sets it and the message. Only the
|* two that free never touch an earlier failure, so that it survives clean-up.
|*
\*===----------------------------------------------------------------------===*/

#ifndef KX_RUNTIME_RUNTIME_H
#define KX_RUNTIME_RUNTIME_H

#include "Kx/Runtime/Calls.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A context with the default stream and no workspace. It owns nothing. */
void kxInitContext(KxContext *context, KxDevice device);

typedef struct KxDeviceInfo {
  char name[256];
  char chip[16];   /* "sm_90a" on Hopper, else plain, such as "sm_86" */
  int64_t smCount; /* of a green context, only its own */
  int64_t sharedBytesPerBlock; /* with the opt-in */
  int64_t totalBytes, freeBytes;
  int64_t driverVersion; /* 13000 for CUDA 13.0 */
} KxDeviceInfo;

/* Describes the GPU of the context's stream, whatever the context's device is.
 * For the default stream that is the thread's current one, else the first.
 * Fails with KX_UNAVAILABLE and the reason if there is no driver or no GPU. */
KxStatus kxProbeCuda(KxContext *context, KxDeviceInfo *info);

/* Gives the same GPU as a chip to compile for, with the limits of the stream's
 * CUDA context: "sm_90a:sms=32:cluster=8:shared=232448:f64=fast". The text
 * lives for good, and equal texts have one address. A repeated call is cheap.
 */
KxStatus kxDescribeChip(KxContext *context, const char **chip);

/* Makes the GPU numbered `ordinal` the thread's. A current CUDA context that is
 * on it stays, and otherwise its primary context takes over. `previous` is set
 * for kxRestoreGpu, even on failure. */
KxStatus kxSelectGpu(KxContext *context, int32_t ordinal, void **previous);

/* Undoes kxSelectGpu. Like the two that free, it keeps an earlier failure. */
KxStatus kxRestoreGpu(KxContext *context, void *previous);

/* Names one more folder in which to look for cuBLASLt. The search happens once,
 * at the first product. */
void kxAddCublasLtFolder(const char *folder);

#define KX_IDLE_MODULES 128

/* Device code that no program or graph needs stays loaded until other code has
 * to be, and then all but `capacity` modules of it go (KX_IDLE_MODULES at
 * first). This also unloads down to `capacity` now, which waits for the GPU. */
void kxSetIdleModuleCapacity(int64_t capacity);

/*===- Failures of kx.call ------------------------------------------------===*/

/* A host's function has no status to return, so a kx.call that fails calls
 * `handler`, and goes on when that returns. The first handler, which null
 * brings back, prints the message and aborts. */
void kxSetFailureHandler(void (*handler)(const KxContext *context));

/*===- Replay -------------------------------------------------------------===*/

/* Does what `entry` does, to the bit. From the third call with the same stream,
 * sizes and strides on, it launches one CUDA graph in place of the kernels. If
 * the addresses are new, `entry` still runs, but only to give it its arguments.
 *
 * `*isFutile` starts as 0, and is set if a call of these sizes never makes a
 * graph. Passing it again with them spares the search. */
KxStatus kxReplay(KxContext *context, KxEntry entry, const KxBuffer *inputs,
                  int32_t numInputs, const KxBuffer *outputs,
                  int32_t numOutputs, int32_t *isFutile);

/*===- Memory -------------------------------------------------------------===*/

/* 0 for an unknown type. */
int64_t kxGetElementBytes(KxType type);

/* The memory is aligned to KX_WORKSPACE_ALIGNMENT; 0 bytes give null. */
KxStatus kxAllocate(KxContext *context, int64_t bytes, void **pointer);
/* Accepts null. The emulator reports a damaged guard zone here. */
KxStatus kxFree(KxContext *context, void *pointer);

/* Both copy in stream order, and return when the copy is complete. */
KxStatus kxUpload(KxContext *context, void *destination, const void *source,
                  int64_t bytes);
KxStatus kxDownload(KxContext *context, void *destination, const void *source,
                    int64_t bytes);

/* Waits for the context's stream, and reports a kernel's fault. */
KxStatus kxSynchronize(KxContext *context);

/*===- Timing -------------------------------------------------------------===*/

typedef struct KxTimer KxTimer;

KxStatus kxCreateTimer(KxContext *context, KxTimer **timer);
/* Accepts null. */
KxStatus kxDestroyTimer(KxContext *context, KxTimer *timer);
/* Marks a point in the stream. */
KxStatus kxStartTimer(KxContext *context, KxTimer *timer);
/* Marks a second point, waits for it, and gives the time between the two. */
KxStatus kxStopTimer(KxContext *context, KxTimer *timer, double *milliseconds);

/*===- cuBLASLt's plans ---------------------------------------------------===*/

/* Counts since the process began; `size` is the number of plans now held. */
typedef struct KxPlanStatistics {
  int64_t hits, misses, evictions, tunings, size, capacity;
} KxPlanStatistics;

void kxGetPlanStatistics(KxPlanStatistics *statistics);

/* Evicts the least recently used plans down to `capacity`, and keeps to it. */
void kxSetPlanCapacity(int64_t capacity);

/* Plans `problem` as kxMatmul would, tuning it if its flags say so. Gives the
 * number of the heuristic's candidates, and which of them kxMatmul runs, or
 * their number if it runs a stored algorithm that is not among them. Fails
 * if the library declines. The context's device is KX_DEVICE_CUDA. */
KxStatus kxListMatmulCandidates(KxContext *context, const KxMatmul *problem,
                                int32_t *count, int32_t *chosen);

/* What a tuning database stores of a candidate. */
typedef struct KxMatmulChoice {
  char problem[512];
  char algorithm[2 * KX_ALGORITHM_BYTES + 1]; /* in hexadecimal */
} KxMatmulChoice;

KxStatus kxDescribeMatmulCandidate(KxContext *context, const KxMatmul *problem,
                                   int32_t candidate, KxMatmulChoice *result);

/* Enqueues `problem` with one of those candidates. */
KxStatus kxRunMatmulCandidate(KxContext *context, const KxMatmul *problem,
                              int32_t candidate);

#define KX_PLATFORM_BYTES 320

/* Writes what timings and algorithms hold for: the GPU, its multiprocessors and
 * cuBLASLt's version, or else "cpu" or "emulator". */
KxStatus kxDescribePlatform(KxContext *context,
                            char platform[KX_PLATFORM_BYTES]);

/* From now on, a product that has an entry for this platform in the file, and
 * is neither pinned nor autotuned, runs that entry's algorithm. It replaces the
 * database that was loaded before, unless it fails; a null path only unloads.
 */
KxStatus kxLoadTuningDatabase(KxContext *context, const char *path);

#ifdef __cplusplus
}
#endif

#endif /* KX_RUNTIME_RUNTIME_H */

/*===- Calls.h - What lowered code asks of the runtime ------------*- C -*-===*\
|*
|* After kxBegin, a call does nothing while the context's status is a failure,
|* and returns that status. So a lowered function branches on it only before it
|* reads a buffer's sizes or touches memory itself.
|*
\*===----------------------------------------------------------------------===*/

#ifndef KX_RUNTIME_CALLS_H
#define KX_RUNTIME_CALLS_H

#include "Kx/Runtime/Abi.h"

#ifdef __cplusplus
extern "C" {
#endif

/*===- Checks -------------------------------------------------------------===*/

/* Clears the status, then checks that the context and the code (compiled at
 * `abiVersion`, for `device`) fit each other and the runtime. It needs no
 * driver, so a query calls it too. */
KxStatus kxBegin(KxContext *context, int32_t abiVersion, KxDevice device);

/* `sizes` has `rank` entries; a negative one admits any size. `name` is what a
 * message calls the buffer, such as "input 0". */
KxStatus kxCheckBuffer(KxContext *context, const KxBuffer *buffer,
                       const char *name, KxType type, int32_t rank,
                       const int64_t *sizes);

/* Fails if the buffer has elements but no data, or data that is not aligned to
 * an element. An entry calls it after kxCheckBuffer; a query does not. */
KxStatus kxCheckData(KxContext *context, const KxBuffer *buffer,
                     const char *name);

/* The same for a scalar, which is in the host's memory. */
KxStatus kxCheckScalar(KxContext *context, const KxBuffer *buffer,
                       const char *name);

/* Checks that the context's workspace has `bytes` bytes and is aligned. */
KxStatus kxCheckWorkspace(KxContext *context, int64_t bytes);

/* Fails with KX_INVALID_ARGUMENT. Each `{}` in `message` stands for the next of
 * the `count` values. */
KxStatus kxFail(KxContext *context, const char *message, const int64_t *values,
                int32_t count);

/* Hands the context to the handler of kxSetFailureHandler if it has failed. */
void kxReportFailure(const KxContext *context);

/*===- Kernels ------------------------------------------------------------===*/

/* Sets `index` to the best of `count` chips, such as "sm_80", whose code runs
 * on the stream's GPU: its own, or else the newest older one that is portable.
 * Those whose limits, as in "sm_90a:cluster=16", fit the stream come first. */
KxStatus kxChooseChip(KxContext *context, const char *const *chips,
                      int32_t count, int32_t *index);

#define KX_KERNEL_VERSION 1

/* A generated kernel. It lives in writable static memory, with `state` null at
 * first. Kernels whose code is equal share one loaded module. */
typedef struct KxKernel {
  int64_t version;   /* KX_KERNEL_VERSION */
  const char *name;  /* the entry's symbol */
  const char *chip;  /* what the code was compiled for, such as "sm_90a" */
  const char *ptx;   /* NUL-terminated; null for the emulator */
  const void *cubin; /* optional */
  int64_t cubinBytes;
  void (*hostEntry)(void **arguments); /* one emulated thread; null for CUDA */
  void *state;                         /* the runtime's */
} KxKernel;

enum {
  KX_LAUNCH_COOPERATIVE = 1, /* all blocks are resident together */
  KX_LAUNCH_DEPENDENT = 2    /* may start before its predecessor ends */
};

/* Enqueues `blocks` blocks in clusters of `cluster` (1 to 16, a divisor of
 * `blocks`), or nothing when `blocks` is 0. `arguments[i]` points to the value
 * of parameter i. The first launch loads the cubin, or else the PTX. */
KxStatus kxLaunch(KxContext *context, KxKernel *kernel, int64_t blocks,
                  int64_t threads, int64_t cluster, int64_t sharedBytes,
                  int32_t flags, void **arguments);

/* Element (i, j) of batch member p is at p * batchStride + i * ld + j, or, if
 * `transposed`, at p * batchStride + j * ld + i. Strides count elements, and a
 * batch stride of 0 broadcasts. */
typedef struct KxMatrix {
  void *data;
  KxType type;
  int32_t transposed;
  int64_t ld;
  int64_t batchStride;
} KxMatrix;

/* What a kernel takes by value, to have boxes of a batch copied. */
typedef struct __attribute__((aligned(64))) KxTensorMap {
  uint64_t opaque[16];
} KxTensorMap;

/* As kx.tensor_map describes. `matrix` is not transposed. */
KxStatus kxEncodeTensorMap(KxContext *context, KxTensorMap *map,
                           const KxMatrix *matrix, int64_t batch, int64_t rows,
                           int64_t columns, int32_t boxRows,
                           int32_t roundsToTf32);

/* The multiprocessors that the context's stream can use, or 0 on failure. */
int32_t kxCountMultiprocessors(KxContext *context);

/* Frees what launches have loaded for an array of `count` kernels. Call it
 * before the program is unmapped, when no thread is inside the program. It does
 * not wait for the GPU: launches in flight and captured graphs keep their code.
 * A kernel that is launched afterwards loads again. */
void kxReleaseKernels(KxKernel *kernels, int64_t count);

/* Enqueues a copy to the device of host data that lives as long as the program
 * and never changes. */
KxStatus kxUploadConstant(KxContext *context, void *destination,
                          const void *source, int64_t bytes);

/*===- Overlap ------------------------------------------------------------===*/

/* The state of one kx.overlap, which is the runtime's to fill. */
typedef struct KxOverlap {
  void *stream; /* the caller's */
  void *side;
} KxOverlap;

/* Called with `turn` 0 and then 1. Returns 1 if the urgent region is to be
 * enqueued now and 0 for the other, and sets the context's stream for it. */
int32_t kxEnterRegion(KxContext *context, KxOverlap *overlap, int32_t turn);
/* The same, if neither region is to go ahead of the other. */
int32_t kxEnterEqualRegion(KxContext *context, KxOverlap *overlap,
                           int32_t turn);

/* Makes the caller's stream wait for both regions, even after a failure. */
KxStatus kxJoinRegions(KxContext *context, KxOverlap *overlap);

/*===- The library's matmul -----------------------------------------------===*/

enum {
  KX_MATMUL_AUTOTUNE = 1, /* time the candidates on first use */
  KX_MATMUL_REQUIRED = 2, /* declining fails, unless k is 0 */
  KX_MATMUL_RELU = 4,
  KX_MATMUL_GELU_TANH = 8,
  KX_MATMUL_DYNAMIC = 16, /* sizes vary, so similar ones share one tuning */
  KX_MATMUL_CONJUGATE_A = 32,
  KX_MATMUL_CONJUGATE_B = 64
};

#define KX_ALGORITHM_BYTES 64

/* D = activation(alpha scaleA scaleB A B + beta C + bias), where A is m x k, B
 * is k x n, and C and D are m x n. The last six fields may be zero.
 * C is not read if its data is null or beta is 0; it is D itself or disjoint
 * from D. Sums are in f64 for f64 operands, else in f32, and never in TF32. */
typedef struct KxMatmul {
  int64_t batch, m, n, k;
  double alpha, beta;
  KxMatrix a, b, c, d;
  void *scratch; /* aligned to 256; if null, the runtime lends its own */
  int64_t scratchBytes;
  int64_t flags;
  const void *bias; /* n elements of D's type for each batch member */
  int64_t biasStride;
  const float *scaleA, *scaleB; /* on the device; for inputs of 8 bits */
  const void *algorithm; /* a cublasLtMatmulAlgo_t to run, if it is valid */
  const char *platform;  /* where that was found, as kxDescribePlatform says */
} KxMatmul;

/* Returns 1 if the product was enqueued, or D is empty. Returns 0 on failure,
 * and also, with nothing written and the status kept, if the library declines:
 * it is missing, has no candidate, or is not trusted with the problem (k = 0
 * among others). The caller then launches its own kernel. */
int32_t kxMatmul(KxContext *context, const KxMatmul *problem);

#ifdef __cplusplus
}
#endif

#endif /* KX_RUNTIME_CALLS_H */

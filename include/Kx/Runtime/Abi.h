/*===- Abi.h - How a lowered function is called -------------------*- C -*-===*\
|*
|* Every public function NAME becomes two symbols, NAME (a KxEntry) and
|* NAME_query (a KxQuery). The caller owns all memory.
|*
\*===----------------------------------------------------------------------===*/

#ifndef KX_RUNTIME_ABI_H
#define KX_RUNTIME_ABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stored in every context, and checked against the runtime's own. */
#define KX_ABI_VERSION 1
#define KX_MAX_RANK 8
#define KX_MESSAGE_BYTES 512
#define KX_WORKSPACE_ALIGNMENT 256

typedef int32_t KxStatus;
enum {
  KX_SUCCESS = 0,
  KX_INVALID_ARGUMENT = 1, /* shapes, types, strides, workspace */
  KX_UNAVAILABLE = 2,      /* no driver, no cuBLASLt, no code for this chip */
  KX_OUT_OF_MEMORY = 3,
  KX_DEVICE_ERROR = 4, /* any other failure of CUDA or the emulator */
  KX_COMPILE_ERROR = 5
};

typedef int32_t KxDevice;
enum { KX_DEVICE_CUDA = 0, KX_DEVICE_CPU = 1, KX_DEVICE_EMULATE = 2 };

typedef int32_t KxType;
enum {
  KX_F16 = 0,
  KX_BF16 = 1,
  KX_F32 = 2,
  KX_F64 = 3,
  KX_F8E4M3 = 4, /* MLIR's f8E4M3FN */
  KX_F8E5M2 = 5,
  KX_I32 = 6,
  KX_I1 = 7, /* a byte that is 0 or 1 */
  KX_I8 = 8,
  KX_I16 = 9,
  KX_I64 = 10,
  KX_C64 = 11, /* two f32: the real part, and then the imaginary one */
  KX_C128 = 12
};

/* An array in the memory of the context's device. Strides count elements. An
 * argument that is a scalar is a buffer of rank 0 in the host's memory, which
 * the entry has read when it returns. An index is a KX_I64. */
typedef struct KxBuffer {
  void *data;
  KxType type;
  int32_t rank;
  int64_t sizes[KX_MAX_RANK];
  int64_t strides[KX_MAX_RANK];
} KxBuffer;

/* The state of one call; threads do not share one. A lowered function clears
 * `status` on entry. The first failure sets it and `message`, and turns the
 * function's remaining runtime calls into no-ops. */
typedef struct KxContext {
  int32_t version;
  KxDevice device;
  void *stream; /* a CUstream */
  void *workspace;
  int64_t workspaceBytes;
  KxStatus status;
  char message[KX_MESSAGE_BYTES];
} KxContext;

/* Enqueues the function's work on the context's stream. `inputs` has a buffer
 * for each argument, and `outputs` one for each result. */
typedef KxStatus (*KxEntry)(KxContext *context, const KxBuffer *inputs,
                            const KxBuffer *outputs);

/* Reads the inputs' types, sizes and strides, and no data. Writes the types,
 * sizes and packed row-major strides of the outputs, and the workspace size. */
typedef KxStatus (*KxQuery)(KxContext *context, const KxBuffer *inputs,
                            KxBuffer *outputs, int64_t *workspaceBytes);

#ifdef __cplusplus
}
#endif

#endif /* KX_RUNTIME_ABI_H */

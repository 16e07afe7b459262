/*===- ExecutionEngine.h - Compile a module, and call it ----------*- C -*-===*/

#ifndef KX_C_EXECUTIONENGINE_H
#define KX_C_EXECUTIONENGINE_H

#include "Kx/Runtime/Abi.h"

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A module's machine code. It does not depend on the module or its context. */
typedef struct MlirKxExecutionEngine {
  void *ptr;
} MlirKxExecutionEngine;

/* Compiles a copy of `module` for `device`, with the `options` of that device's
 * pipeline. For KX_DEVICE_CUDA the chip is by default that of the thread's GPU.
 * After a failure the engine is null, and the module's context has had a
 * diagnostic. That context needs `mlirKxRegisterAll`. */
MLIR_CAPI_EXPORTED MlirKxExecutionEngine mlirKxExecutionEngineCreate(
    MlirModule module, KxDevice device, MlirStringRef options);

static inline bool mlirKxExecutionEngineIsNull(MlirKxExecutionEngine engine) {
  return !engine.ptr;
}

/* The work that its functions have enqueued must have finished. */
MLIR_CAPI_EXPORTED void
mlirKxExecutionEngineDestroy(MlirKxExecutionEngine engine);

/* The two halves of a public function, which live as long as the engine. Both
 * are null if the module had no such function. */
MLIR_CAPI_EXPORTED KxEntry mlirKxExecutionEngineLookupEntry(
    MlirKxExecutionEngine engine, MlirStringRef name);
MLIR_CAPI_EXPORTED KxQuery mlirKxExecutionEngineLookupQuery(
    MlirKxExecutionEngine engine, MlirStringRef name);

#ifdef __cplusplus
}
#endif

#endif /* KX_C_EXECUTIONENGINE_H */

/*===- Dialect.h - The kx dialect ---------------------------------*- C -*-===*/

#ifndef KX_C_DIALECT_H
#define KX_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The kx dialect alone, as `mlirGetDialectHandle__kx__`. Its ops and attributes
 * are made and read with MLIR's generic functions. */
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Kx, kx);

/* Adds the dialect with all that its passes need, and makes these passes and
 * pipelines known by name. */
MLIR_CAPI_EXPORTED void mlirKxRegisterAll(MlirDialectRegistry registry);

#ifdef __cplusplus
}
#endif

#endif /* KX_C_DIALECT_H */

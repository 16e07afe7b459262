//===- Dialect.cpp - The C API of the dialect -----------------------------===//

#include "kx-c/Dialect.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/InitAll.h"

#include "mlir/CAPI/Registration.h"

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Kx, kx, mlir::kx::KxDialect)

void mlirKxRegisterAll(MlirDialectRegistry registry) {
  mlir::kx::registerKx(*unwrap(registry));
}

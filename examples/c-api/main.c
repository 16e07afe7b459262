/* Compiles a triangular solve through the C API, and runs it on the CPU.
 *
 *   solve [PIPELINE OPTIONS] */

#include "Kx/Runtime/Runtime.h"
#include "kx-c/Dialect.h"
#include "kx-c/ExecutionEngine.h"

#include <stdio.h>

static const char *const kSource =
    "func.func @solve(%a: memref<2x2xf64>, %b: memref<2x1xf64>) {"
    "  kx.solve_triangular ins(%a, %b : memref<2x2xf64>, memref<2x1xf64>)"
    "                      outs(%b : memref<2x1xf64>)"
    "  return"
    "}";

/* Null after an error, which the context has printed. */
static MlirKxExecutionEngine compile(const char *options) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirKxRegisterAll(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, true);
  mlirDialectRegistryDestroy(registry);

  MlirKxExecutionEngine engine = {NULL};
  MlirModule module =
      mlirModuleCreateParse(context, mlirStringRefCreateFromCString(kSource));
  if (!mlirModuleIsNull(module)) {
    engine = mlirKxExecutionEngineCreate(
        module, KX_DEVICE_CPU, mlirStringRefCreateFromCString(options));
    mlirModuleDestroy(module);
  }
  mlirContextDestroy(context);
  return engine;
}

int main(int argc, char **argv) {
  MlirKxExecutionEngine engine = compile(argc > 1 ? argv[1] : "");
  if (mlirKxExecutionEngineIsNull(engine))
    return 1;
  KxEntry solve = mlirKxExecutionEngineLookupEntry(
      engine, mlirStringRefCreateFromCString("solve"));

  /* Packed memrefs of this size need no workspace. */
  double a[2][2] = {{2, 1}, {0, 4}}, b[2] = {7, 12};
  KxBuffer arguments[] = {{a, KX_F64, 2, {2, 2}, {2, 1}},
                          {b, KX_F64, 2, {2, 1}, {1, 1}}};
  KxContext context;
  kxInitContext(&context, KX_DEVICE_CPU);
  if (solve(&context, arguments, NULL))
    fprintf(stderr, "%s\n", context.message);
  else
    printf("x = %g %g\n", b[0], b[1]);
  mlirKxExecutionEngineDestroy(engine);
  return context.status;
}

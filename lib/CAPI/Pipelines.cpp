//===- Pipelines.cpp - The C API of the pipelines -------------------------===//

#include "kx-c/Pipelines.h"

#include "Kx/InitAll.h"

#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/CAPI/Utils.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

static MlirLogicalResult addPipeline(StringRef name,
                                     MlirOpPassManager passManager,
                                     MlirStringRef options,
                                     MlirStringCallback callback,
                                     void *userData) {
  kx::registerKxPasses();
  LogicalResult result = PassPipelineInfo::lookup(name)->addToPipeline(
      *unwrap(passManager), unwrap(options),
      [](const Twine &) { return failure(); });
  if (failed(result) && callback)
    mlir::detail::CallbackOstream(callback, userData)
        << "'" << unwrap(options) << "' are not options of " << name;
  return wrap(result);
}

MlirLogicalResult mlirKxAddLowerToCudaPipeline(MlirOpPassManager passManager,
                                               MlirStringRef options,
                                               MlirStringCallback callback,
                                               void *userData) {
  return addPipeline("kx-lower-to-cuda", passManager, options, callback,
                     userData);
}

MlirLogicalResult mlirKxAddLowerToCpuPipeline(MlirOpPassManager passManager,
                                              MlirStringRef options,
                                              MlirStringCallback callback,
                                              void *userData) {
  return addPipeline("kx-lower-to-cpu", passManager, options, callback,
                     userData);
}

MlirLogicalResult mlirKxAddOffloadPipeline(MlirOpPassManager passManager,
                                           MlirStringRef options,
                                           MlirStringCallback callback,
                                           void *userData) {
  return addPipeline("kx-offload", passManager, options, callback, userData);
}

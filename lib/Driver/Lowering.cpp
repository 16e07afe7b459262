//===- Lowering.cpp - A module, from its signatures to LLVM ---------------===//

#include "Lowering.h"

#include "Kx/Conversion/Pipelines.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::kx;

static void addPasses(PassManager &pm, const Options &options) {
  auto setCommon = [&](auto &pipeline) {
    pipeline.chip = options.chip;
    pipeline.precision = options.precision;
    pipeline.explain = true;
  };
  if (options.device == KX_DEVICE_CPU) {
    LowerToCpuOptions pipeline;
    setCommon(pipeline);
    return buildLowerToCpuPipeline(pm, pipeline);
  }
  LowerToCudaOptions pipeline;
  setCommon(pipeline);
  pipeline.gemm = options.gemm;
  pipeline.autotune = options.autotune;
  pipeline.emulate = options.device == KX_DEVICE_EMULATE;
  pipeline.dumpDir = options.dumpDir;
  pipeline.tuningDb = options.tuningDb;
  pipeline.platform = options.platform;
  buildLowerToCudaPipeline(pm, pipeline);
}

SmallVector<Signature> kx::getSignatures(ModuleOp module) {
  SmallVector<Signature> signatures;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    Signature signature{function.getSymNameAttr(), function.getLoc()};
    for (auto [i, type] : llvm::enumerate(function.getArgumentTypes()))
      (function.getArgAttr(i, KxDialect::kOutputAttrName) ? signature.outputs
                                                          : signature.inputs)
          .push_back(type);
    llvm::append_range(signature.outputs, function.getResultTypes());
    signatures.push_back(std::move(signature));
  }
  return signatures;
}

LogicalResult kx::lowerToLLVM(ModuleOp module, const Options &options) {
  PassManager pm(module.getContext(), ModuleOp::getOperationName());
  addPasses(pm, options);
  return pm.run(module);
}

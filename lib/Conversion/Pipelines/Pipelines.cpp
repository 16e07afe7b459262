//===- Pipelines.cpp - From the kx dialect to the LLVM dialect ------------===//

#include "Kx/Conversion/Pipelines.h"

#include "Kx/Conversion/Passes.h"
#include "Kx/Emulator/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Func/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::kx;

void kx::buildPlanningPipeline(OpPassManager &pm,
                               const KxPlanPassOptions &plan) {
  OpPassManager &tensors = pm.nest<func::FuncOp>();
  tensors.addPass(createKxCheckInputPass());
  tensors.addPass(createKxRaiseJaxPass());
  tensors.addPass(createKxRaiseTorchPass());
  tensors.addPass(createConvertElementwiseToLinalgPass());
  tensors.addPass(createKxPlaceScalarsPass());
  tensors.addPass(createKxRaiseLinalgPass({.explain = plan.explain}));
  tensors.addPass(createKxFuseLinalgPass());
  tensors.addPass(createKxCombinePass());
  pm.addPass(createKxBufferizePass());
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(createKxNormalizeOperandsPass());
  functions.addPass(createKxDecomposePass());
  functions.addPass(createKxPlanPass(plan));
}

/// From the public ops to kx.kernel regions on views of one workspace.
static void addSchedulingPasses(OpPassManager &pm,
                                const KxPlanPassOptions &plan, Device device) {
  buildPlanningPipeline(pm, plan);
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(createKxTileQrPass());
  functions.addPass(createKxTileSolvePass());
  functions.addPass(createKxExpandStagesPass());
  // A QR's matmuls have new sizes in every panel, so timing would never pay,
  // and copies of their operands would break its bound on the workspace.
  functions.addPass(createKxPlanPass({.chip = plan.chip,
                                      .gemm = plan.gemm,
                                      .precision = plan.precision,
                                      .copies = false}));
  if (device != Device::Cpu) {
    functions.addPass(createKxTileMatmulPass());
    functions.addPass(createKxTileCrewsPass());
  }
  functions.addPass(createCanonicalizerPass());
  functions.addPass(createCSEPass());
  functions.addPass(createKxFuseStagesPass());
  // On the CPU, what a kernel keeps in registers needs memory too.
  if (device == Device::Cpu) {
    functions.addPass(createConvertKxToLoopsPass());
    functions.addPass(createConvertLinalgToLoopsPass());
  }
  functions.addPass(createKxPackWorkspacePass());
}

/// What runs on functions alone stays out of the emulator's long kernels.
static void addHostPasses(OpPassManager &pm, Device device) {
  pm.addPass(createConvertKxToRuntimePass({.device = device}));
  pm.addPass(createConvertKxMathToLibmPass());
  if (device == Device::Cpu) {
    pm.addPass(createKxOutlineLoopsPass());
    pm.addPass(func::createDuplicateFunctionEliminationPass());
    // The processor has no arithmetic on 16 bits.
    pm.addPass(math::createMathExtendToSupportedTypes());
    pm.addPass(arith::createArithEmulateUnsupportedFloats(
        {.sourceTypeStrs = {"bf16", "f16"}, .targetTypeStr = "f32"}));
  }
  pm.addNestedPass<func::FuncOp>(createConvertMathToLLVMPass());
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(memref::createExpandStridedMetadataPass());
  functions.addPass(createLowerAffinePass());
  // Rounding to bf16 would otherwise call a routine that older libgcc lacks.
  functions.addPass(arith::createArithExpandOpsPass({.includeBf16 = true}));
  functions.addPass(createCSEPass());
  functions.addPass(createSCFToControlFlowPass());
  functions.addPass(createArithToLLVMConversionPass());
  functions.addPass(createConvertComplexToLLVMPass());
  functions.addPass(createUBToLLVMConversionPass());
  pm.addPass(createFinalizeMemRefToLLVMConversionPass());
  pm.addPass(createConvertFuncToLLVMPass());
  pm.addPass(createConvertControlFlowToLLVMPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

void kx::buildLowerToCudaPipeline(OpPassManager &pm,
                                  const LowerToCudaOptions &options) {
  addSchedulingPasses(pm,
                      {.chip = options.chip,
                       .gemm = options.gemm,
                       .precision = options.precision,
                       .autotune = options.autotune,
                       .explain = options.explain,
                       .tuningDb = options.tuningDb,
                       .platform = options.platform},
                      Device::Cuda);
  pm.addNestedPass<func::FuncOp>(createConvertKxToCublasLtPass());
  pm.addPass(createConvertKxToNVVMPass({.chip = options.chip}));
  if (options.emulate) {
    pm.addPass(createEmulateKernelsPass());
  } else {
    pm.addNestedPass<gpu::GPUModuleOp>(createConvertKxDeviceToLLVMPass());
    pm.addPass(createKxCompileKernelsPass({.dumpDir = options.dumpDir}));
  }
  addHostPasses(pm, options.emulate ? Device::Emulate : Device::Cuda);
}

void kx::buildLowerToCpuPipeline(OpPassManager &pm,
                                 const LowerToCpuOptions &options) {
  addSchedulingPasses(pm,
                      {.chip = options.chip,
                       .precision = options.precision,
                       .explain = options.explain},
                      Device::Cpu);
  addHostPasses(pm, Device::Cpu);
}

void kx::buildOffloadPipeline(OpPassManager &pm,
                              const LowerToCudaOptions &options) {
  Device device = options.chip == "cpu" ? Device::Cpu
                  : options.emulate     ? Device::Emulate
                                        : Device::Cuda;
  OpPassManager guest(ModuleOp::getOperationName());
  if (device == Device::Cpu) {
    LowerToCpuOptions reference;
    reference.precision = options.precision.getValue();
    reference.explain = options.explain.getValue();
    buildLowerToCpuPipeline(guest, reference);
  } else {
    buildLowerToCudaPipeline(guest, options);
  }
  pm.addPass(createKxOutlineCallsPass({.device = device}));
  pm.addPass(createKxLinkGuestPass({.pipelines = {std::move(guest)}}));
}

void kx::registerKxPipelines() {
  PassPipelineRegistration<LowerToCudaOptions>(
      "kx-offload",
      "Compile only Kx's ops of a host's module, and leave kx.call for them",
      buildOffloadPipeline);
  PassPipelineRegistration<LowerToCudaOptions>(
      "kx-lower-to-cuda",
      "Lower to host code in the LLVM dialect, with its kernels embedded",
      buildLowerToCudaPipeline);
  PassPipelineRegistration<LowerToCpuOptions>(
      "kx-lower-to-cpu", "Lower to reference code in the LLVM dialect",
      buildLowerToCpuPipeline);
}

//===- HostCode.cpp - LLVM IR made ready for the host ---------------------===//

#include "HostCode.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

/// Only the CPU's code does the arithmetic. For a GPU the host just launches,
/// and the emulator's kernels are too long to be worth optimising.
static void optimize(llvm::Module &module, llvm::TargetMachine &machine,
                     KxDevice device) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraphs;
  llvm::ModuleAnalysisManager modules;
  // The loops that matter are unrolled already, and the others are many.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = false;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);

  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(
      passes,
      device == KX_DEVICE_CPU ? "default<O2>" : "function(early-cse,adce)"));
  if (device != KX_DEVICE_EMULATE)
    passes.run(module, modules);
}

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
mlir::kx::prepareHostCode(llvm::Module &module,
                          llvm::orc::JITTargetMachineBuilder &host,
                          KxDevice device) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  host.setCodeGenOptLevel(device == KX_DEVICE_CPU
                              ? llvm::CodeGenOptLevel::Default
                              : llvm::CodeGenOptLevel::None);
  auto machine = host.createTargetMachine();
  if (!machine)
    return machine;
  module.setTargetTriple((*machine)->getTargetTriple());
  module.setDataLayout((*machine)->createDataLayout());
  optimize(module, **machine, device);
  return machine;
}

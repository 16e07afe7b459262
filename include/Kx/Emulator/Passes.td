//===- Passes.td - Generated kernels as host code ----------*- tablegen -*-===//

#ifndef KX_EMULATOR_PASSES_TD
#define KX_EMULATOR_PASSES_TD

include "mlir/Pass/PassBase.td"

def EmulateKernelsPass : Pass<"kx-emulate-kernels", "::mlir::ModuleOp"> {
  let summary = "Turn each NVVM kernel into a host function for the emulator";
  let description = [{
    The kernel `@module::@kernel` becomes `@module.kernel`, an `llvm.func` of
    type `void (ptr)` beside its `gpu.module`. The function is the program of
    one CUDA thread, and calls the runtime for each memory access and NVVM
    instruction. An instruction that has no model is an error. The `gpu.module`
    keeps a declaration of the kernel, so that its launches stay valid.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect"
  ];
}

#endif // KX_EMULATOR_PASSES_TD

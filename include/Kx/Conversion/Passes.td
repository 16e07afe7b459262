//===- Passes.td - Conversions out of the kx dialect -------*- tablegen -*-===//

#ifndef KX_CONVERSION_PASSES_TD
#define KX_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertKxToLoopsPass : Pass<"convert-kx-to-loops", "::mlir::func::FuncOp"> {
  let summary = "Lower ops and stages to reference loops for the CPU";
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def ConvertKxToNVVMPass : Pass<"convert-kx-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Generate a kernel and a kx.launch for each kx.kernel";
  let description = [{
    Each kernel is an `llvm.func` in a `gpu.module` of its own, named after its
    stages and schedule. Sizes and strides are arguments, so that regions with
    the same name share one kernel.
  }];
  let options = [
    Option<"chip", "chip", "std::string", [{"sm_90a"}],
           "The chip to generate code for">
  ];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::gpu::GPUDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

#endif // KX_CONVERSION_PASSES_TD

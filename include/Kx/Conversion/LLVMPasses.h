//===- LLVMPasses.h - LLVM's passes, on translated code ---------*- C++ -*-===//

#ifndef KX_CONVERSION_LLVMPASSES_H
#define KX_CONVERSION_LLVMPASSES_H

#include "llvm/Passes/PassBuilder.h"

namespace mlir::kx {

/// `pipeline` is valid text in the syntax of `opt -passes`.
void runLLVMPasses(llvm::Module &module, llvm::TargetMachine &machine,
                   llvm::StringRef pipeline,
                   const llvm::PipelineTuningOptions &tuning = {});

} // namespace mlir::kx

#endif // KX_CONVERSION_LLVMPASSES_H

//===- ToLLVMDialect.cpp - A kernel's scf, arith and math ops -------------===//

#include "Lowering.h"

#include "Kx/Conversion/KernelBody.h"

#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::kx::emulator {

LogicalResult lowerToLLVMDialect(LLVM::LLVMFuncOp function) {
  MLIRContext *context = function.getContext();
  LLVMTypeConverter converter(context);
  RewritePatternSet patterns = prepareKernelBody(function, converter);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  ConversionTarget target(*context);
  target.addLegalDialect<LLVM::LLVMDialect>();
  return applyPartialConversion(function, target, std::move(patterns));
}

} // namespace mlir::kx::emulator

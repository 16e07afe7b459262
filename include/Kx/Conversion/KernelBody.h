//===- KernelBody.h - What the GPU and the emulator share -------*- C++ -*-===//

#ifndef KX_CONVERSION_KERNELBODY_H
#define KX_CONVERSION_KERNELBODY_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace mlir::kx {

/// Turns the scf ops in `root` into branches, and returns the patterns that
/// take those, arith and math to the LLVM dialect. An op that cannot be turned
/// stays, for the conversion to report.
RewritePatternSet prepareKernelBody(Operation *root,
                                    const LLVMTypeConverter &converter);

} // namespace mlir::kx

#endif // KX_CONVERSION_KERNELBODY_H

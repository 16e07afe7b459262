//===- InlinePtx.h - Assembly for instructions that NVVM lacks --*- C++ -*-===//

#ifndef KX_KERNELS_HARDWARE_INLINEPTX_H
#define KX_KERNELS_HARDWARE_INLINEPTX_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::kx {

/// Rewrites the kx dialect's device ops to `llvm.inline_asm`.
void populateInlinePtxPatterns(RewritePatternSet &patterns);

} // namespace mlir::kx

#endif // KX_KERNELS_HARDWARE_INLINEPTX_H

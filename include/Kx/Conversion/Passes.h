//===- Passes.h - Conversions out of the kx dialect -------------*- C++ -*-===//

#ifndef KX_CONVERSION_PASSES_H
#define KX_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::kx {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Kx/Conversion/Passes.h.inc"

} // namespace mlir::kx

#endif // KX_CONVERSION_PASSES_H

//===- Lowering.h - A module, from its signatures to LLVM -------*- C++ -*-===//

#ifndef KX_LIB_DRIVER_LOWERING_H
#define KX_LIB_DRIVER_LOWERING_H

#include "Options.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::kx {

/// A public function as its author wrote it.
struct Signature {
  StringAttr name;
  Location loc;
  SmallVector<Type> inputs, outputs;
};

SmallVector<Signature> getSignatures(ModuleOp module);

/// Runs the pipeline that the options name.
LogicalResult lowerToLLVM(ModuleOp module, const Options &options);

} // namespace mlir::kx

#endif // KX_LIB_DRIVER_LOWERING_H

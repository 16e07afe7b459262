//===- Tuner.h - Finds the fastest way to run each op -----------*- C++ -*-===//

#ifndef KX_LIB_DRIVER_TUNER_TUNER_H
#define KX_LIB_DRIVER_TUNER_TUNER_H

#include "Options.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::kx::tuner {

using ReportFn = function_ref<void(const Twine &)>;

/// As kxProgramTune. It changes `module`.
LogicalResult tune(ModuleOp module, const Options &options, ReportFn report);

} // namespace mlir::kx::tuner

#endif // KX_LIB_DRIVER_TUNER_TUNER_H

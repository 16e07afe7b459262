//===- Workspace.h - What lives in the caller's workspace -------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_LAUNCHTORUNTIME_WORKSPACE_H
#define KX_LIB_CONVERSION_LAUNCHTORUNTIME_WORKSPACE_H

#include "AbiBuilder.h"

#include "Kx/Conversion/Passes.h"
#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::kx::host {

/// A function's workspace: the constants that the device reads, then the
/// kx.workspace, then the range that every kx.scratch shares. Each is aligned.
class WorkspaceLayout {
public:
  WorkspaceLayout(func::FuncOp function, Device device);

  /// The function's kx.workspace, or null.
  WorkspaceOp getPacked() const { return packed; }

  struct Extent {
    Value scratchOffset, bytes;
  };
  /// `mapping` leads to a clone of the kx.workspace.
  Extent measure(AbiBuilder &b, const IRMapping &mapping) const;

  /// Replaces each op of `b`'s function that names a part of the workspace.
  void place(AbiBuilder &b, const Extent &extent) const;

  /// Enqueues the copies of the constants before `point`. Call it after
  /// `place`, which would take their sources for device memory.
  void uploadConstants(AbiBuilder &b, Operation *point) const;

private:
  struct Constant {
    MemRefType type;
    int64_t offset, bytes;
  };
  llvm::MapVector<StringRef, Constant> constants;
  WorkspaceOp packed;
  int64_t packedOffset = 0;
  int64_t scratchBytes = 0;
};

} // namespace mlir::kx::host

#endif // KX_LIB_CONVERSION_LAUNCHTORUNTIME_WORKSPACE_H

//===- ShapeSlice.h - The part of a function that needs no data -*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_LAUNCHTORUNTIME_SHAPESLICE_H
#define KX_LIB_CONVERSION_LAUNCHTORUNTIME_SHAPESLICE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::kx::host {

/// Some ops of a function, with all that computes their operands and decides
/// whether they run. It can run ahead of the function, as it reads only shapes.
class ShapeSlice {
public:
  /// Reports a root that depends on memory, or on one of `unknown`.
  static FailureOr<ShapeSlice> of(ArrayRef<Operation *> roots,
                                  ArrayRef<Value> unknown = {});

  bool contains(Operation *op) const { return ops.contains(op); }

  /// Clones `op` without the nested ops that the slice leaves out.
  Operation *clone(OpBuilder &builder, Operation *op, IRMapping &mapping) const;

private:
  SetVector<Operation *> ops;
};

} // namespace mlir::kx::host

#endif // KX_LIB_CONVERSION_LAUNCHTORUNTIME_SHAPESLICE_H

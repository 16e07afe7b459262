//===- Guards.h - What holds whenever an op runs ----------------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_MEMORY_GUARDS_H
#define KX_LIB_TRANSFORMS_MEMORY_GUARDS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/PointerIntPair.h"

namespace mlir::kx {

/// A condition, and the value that it has.
using Guard = llvm::PointerIntPair<Value, 1, bool>;

/// The conditions of the branches around `op`. One that does not follow from
/// the shapes of `function` comes with the parts that it decides: `a and b`
/// holds only if both do.
SmallVector<Guard> findGuards(Operation *op, func::FuncOp function);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_MEMORY_GUARDS_H

//===- UpperBound.h - The most that a varying size can be -------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_MEMORY_UPPERBOUND_H
#define KX_LIB_TRANSFORMS_MEMORY_UPPERBOUND_H

#include "Guards.h"

#include "mlir/IR/Builders.h"

namespace mlir::kx {

/// Returns a value that `size` does not exceed whenever `user` runs, and that
/// follows from the shapes of the function's arguments. Null if it finds none.
/// `builder` inserts before an op of the function's entry block. `guards` are
/// those of `user`.
Value buildUpperBound(ImplicitLocOpBuilder &builder, Value size,
                      Operation *user, ArrayRef<Guard> guards);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_MEMORY_UPPERBOUND_H

//===- SizeBounds.h - What a function requires of its sizes -----*- C++ -*-===//
//
// A `kx.require` at the top level of a function is checked before any of its
// work. So one that compares sizes of arguments, with each other or with a
// constant, holds in all of the function:
//
//   %rows = tensor.dim %a, %c1 : tensor<?x?x?xf32>
//   %fits = arith.cmpi sle, %rows, %c64 : index
//   kx.require %fits, "A has more than 64 rows"
//
// The comparison is a signed inequality. A side may be the `arith.maxsi` of
// sizes.
//
//===----------------------------------------------------------------------===//

#ifndef KX_DIALECT_SIZEBOUNDS_H
#define KX_DIALECT_SIZEBOUNDS_H

#include "mlir/IR/Value.h"

namespace mlir::kx {

/// Both ends are included.
struct SizeRange {
  int64_t min = 0;
  /// Empty if there is no bound.
  std::optional<int64_t> max;

  bool isAtMost(int64_t limit) const { return max && *max <= limit; }
};

/// The sizes of a tensor or a memref. They are traced to the function's
/// arguments through views, allocations and selects.
SizeRange getRowRange(Value matrices);
SizeRange getColumnRange(Value matrices);
/// Of the larger of the two.
SizeRange getLongerRange(Value matrices);

/// Whether the matrices never have more rows than columns.
bool isAlwaysWide(Value matrices);

/// The value that a comparison of sizes has in every call. Empty if it varies,
/// or if `condition` is something else.
std::optional<bool> decideByBounds(Value condition);

/// The most that the last (1) or the last but one (2) size of `operand` can be.
/// A window of dynamic size has the bound of its buffer.
std::optional<int64_t> findSizeBound(Value operand, int fromEnd);

} // namespace mlir::kx

#endif // KX_DIALECT_SIZEBOUNDS_H

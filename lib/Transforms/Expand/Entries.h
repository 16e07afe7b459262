//===- Entries.h - A formula for each entry of a batch ----------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_EXPAND_ENTRIES_H
#define KX_LIB_TRANSFORMS_EXPAND_ENTRIES_H

#include "Kx/Kernels/Builder/Builder.h"

#include <limits>

namespace mlir::kx {

/// One point of the loops, with each input's entry there and then the target's.
struct Entry {
  /// Of the loops, where 0 is the batch.
  Int getIndex(uint64_t dimension) const;
  /// Of matrices. The upper triangle includes the diagonal.
  Bool isUpper() const { return getIndex(1) <= getIndex(2); }
  Bool isDiagonal() const { return getIndex(1) == getIndex(2); }
  /// The entry of a Hermitian matrix: `above` or `below` its diagonal, and on
  /// it the real part of `above`.
  Number getHermitian(Number above, Number below) const {
    return select(isDiagonal(), getRealPart(above).to(above.getType()),
                  select(isUpper(), above, below));
  }
  Number getNumber(size_t operand) const { return {b, values[operand]}; }
  Int getInt(size_t operand) const { return {b, values[operand]}; }

  Builder &b;
  ValueRange values;
};

/// A formula may hold only ops of arith and complex, which these keep to.
inline Bool isFinite(Number x) { return x - x == 0; }
inline Number getNaN(Number like) {
  return like.getBuilder().real(like.getType(),
                                std::numeric_limits<double>::quiet_NaN());
}

/// Sets `target` to the `formula`, in a `linalg.generic`. An operand of rank 1
/// has an entry for each matrix, and such a target is reduced into.
void forEachEntry(Builder &b, ValueRange inputs, Value target,
                  function_ref<Scalar(const Entry &)> formula);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_EXPAND_ENTRIES_H

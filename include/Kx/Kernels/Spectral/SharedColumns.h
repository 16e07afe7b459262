//===- SharedColumns.h - kx.condense in shared memory -----------*- C++ -*-===//

#ifndef KX_KERNELS_SPECTRAL_SHAREDCOLUMNS_H
#define KX_KERNELS_SPECTRAL_SHAREDCOLUMNS_H

#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"
#include "Kx/Kernels/Spectral/ColumnsPlan.h"

namespace mlir::kx {

/// Those of a `kx.condense`, for one matrix.
struct CondenseOperands {
  Matrix h, d, e, tau;
  std::optional<Matrix> rowTau;
  /// The bytes of the room, for all blocks.
  std::optional<Ptr> room;
  /// As in `ColumnsPlan`, and i32.
  Int stored, spilled;
};

/// The f64 values of a `GridShare` that each block takes. Two sets of vectors
/// take turns.
inline constexpr int kColumnsPartials =
    2 * ColumnsShape::kExchanged * ColumnsShape::kMaxOfferedBytes / 8;

/// The team is a block or a cluster, or has a `GridShare`. It is the last to
/// allocate shared memory.
void condenseInShared(const Team &team, const ColumnsShape &shape,
                      const CondenseOperands &operands);

} // namespace mlir::kx

#endif // KX_KERNELS_SPECTRAL_SHAREDCOLUMNS_H

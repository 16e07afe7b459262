//===- SharedColumns.h - kx.condense in shared memory -----------*- C++ -*-===//

#ifndef KX_KERNELS_SPECTRAL_SHAREDCOLUMNS_H
#define KX_KERNELS_SPECTRAL_SHAREDCOLUMNS_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// What a `#kx.shared_columns` takes for one op. A *group* is the neighbouring
/// columns that have 16 bytes in a row. Sizes are numbers or values.
class ColumnsRoom {
public:
  static constexpr int kGroupBytes = 16;
  /// The vectors of which every block has a copy, and those that blocks
  /// exchange.
  static constexpr int kOwnVectors = 5, kExchangedVectors = 2;

  explicit ColumnsRoom(CondenseOp op)
      : width(kGroupBytes /
              getElementBytes(op.getH().getType().getElementType())),
        copies(op.getRowTau() ? 2 : 1), shared(op.getSchedule()->getShared()) {}

  template <typename T>
  T countGroups(T order) const {
    return (order + (width - 1)) / width;
  }
  /// The shared memory of each of `blocks` blocks.
  template <typename T>
  T countBytes(T order, T blocks) const {
    T groups = countGroups(order), own = (groups + (blocks - 1)) / blocks;
    return (own * order * copies + groups * (kOwnVectors + kExchangedVectors)) *
           kGroupBytes;
  }
  /// The fewest blocks that hold a matrix, if any number does.
  Int countBlocks(Int order) const;
  /// The largest matrix that one block holds.
  int64_t getMaxOrder() const;
  /// The f64 values of a `GridShare` that each block takes.
  int countPartials() const;

private:
  int64_t width, copies, shared;
};

/// Those of a `kx.condense`, for one matrix.
struct CondenseOperands {
  Matrix h, d, e, tau;
  std::optional<Matrix> rowTau;
};

/// `block` is a whole block, and the last to allocate shared memory. `team` is
/// the same, or has further blocks.
void condenseInShared(const Team &block, const Team &team,
                      const CondenseOperands &operands);

} // namespace mlir::kx

#endif // KX_KERNELS_SPECTRAL_SHAREDCOLUMNS_H

//===- QrTable.h - The tuned numbers of QR ----------------------*- C++ -*-===//

#ifndef KX_PLANNING_QRTABLE_H
#define KX_PLANNING_QRTABLE_H

#include "Kx/Planning/Chip.h"

namespace mlir::kx {

/// The parameters of #kx.resident and #kx.fused_update.
struct TileShape {
  int rowLanes, columnLanes, rowWarps, columnWarps, rowRegisters,
      columnRegisters, blocks = 1;
};
struct UpdateShape {
  int rows = 0, warps = 0, blocks = 1;
};

/// A blocked schedule with a resident panel.
struct BlockedRow {
  TileShape panel;
  /// With no rows, the update is left to matmuls.
  UpdateShape update;
  int outer;
  /// The row suits a batch that puts up to this many matrices on each
  /// multiprocessor; 0 for any batch.
  double maxLoad = 0;
};

/// In each list, the first row that fits the problem and the chip wins.
struct QrTable {
  /// Layouts that hold a whole matrix.
  ArrayRef<TileShape> whole;
  ArrayRef<BlockedRow> blocked;
  /// Finishes a blocked factorization.
  TileShape tail;
  int streamedColumns, streamedWarps, streamedOuter;
};

const QrTable &getQrTable(Type element);

} // namespace mlir::kx

#endif // KX_PLANNING_QRTABLE_H

//===- QrTable.h - The tuned numbers of QR ----------------------*- C++ -*-===//

#ifndef KX_PLANNING_QRTABLE_H
#define KX_PLANNING_QRTABLE_H

#include "Kx/Planning/Chip.h"

namespace mlir::kx {

/// The parameters of #kx.resident and #kx.fused_update.
struct TileShape {
  int rowLanes, columnLanes, rowWarps, columnWarps, rowRegisters,
      columnRegisters, blocks = 1;
  bool gram = false;
};
struct UpdateShape {
  /// With no columns, there is no such kernel.
  int columns = 0, rows = 0, warps = 0, blocks = 1, strips = 1;
};

/// A blocked schedule with a resident panel.
struct BlockedRow {
  /// The largest batch that the row suits; 0 for any.
  int maxBatch;
  TileShape panel;
  int outer;
  UpdateShape update = {}, narrowUpdate = {};
  bool lookAhead = false;
};

struct StreamedRow {
  int columns, warps, blocksPerMultiprocessor;
  bool gram;
  int outer;
};

/// In each list, the first row that fits the problem and the chip wins.
struct QrTable {
  /// Layouts that hold a whole matrix.
  ArrayRef<TileShape> whole;
  ArrayRef<BlockedRow> blocked;
  /// For sizes that are known only at run time. Each row's kernels cost compile
  /// time, so these lists are short, and their rows share kernels.
  ArrayRef<TileShape> generalWhole;
  ArrayRef<BlockedRow> generalBlocked;
  /// Finishes a blocked factorization: in general, and where each matrix can
  /// have a multiprocessor to itself.
  TileShape tail, loneTail;
  StreamedRow streamed;
};

/// From this many rows or columns on, an update with one product keeps the
/// residual under half of what `precision=fast` allows.
inline constexpr int kMinOrderForOneProduct = 1024;

/// The most columns that many reflectors are applied to one by one.
inline constexpr int kMaxSidesInTile = 32;

QrTable getQrTable(Type element, const Chip &chip);

} // namespace mlir::kx

#endif // KX_PLANNING_QRTABLE_H

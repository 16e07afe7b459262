//===- QrTable.h - The tuned numbers of QR ----------------------*- C++ -*-===//

#ifndef KX_PLANNING_QRTABLE_H
#define KX_PLANNING_QRTABLE_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Planning/Chip.h"

namespace mlir::kx {

struct Grid {
  int rows = 1, columns = 1;
};

/// The parameters of #kx.resident and #kx.fused_update.
struct TileShape {
  Grid lanes, warps, registers;
  int blocks = 1;
  bool gram = false;
  /// For a whole matrix, as in a BlockedRow.
  int maxBatch = 0;
};
struct UpdateShape {
  Instruction instruction = Instruction::Mma;
  /// With no rows, there is no such kernel.
  int rows = 0;
  int warps = 0, blocks = 1, strips = 1;
};

/// A blocked schedule with a resident panel.
struct BlockedRow {
  /// The largest batch that the row suits on kTableMultiprocessors; 0 for any.
  int maxBatch = 0;
  TileShape panel;
  int outer = 0;
  UpdateShape update = {}, narrowUpdate = {};
  bool lookAhead = false;
  /// A row that has them is only for problems that may use them.
  int farColumns = 0;
  /// Taken only for more matrices than have their panels run at once.
  bool twoStreams = false;
  /// The row that takes over when the trailing matrix has shrunk to its size.
  const BlockedRow *rest = nullptr;
  /// Only where `update` does not suit Q. Such a row is no `rest`.
  UpdateShape qUpdate = {};
};

struct StreamedRow {
  int columns, warps, blocksPerMultiprocessor;
  bool gram = false;
  int outer;
};

/// In each list, the first row that fits the problem and the chip wins.
struct QrTable {
  /// Layouts that hold a whole matrix.
  ArrayRef<TileShape> whole;
  /// Layouts that hold the leading square of a wider one.
  ArrayRef<TileShape> wide;
  ArrayRef<BlockedRow> blocked;
  /// For sizes that would meet more than kMaxSchedules of those rows. These
  /// lists are short, and their rows share kernels.
  ArrayRef<TileShape> generalWhole;
  ArrayRef<BlockedRow> generalBlocked;
  /// Finishes a blocked factorization.
  TileShape tail;
  StreamedRow streamed;
  /// The most columns of a `#kx.wide_gram`; 0 for none.
  int gramColumns = 0;
  /// Finishes a matrix whose end is too tall for that tail.
  std::optional<TileShape> tallTail = std::nullopt;
  /// Takes over from the streamed row, in a matrix of an order over
  /// kMaxOrderFor256.
  const BlockedRow *restOfStreamed = nullptr;
  /// For a tall matrix that is one Gram panel.
  const BlockedRow *narrow = nullptr;
};

/// Where the classes of sizes end. Each class meets a few rows of the table.
struct QrClasses {
  /// Up to kNarrowWidth columns: the rows, and the columns that Q is applied
  /// to.
  ArrayRef<int> narrowRows, narrowSides;
  /// With more columns: the longer side, as far as one kernel holds the matrix.
  ArrayRef<int> square;
  /// Beyond that, the rows, and the columns that one Gram matrix takes. Beyond
  /// those rows, the columns, which matmuls' tiles should not exceed by far.
  ArrayRef<int> blockedRows, tallColumns, streamedColumns;
};

inline constexpr int kNarrowWidth = 32;
/// Up to so many rows LAPACK takes one reflector at a time. A block of them
/// would miss its accuracy on rows whose weights fall steeply.
inline constexpr int kMaxWideRows = 128;
/// Up to these orders a triangular solve needs one warp, and no matmul. With
/// few sides it needs so many lanes.
inline constexpr int kSolveOrders[] = {32, 128}, kOrdersInLanes[] = {8, 16, 32};

/// Whole tiles compile faster, and so many count as one schedule.
inline constexpr int kMaxSchedules = 8, kTilesInSchedule = 2;

/// Of the card that the rows were timed on.
inline constexpr int64_t kTableMultiprocessors = 132;

/// From this many rows or columns on, an update with one product keeps the
/// residual under half of what `precision=fast` allows.
inline constexpr int kMinOrderForOneProduct = 1024;

/// No panel waits for the updates of Q, so they are wide. A cluster still gains
/// from a new launch after so many reflectors, which deals out the rows afresh.
inline constexpr int kMinClusterOuterOfQ = 512;
/// A cluster's second strip hides its copies. With more, the clusters finish
/// unevenly, as Q's strips differ in their work.
inline constexpr int kClusterStripsOfQ = 2;

/// Beside a quarter of A. With the scratch of matmuls it stays under 256 MiB.
inline constexpr int64_t kBudgetOfQ = int64_t{220} << 20;

/// A wide Gram panel pays on more rows than the first. Up to the second, the
/// narrow panels of a real matrix are as fast.
inline constexpr int kMinGramRows = 256, kMaxRowsOfNarrowPanels = 1024;
/// In f32 they are faster on up to so many entries, while the panels of the
/// whole batch run at once.
inline constexpr int64_t kMaxEntriesInOneWave = 1 << 19;
/// With fewer rows, the update that could run beside a wide panel is too short.
inline constexpr int kMinRowsAhead = 4096;
/// With fewer reflectors or columns, V's halves save less than they cost.
inline constexpr int kMinOuterForHalves = 256, kMinColumnsForHalves = 512;
/// On less of Q, the launches that build V and T again cost more than matmuls
/// save.
inline constexpr int64_t kMinFarEntries = int64_t{1} << 25;
inline constexpr int kMaxGramBlocks = 256;
/// The most blocks that share a matrix through global memory.
inline constexpr int kMaxGridBlocks = 1024;

/// The most columns that many reflectors are applied to one by one.
inline constexpr int kMaxSidesInTile = 32;

/// In a tile, each reflector takes a round for every few columns that Q is
/// applied to. The tensor cores are faster where both are many.
inline bool prefersBlocks(int64_t rows, int64_t columns, int64_t sides) {
  return sides > kMaxSidesInTile && std::min(rows, columns) >= kSplitWidth;
}

/// Matmuls gain from a wider outer block, where its own columns are a small
/// part of the work. These orders end the classes of a streamed panel's
/// columns.
inline constexpr int kMaxOrderFor128 = 1536, kMaxOrderFor256 = 6144;
inline int getLeastPlainOuter(int64_t rows, int64_t columns) {
  int64_t order = std::min(rows, columns);
  return order > kMaxOrderFor256 ? 512 : order > kMaxOrderFor128 ? 256 : 0;
}

QrTable getQrTable(Type element, const Chip &chip);
const QrClasses &getQrClasses(Type element);

} // namespace mlir::kx

#endif // KX_PLANNING_QRTABLE_H

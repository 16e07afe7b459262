//===- ColumnsPlan.h - Where kx.condense keeps its columns ------*- C++ -*-===//

#ifndef KX_KERNELS_SPECTRAL_COLUMNSPLAN_H
#define KX_KERNELS_SPECTRAL_COLUMNSPLAN_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// What the code of one kernel fixes. A *run* is 16 bytes of a column. Eight
/// lanes are a *part*, and with all their runs cover a *chunk* of rows. The
/// parts that cover a column are a *group*.
struct ColumnsShape {
  static constexpr int kRunBytes = 16, kPartLanes = 8;
  /// The most chunks of a column, and the sums over them that a round takes.
  static constexpr int kMaxChunks = 64, kSums = 2;
  /// The vectors that the blocks exchange, and the most bytes of each that a
  /// block writes to global memory.
  static constexpr int kExchanged = 2, kMaxOfferedBytes = 1024;

  /// `schedule` has no steps.
  ColumnsShape(CondenseOp op, SharedColumnsAttr schedule);

  bool meetsInGlobal() const { return schedule.getBlocks() > 1; }
  int getChunkRows() const { return kPartLanes * schedule.getRuns() * width; }
  /// The largest order whose columns a block's threads cover.
  int64_t getMaxOrder() const;
  Int countChunks(Int order) const {
    return max(ceilDiv(order, getChunkRows()), 1);
  }
  Int getHeight(Int order) const { return countChunks(order) * getChunkRows(); }
  /// The padding spreads a row over the banks.
  Int getStride(Int order) const { return getHeight(order) + width; }
  /// The columns in the registers of a block.
  Int countKept(Int order) const;

  // Shared memory has these in order: two mailboxes, one entry, the sums of the
  // chunks, the exchanged vectors, the columns, and what each column has
  // besides.
  int countFixedBytes() const {
    return 2 * kRunBytes + kSums * kMaxChunks * partBytes;
  }
  /// In a cluster, two sets of them take turns, and each block's share is
  /// padded.
  Int countExchanged(Int order) const;
  /// Of a column and its copy.
  Int countColumnBytes(Int order) const {
    return getStride(order) * (int64_t{copies} * bytes);
  }
  Int countSideBytes(Int order) const {
    return (countChunks(order) + 3) * bytes;
  }

  SharedColumnsAttr schedule;
  int bytes, partBytes, copies;
  /// The entries of a run, the columns that a part takes at a time, and those
  /// that it keeps in registers.
  int width, turn, kept;
};

/// One launch, in values of the host.
struct ColumnsPlan {
  static ColumnsPlan of(const ColumnsShape &shape, Int batch, Int order,
                        Int roomBytes);
  /// For a shape that meets in global memory: the room with which it fits up to
  /// this order, if the card has the schedule's multiprocessors.
  static Int countRoomBytes(const ColumnsShape &shape, Int order);

  /// It depends on the card only if the shape meets in global memory.
  Bool fits;
  /// The teams that run at once, if they meet there.
  Int teams;
  Int blocksOfTeam, threads, sharedBytes;
  /// The columns of a block that are not in registers, and those of them that
  /// lie in the room. Both are whole turns.
  Int stored, spilled;
};

} // namespace mlir::kx

#endif // KX_KERNELS_SPECTRAL_COLUMNSPLAN_H

//===- ColumnsPlan.h - Where kx.condense keeps its columns ------*- C++ -*-===//

#ifndef KX_KERNELS_SPECTRAL_COLUMNSPLAN_H
#define KX_KERNELS_SPECTRAL_COLUMNSPLAN_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// What the kernel's code fixes. A *run* is 16 bytes of a column. Eight lanes
/// are a *part*, and with all their runs cover a *chunk* of rows. Sizes are
/// numbers or values.
struct ColumnsShape {
  static constexpr int kRunBytes = 16, kPartLanes = 8;
  /// The most chunks of a column, and the sums over them that a round takes.
  static constexpr int kMaxChunks = 64, kSums = 2;
  /// The vectors that the blocks exchange, and the most bytes of each that one
  /// block of several gives.
  static constexpr int kExchanged = 2, kMaxOfferedBytes = 1024;

  ColumnsShape(CondenseOp op, int runs);

  int getChunkRows() const { return kPartLanes * runs * width; }
  template <typename T>
  T countChunks(T order) const {
    return (order + (getChunkRows() - 1)) / getChunkRows();
  }
  template <typename T>
  T getHeight(T order) const {
    return countChunks(order) * getChunkRows();
  }
  /// The padding spreads a row over the banks.
  template <typename T>
  T getStride(T order) const {
    return getHeight(order) + width;
  }
  /// Of a column and its copy.
  template <typename T>
  T countColumnBytes(T order) const {
    return getStride(order) * (int64_t{copies} * bytes);
  }
  /// The shared memory that a column takes wherever it lies, and that a block
  /// takes without any.
  template <typename T>
  T countSideBytes(T order) const {
    return (countChunks(order) + 2) * bytes;
  }
  int countFixedBytes() const {
    return kRunBytes + kSums * kMaxChunks * partBytes;
  }
  /// The largest order whose columns so many `warps` cover.
  int64_t getMaxOrder(int warps) const;

  int bytes, partBytes, runs, copies;
  /// The entries of a run, and the columns that a part takes at a time.
  int width, turn;
};

/// One launch, in values of the host.
struct ColumnsPlan {
  /// The most blocks on a multiprocessor.
  static constexpr int kMaxStack = 4;

  /// A block for each matrix.
  static ColumnsPlan forBlocks(const ColumnsShape &shape,
                               SharedColumnsAttr schedule, Int batch,
                               Int order);
  /// The largest order that this plan fits.
  static int64_t getMaxOrderOfBlock(const ColumnsShape &shape,
                                    SharedColumnsAttr schedule);

  /// Teams of blocks, which take the matrices in turn.
  static ColumnsPlan forTeams(const ColumnsShape &shape,
                              SharedColumnsAttr schedule, Int batch, Int order,
                              Int roomBytes);
  /// The room with which that fits up to this order, if the card has the
  /// schedule's multiprocessors.
  static Int countRoomBytes(const ColumnsShape &shape,
                            SharedColumnsAttr schedule, Int order);

  Bool fits;
  Int teams, blocksOfTeam, threads, sharedBytes;
  /// The columns of a block, and those of them that lie in the room. Both are
  /// whole turns.
  Int own, spilled;
};

} // namespace mlir::kx

#endif // KX_KERNELS_SPECTRAL_COLUMNSPLAN_H

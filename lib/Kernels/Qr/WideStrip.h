//===- WideStrip.h - A warpgroup's rows of 64 columns of C ------*- C++ -*-===//

#ifndef KX_KERNELS_QR_WIDESTRIP_H
#define KX_KERNELS_QR_WIDESTRIP_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Layouts/Matrix.h"
#include "Kx/Kernels/Layouts/SharedTile.h"

namespace mlir::kx {

/// Each block of a cluster has an equal run of rows, and its warpgroups take
/// chunks of 64 of them in turn. Register (chunk, i) is sum i of a wgmma whose
/// result is the chunk's transpose.
class WideStrip : public Registers<Real> {
public:
  static constexpr int kColumns = 64;
  static constexpr int kChunkRows = 64;
  static constexpr int kChunkRegisters = 32;
  static constexpr int kGroupWarps = 4;

  /// `staging` is shared memory for all the block's chunks, one after the
  /// other.
  WideStrip(FusedUpdateAttr shape, Int rows, Ptr staging);

  /// Starts to copy the first 64 columns of `source` to the staging memory.
  void startLoad(const Matrix &source) const;
  /// Moves a chunk to the registers, padded with zeros. Chunks go in order.
  void finishLoad(int chunk, Int columns);
  /// Overwrites the staging memory of this warpgroup's chunks.
  void store(const Matrix &target) const;
  /// Brings the rows that this warpgroup would load of `other` into L2.
  void prefetch(const Matrix &other) const;

  int getChunks() const { return getRows(); }
  /// The block's rows.
  Int getBegin() const { return begin; }
  Int getEnd() const { return end; }
  /// A chunk's place among those of the block.
  Int getPlace(Int chunk) const { return chunk * groups + group; }
  Int getFirstRow(Int chunk) const {
    return begin + getPlace(chunk) * kChunkRows;
  }
  Reals getChunk(int chunk) const;
  /// Which of the thread's two columns sum `i` belongs to.
  static int getColumnOf(int i) { return i / 2 % 2; }

private:
  SharedTile getQuadrant(Int chunk, Int down, Int right) const;
  void withOwnQuadrant(
      const Matrix &matrix, Int chunk,
      function_ref<void(const SharedTile &, const Matrix &)> copy) const;
  void forEachPair(int chunk, Int columns,
                   function_ref<void(int i, Ptr)> visit) const;

  Builder &b;
  SharedTile staging;
  Int group, groups, warp, begin, end;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_WIDESTRIP_H

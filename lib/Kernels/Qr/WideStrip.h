//===- WideStrip.h - A warpgroup's rows of 64 columns of C ------*- C++ -*-===//

#ifndef KX_KERNELS_QR_WIDESTRIP_H
#define KX_KERNELS_QR_WIDESTRIP_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// The warpgroups of a block or cluster take chunks of 64 rows in turn, which
/// keeps them level as reflectors get shorter. Register (chunk, i) is sum i of
/// a wgmma whose result is the chunk's transpose.
class WideStrip : public Registers<Real> {
public:
  static constexpr int kColumns = 64;
  static constexpr int kChunkRows = 64;
  static constexpr int kGroupThreads = 128;

  /// Loads the first 64 columns of `source`, padded with zeros. `isVector` says
  /// that it and the store's target can be accessed 8 bytes at a time.
  WideStrip(FusedUpdateAttr shape, const Matrix &source, Bool isVector);
  void store(const Matrix &target) const;
  /// Brings the rows that this warpgroup would load of `other` into L2.
  void prefetch(const Matrix &other) const;

  int getChunks() const { return getRows(); }
  Int getFirstRow(Int chunk) const { return firstRow + chunk * rowStep; }
  Reals getChunk(int chunk) const;
  /// Which of the thread's two columns sum `i` belongs to.
  static int getColumnOf(int i) { return i / 2 % 2; }

private:
  /// The address of a pair's first column, whether its row exists, and how many
  /// columns there are from that one on.
  using Visit = function_ref<void(int chunk, int i, Ptr, Bool, Int)>;
  void forEachPair(const Matrix &matrix, int columnsPerLane, Visit visit) const;

  Builder &b;
  Bool isVector;
  Int firstRow, rowStep;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_WIDESTRIP_H

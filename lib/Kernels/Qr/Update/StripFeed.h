//===- StripFeed.h - The copies of a warpgroup update -----------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_QR_UPDATE_STRIPFEED_H
#define KX_LIB_KERNELS_QR_UPDATE_STRIPFEED_H

#include "Kx/Kernels/Hardware/Cluster.h"
#include "Kx/Kernels/Layouts/SharedTile.h"
#include "Kx/Kernels/Qr/Update/FusedUpdate.h"

namespace mlir::kx {

/// Of V in its split form.
inline constexpr int kRowBytes = kSplitRow * 2;

/// The shared memory between the warps that copy and the warpgroups that
/// compute, and both sides' part in handing it over.
///
/// Each block of a cluster has an equal run of rows. Its warpgroups take chunks
/// of 64 of them in turn, and those of one turn share a slot of V's buffer.
class StripFeed {
public:
  static constexpr int kChunkRows = 64;
  /// A strip is staged as square tiles of this order.
  static constexpr int kTileOrder = 32;

  /// `Team::open` must follow.
  StripFeed(const Team &team, FusedUpdateAttr shape, const StripList &strips);

  /// All that the copying warps do.
  void run() const;

  // The rest is for the warpgroups. `step` counts the blocks of reflectors over
  // all strips.

  Int getFirstRow(Int turn) const {
    return begin + getPlace(turn) * kChunkRows;
  }
  Int getEndRow() const { return end; }

  /// Nothing hides the first strip's load and the last one's store, so the
  /// warpgroups, as `team`, copy those themselves. The load joins a dependent
  /// launch.
  void loadFirst(const Team &team) const;
  void storeLast(const Team &team) const;
  /// Waits for `strip`, if there is one, and lets `swap` put the one before in
  /// its place.
  void exchangeStrip(Int strip, function_ref<void()> swap) const;
  SharedTile getTile(int turn, int down, Int right) const;
  /// Whether the tiles hold transposes, as they do for a column-major result.
  Bool isTurned() const { return strips.get(b.i32(0)).d.isColumnMajor(); }

  /// T arrives with the first turn's V, and stays until that is released.
  void awaitV(Int step, int turn) const;
  void releaseV(int turn) const;
  Ptr getV(Int turn) const;
  Ptr getT() const { return myT; }

private:
  Int getPlace(Int turn) const { return group + turn * groups; }
  Mailbox getStaged() const { return Mailbox(mailboxes); }
  Mailbox getSwapped() const { return Mailbox(mailboxes + 1); }
  Mailbox getFull(Int turn) const {
    return Mailbox(mailboxes + (2 * turn + 2));
  }
  Mailbox getEmpty(Int turn) const {
    return Mailbox(mailboxes + (2 * turn + 3));
  }
  void fetchTurn(const StripOperands &operands, Int block, Int step,
                 int turn) const;
  void prefetchStep(const StripOperands &operands, Int step) const;
  void fetchReflectors() const;
  /// A chunk is four tiles. Those below the last row are filled with zeros.
  Int countTiles() const {
    return ceilDiv(max(end - begin, 0), kChunkRows) * 4;
  }
  /// The block's part of a strip, and the corner of a tile in that.
  Matrix getMine(const Matrix &strip) const;
  Matrix getCorner(const Matrix &mine, Int tile) const;
  using Copy = void (*)(const SharedTile &, const Matrix &, int threads);
  void load(Copy copy, const Matrix &mine, Int tile) const;
  void store(Copy copy, const Matrix &mine, Int tile) const;
  void finishLoads(const Matrix &mine, Int warp, Int warps) const;
  void copyStrips(Int copier) const;

  Builder &b;
  const StripList &strips;
  int groups, turns;
  Int group, begin, end;
  Ptr sharedT, sharedV;
  SharedTile staging;
  Ptr mailboxes, myT, myV;
};

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_UPDATE_STRIPFEED_H

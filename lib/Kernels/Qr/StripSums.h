//===- StripSums.h - Sums over the warps that share a strip -----*- C++ -*-===//

#ifndef KX_KERNELS_QR_STRIPSUMS_H
#define KX_KERNELS_QR_STRIPSUMS_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/Memory.h"

namespace mlir::kx {

/// Combines registers lane by lane, over the warps of a block and the blocks of
/// a cluster, always in one order. They travel as quads: four registers of
/// every lane. A round is `post`, any `collect`s, and then a block barrier.
class StripSums {
public:
  enum class Kind { Sum, MaxMagnitude };
  static constexpr int kQuadElements = 4 * 32;
  static constexpr int kMaxQuads = 8;

  /// Reserves its fixed shared memory.
  StripSums(Builder &b, FusedUpdateAttr shape);
  /// Warp w posts to `kMaxQuads` quads at `first + w * stride`.
  void setWarpBuffers(Ptr first, int stride);

  /// By every thread. Includes a block barrier.
  void post(ArrayRef<Real> values, Kind kind);
  /// By any warp: the totals of `count` quads from `first` on.
  Reals collect(Int first, int count, Kind kind);

  /// A block's totals must outlive the other blocks' reads: every thread calls
  /// `release` after its last `collect`, and `leave` before it exits.
  void release();
  void leave();

private:
  Reals combine(Int sources, int maxSources, int quads, Kind kind,
                function_ref<Ptr(Int)> getSource);
  Reals combineWarps(Int first, int quads, Kind kind);
  Ptr getBlockTotals() const;

  Builder &b;
  FusedUpdateAttr shape;
  Int warp, warps, blocks, laneOffset;
  Ptr warpBuffers, blockTotals;
  int warpStride = 0;
  /// Block totals alternate between two buffers.
  Var<Int> parity;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_STRIPSUMS_H

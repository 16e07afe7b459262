//===- StripSums.cpp - Sums over the warps that share a strip -------------===//

#include "StripSums.h"

#include "Kx/Kernels/Hardware/Cluster.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

StripSums::StripSums(Builder &b, FusedUpdateAttr shape)
    : b(b), shape(shape), warp(getWarpIndex(b)),
      warps(getBlockSize(b) / kWarpSize),
      blocks(shape.getBlocks() > 1 ? getClusterSize(b) : b.i32(1)),
      laneOffset(getLaneIndex(b) * 4), parity(b.i32(0)) {
  if (shape.getBlocks() > 1)
    blockTotals =
        allocateShared(b, b.getF32Type(), 2 * kMaxQuads * kQuadElements);
}

void StripSums::setWarpBuffers(Ptr first, int stride) {
  warpBuffers = first + laneOffset;
  warpStride = stride;
}

Ptr StripSums::getBlockTotals() const {
  return blockTotals + parity * (int64_t{kMaxQuads} * kQuadElements) +
         laneOffset;
}

Reals StripSums::combine(Int sources, int maxSources, int quads, Kind kind,
                         function_ref<Ptr(Int)> getSource) {
  // A few sources at a time, to have their loads in flight together. One that
  // does not exist is the last one again, with weight zero.
  int group = std::min(maxSources, quads > 1 ? 2 : 4);
  Registers<Real> totals(4 * quads, 1, b.f32(0));
  b.forRange(b.i32(0), sources, b.i32(group), [&](Int first) {
    for (int i = 0; i < group; ++i) {
      Ptr source = getSource(min(first + i, sources - 1));
      Real weight = select(first + i < sources, b.f32(1), 0);
      for (int quad = 0; quad < quads; ++quad) {
        Reals values = (source + int64_t{quad} * kQuadElements).loadVector(4);
        for (int e = 0; e < 4; ++e) {
          Var<Real> &total = totals(4 * quad + e);
          total = kind == Kind::Sum ? fma(values[e], weight, total)
                                    : max(total, values[e]);
        }
      }
    }
  });
  return totals.read();
}

Reals StripSums::combineWarps(Int first, int quads, Kind kind) {
  return combine(warps, shape.getWarps(), quads, kind, [&](Int source) {
    return warpBuffers + source * warpStride + first * kQuadElements;
  });
}

void StripSums::post(ArrayRef<Real> values, Kind kind) {
  int quads = static_cast<int>(values.size()) / 4;
  Ptr mine = warpBuffers + warp * warpStride;
  for (int quad = 0; quad < quads; ++quad)
    (mine + int64_t{quad} * kQuadElements)
        .storeVector(values.slice(size_t{4} * quad, 4));
  syncBlock(b);

  b.when(blocks > 1, [&] {
    parity = parity ^ 1;
    b.forRange(warp, b.i32(quads), warps, [&](Int quad) {
      Reals totals = combineWarps(quad, 1, kind);
      (getBlockTotals() + quad * kQuadElements).storeVector(totals);
    });
    arriveCluster(b);
    waitCluster(b);
  });
}

Reals StripSums::collect(Int first, int count, Kind kind) {
  Registers<Real> totals(4 * count, 1, b.f32(0));
  b.when(
      blocks > 1,
      [&] {
        totals.assign(
            combine(blocks, shape.getBlocks(), count, kind, [&](Int rank) {
              return mapToBlock(getBlockTotals() + first * kQuadElements, rank);
            }));
      },
      [&] { totals.assign(combineWarps(first, count, kind)); });
  return totals.read();
}

void StripSums::release() {
  b.when(blocks > 1, [&] { arriveCluster(b); });
}

void StripSums::leave() {
  b.when(blocks > 1, [&] { waitCluster(b); });
}

} // namespace mlir::kx

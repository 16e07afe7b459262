//===- WideStrip.cpp - A warpgroup's rows of 64 columns of C --------------===//
//
// Neighbouring lanes hold different rows, so direct accesses would reach L2 one
// sector at a time, at a third of the speed. A chunk passes through shared
// memory instead, where each warp copies one of its quadrants in whole lines.
//
//===----------------------------------------------------------------------===//

#include "WideStrip.h"

#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Cluster.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Layouts/TileCopy.h"

namespace mlir::kx {

static constexpr int kQuadrant = 32;
static constexpr int kWarpColumns = 16;
/// With runs of 16 bytes swizzled, neither way of access meets a bank twice.
static constexpr int kSwizzleUnit = 4;

WideStrip::WideStrip(FusedUpdateAttr shape, Int rows, Ptr staging)
    : Registers(shape.getRows() / kChunkRows, kChunkRegisters,
                rows.getBuilder().f32(0)),
      b(rows.getBuilder()),
      staging(staging, kQuadrant, kQuadrant, kSwizzleUnit),
      group(getWarpIndex(b) / kGroupWarps),
      groups(getBlockSize(b) / (int64_t{kGroupWarps} * kWarpSize)),
      warp(getWarpIndex(b) % kGroupWarps), begin(b.i32(0)), end(rows) {
  if (shape.getBlocks() == 1)
    return;
  Int share = ceilDiv(rows, getClusterSize(b) * kChunkRows) * kChunkRows;
  begin = getClusterRank(b) * share;
  end = min(begin + share, rows);
}

SharedTile WideStrip::getQuadrant(Int chunk, Int down, Int right) const {
  return staging[(getPlace(chunk) * 2 + down) * 2 + right];
}

void WideStrip::withOwnQuadrant(
    const Matrix &matrix, Int chunk,
    function_ref<void(const SharedTile &, const Matrix &)> copy) const {
  Int row = getFirstRow(chunk) + warp / 2 * kQuadrant;
  Matrix part = matrix.from(row, warp % 2 * kQuadrant);
  b.when((row < end) & (part.columns > 0),
         [&] { copy(getQuadrant(chunk, warp / 2, warp % 2), part); });
}

/// Sums i and i + 2 are adjacent columns. Only quadrants that exist are
/// visited.
void WideStrip::forEachPair(int chunk, Int columns,
                            function_ref<void(int, Ptr)> visit) const {
  Int lane = getLaneIndex(b);
  Int place =
      staging.locate(lane % 4 * 2, warp % 2 * kWarpColumns + lane / 4 * 2);
  for (int down = 0; down < 2; ++down) {
    Int row = getFirstRow(b.i32(chunk)) + int64_t{down} * kQuadrant;
    b.when((row < end) & (warp / 2 * kQuadrant < columns), [&] {
      SharedTile tile = getQuadrant(b.i32(chunk), b.i32(down), warp / 2);
      for (int r = 0; r < kQuadrant / 4; ++r)
        visit(down * kChunkRegisters / 2 + r / 2 * 4 + r % 2,
              tile.at(place, r / 2 * 8 + r % 2));
    });
  }
}

void WideStrip::startLoad(const Matrix &source) const {
  b.forRange(b.i32(getChunks()), [&](Int chunk) {
    withOwnQuadrant(source, chunk,
                    [](const SharedTile &tile, const Matrix &part) {
                      loadTileAsync(tile, part, kWarpSize);
                    });
    commitCopies(b);
  });
}

void WideStrip::finishLoad(int chunk, Int columns) {
  waitForCopies(b, getChunks() - 1 - chunk);
  syncBlock(b);
  forEachPair(chunk, columns, [&](int i, Ptr address) {
    Reals pair = address.loadVector(2);
    (*this)(chunk, i) = pair[0];
    (*this)(chunk, i + 2) = pair[1];
  });
}

void WideStrip::store(const Matrix &target) const {
  for (int chunk = 0; chunk < getChunks(); ++chunk)
    forEachPair(chunk, target.columns, [&](int i, Ptr address) {
      address.storeVector(Reals{(*this)(chunk, i), (*this)(chunk, i + 2)});
    });
  syncWarps(group + 1, kGroupWarps);
  b.forRange(b.i32(getChunks()), [&](Int chunk) {
    withOwnQuadrant(target, chunk,
                    [](const SharedTile &tile, const Matrix &part) {
                      storeTile(tile, part, kWarpSize);
                    });
  });
}

void WideStrip::prefetch(const Matrix &other) const {
  // A quadrant's rows are one line each.
  b.forRange(b.i32(knob("PREFETCH", 1) ? getChunks() : 0), [&](Int chunk) {
    withOwnQuadrant(other, chunk, [&](const SharedTile &, const Matrix &part) {
      Int row = getLaneIndex(b);
      b.when(row < part.rows, [&] { kx::prefetch(part.getRow(row)); });
    });
  });
}

Reals WideStrip::getChunk(int chunk) const {
  Reals sums;
  for (int i = 0; i < kChunkRegisters; ++i)
    sums.push_back((*this)(chunk, i));
  return sums;
}

} // namespace mlir::kx

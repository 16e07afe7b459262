//===- Triangle.cpp - An upper triangle as the right operand of f64 mmas --===//

#include "Triangle.h"

#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Qr/Gram/Limits.h"

namespace mlir::kx {

Triangle::Triangle(const Team &team, int columns, const Matrix &m) {
  Builder &b = team.getBuilder();
  Int lane = getLaneIndex(b);
  int tiles = columns / kOrder, bytes = m.data.getElementBytes();
  mine = team.allocate(m.getElementType(), static_cast<int>(locate(tiles))) +
         lane * 2;
  // The warps take rows of tiles back and forth, as later ones are shorter.
  for (int first = 0; first < tiles; first += kWideGramWarps) {
    Int warp = team.getWarp();
    Int i =
        first + (first / kWideGramWarps % 2 ? kWideGramWarps - 1 - warp : warp);
    for (int e = 0; e < 2; ++e) {
      Int row = i * kOrder + lane % 4 * 2 + e, left = lane / 4;
      Int columns = m.columns.toI32() - left;
      Ptr source = m.at(row, left + int64_t{first} * kOrder);
      for (int j = first; j < tiles; ++j) {
        Bool exists = (row - left <= j * kOrder) & (columns > j * kOrder);
        b.when(i <= j, [&] {
          copyAsync(mine + (i * kEntries + (locate(j) + e)),
                    select(exists, source, m.data), bytes,
                    select(exists, b.i32(bytes), 0));
        });
        source = source + m.columnStride * kOrder;
      }
    }
  }
  commitCopies(b);
}

void nudgeDiagonal(const SharedTile &tile, Int top, const Matrix &nudges,
                   Int thread, int threads) {
  Builder &b = top.getBuilder();
  Int end = min(nudges.columns - top, tile.getRows()).toI32();
  b.forRange(thread, end, b.i32(threads), [&](Int row) {
    Int column = top.toI32() + row;
    Ptr entry = tile.at(tile.locate(row, column));
    entry.store(
        addNudge(entry.load(), nudges[column].load(), entry.getElementType()));
  });
}

} // namespace mlir::kx

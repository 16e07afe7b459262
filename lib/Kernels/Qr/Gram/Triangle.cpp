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
  b.forRange(b.i32(tiles), [&](Int j) {
    b.forRange(team.getWarp(), j + 1, b.i32(kWideGramWarps), [&](Int i) {
      for (int e = 0; e < 2; ++e) {
        Int row = i * kOrder + lane % 4 * 2 + e, column = j * kOrder + lane / 4;
        Bool exists = (row <= column) & (column < m.columns);
        copyAsync(mine + (locate(j) + i * kEntries + e),
                  select(exists, m.at(row, column), m.data), bytes,
                  select(exists, b.i32(bytes), 0));
      }
    });
  });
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

//===- SharedTile.cpp - Swizzled matrices in shared memory ----------------===//

#include "Kx/Kernels/Layouts/SharedTile.h"

namespace mlir::kx {

SharedTile::SharedTile(Ptr data, int rows, int columns, int unit)
    : data(data), rows(rows), columns(columns) {
  // Rows that share a line are in different banks already, and move together.
  int line = kLineBytes / getElementBytes();
  shift = static_cast<int>(llvm::Log2_32(std::max(line, columns) / unit));
  mask = std::min(line, columns) - unit;
}

SharedTile SharedTile::operator[](Int index) const {
  SharedTile tile = *this;
  tile.data = data + index * rows * columns;
  return tile;
}

Int SharedTile::locate(Int row, Int column) const {
  return swizzle(row * columns + column);
}

Ptr SharedTile::at(Int place, int down, int right) const {
  // The swizzle is linear over XOR, which outside `mask` is a sum.
  int step = swizzle(down * columns + right);
  return data + (place ^ (step & mask)) + (step & ~mask);
}

} // namespace mlir::kx

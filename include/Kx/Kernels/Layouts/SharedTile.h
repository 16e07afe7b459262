//===- SharedTile.h - Swizzled matrices in shared memory --------*- C++ -*-===//

#ifndef KX_KERNELS_LAYOUTS_SHAREDTILE_H
#define KX_KERNELS_LAYOUTS_SHAREDTILE_H

#include "Kx/Kernels/Builder/Memory.h"

namespace mlir::kx {

/// A row-major tile whose sizes are powers of two. Within each 128-byte line,
/// runs of `unit` elements change places by an XOR with the row, so that the
/// same run of neighbouring rows lies in different banks.
class SharedTile {
public:
  /// A line covers every bank once. A tile's `data` is aligned to one.
  static constexpr int kLineBytes = 128;

  SharedTile(Ptr data, int rows, int columns, int unit);

  int getRows() const { return rows; }
  int getColumns() const { return columns; }
  int getElementBytes() const { return data.getElementBytes(); }

  /// In an array of such tiles that starts with this one.
  SharedTile operator[](Int index) const;

  /// The place of an element, which is the same in every tile of an array.
  Int locate(Int row, Int column) const;

  /// The element `down` rows and `right` columns from `place`. Neither sum may
  /// carry: then most of the step is the immediate offset of an access.
  Ptr at(Int place, int down = 0, int right = 0) const;

private:
  template <typename T>
  T swizzle(T offset) const {
    return offset ^ ((offset >> shift) & mask);
  }

  Ptr data;
  int rows, columns;
  int shift, mask;
};

} // namespace mlir::kx

#endif // KX_KERNELS_LAYOUTS_SHAREDTILE_H

//===- Triangle.h - A triangle as an operand of f64 mmas --------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_QR_GRAM_TRIANGLE_H
#define KX_LIB_KERNELS_QR_GRAM_TRIANGLE_H

#include "Kx/Kernels/Layouts/Fragments.h"
#include "Kx/Kernels/Qr/Gram/WideGram.h"

namespace mlir::kx {

/// Its tiles lie in shared memory column by column, each in the order in which
/// the lanes read it.
class Triangle {
public:
  /// Of an instruction: the rows on the left, and the order of a tile.
  static constexpr int kRows = 16, kOrder = 8;

  /// Starts to copy `m`, as one group, into so many columns.
  Triangle(const Team &team, int columns, const Matrix &m);

  Type getElementType() const { return mine.getElementType(); }
  /// The lane's operand of a tile, for a left one from `getAsLeft`.
  template <typename T>
  Numbers load(int row, T column) const {
    return (mine + locate(column) + int64_t{row} * kEntries).loadVector(2);
  }

private:
  static constexpr int64_t kEntries = int64_t{kOrder} * kOrder;
  /// Where a column of tiles starts.
  template <typename T>
  static auto locate(T column) {
    return column * (column + 1) / 2 * kEntries;
  }

  Ptr mine;
};

/// Nudges the entries of `tile` that are on the matrix's diagonal. It has the
/// rows from `top` on. Each of `threads` threads gives its own `thread`.
void nudgeDiagonal(const SharedTile &tile, Int top, const Matrix &nudges,
                   Int thread, int threads);

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_GRAM_TRIANGLE_H

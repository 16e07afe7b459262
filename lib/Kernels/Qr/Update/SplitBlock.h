//===- SplitBlock.h - Products with 32 x 32 blocks of V and T ---*- C++ -*-===//
//
// The fused update works on transposes: columns of C are the rows of its mma
// tiles. The sums of one product then have the layout of the left operand of
// the next, and neither C nor its products pass through shared memory.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_KERNELS_QR_UPDATE_SPLITBLOCK_H
#define KX_LIB_KERNELS_QR_UPDATE_SPLITBLOCK_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Layouts/Fragments.h"
#include "Kx/Kernels/Layouts/Matrix.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"

namespace mlir::kx {

/// The rows of one mma.
inline constexpr int kMmaRows = 16;

/// A product with V or T carries their scale.
Fragment removeScale(Fragment product);
/// `entry` less such a product.
Number subtractScaled(Number entry, Number product);

/// A fragment as the left operand of f16 mmas, in two parts. Each four words
/// serve one instruction.
struct SplitFragment {
  Ints high, low;

  static SplitFragment from(const Fragment &fragment);

  /// The same bits in a fragment of the same size, to pass through memory.
  Fragment toWords(int rows) const;
  static SplitFragment fromWords(const Fragment &words);
};

/// The scale of a strip's column with so many `rows` and this `largest`
/// magnitude. It is the highest at which f16 holds twice the column's norm,
/// which neither its entries nor W and Y exceed.
ColumnScale getStripScale(Number largest, Int rows);

/// A 32 x 32 block in the split form of `kx.build_wy`, in shared memory. A row
/// is eight 16-byte pieces, swizzled so that ldmatrix meets no bank twice.
class SplitBlock {
public:
  static constexpr int kPieces = 8, kLowPiece = 4;
  static constexpr int kPieceElements = 8;
  static constexpr int kElements = 32 * kPieces * kPieceElements;

  explicit SplitBlock(Ptr shared) : shared(shared) {}

  Ptr getPiece(Int row, Int piece) const {
    return shared + (row * kPieces + (piece ^ (row & 7))) * kPieceElements;
  }

  /// Both start to copy the block from `source`, in global memory.
  void copyFrom(Ptr source, Int thread, Int threads) const;
  void copyInWarp(Ptr source) const;

  /// `left`, of 32 columns, times this block or its transpose, times
  /// `kSplitScale`, with 3 `terms` or only that of the high parts.
  Fragment multiply(const SplitFragment &left, bool transpose,
                    int terms = 3) const;

  /// A word that holds the row's `kWideMark`. Words of several rows may be
  /// joined by `|`. The row may lie in a block that follows this one in memory.
  Int loadMark(Int row) const;
  static Bool isWide(Int mark) { return (mark & kWideMark) != 0; }

private:
  static constexpr int kTiles = 4;

  Ptr shared;
};

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_UPDATE_SPLITBLOCK_H

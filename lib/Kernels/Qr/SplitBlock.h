//===- SplitBlock.h - Products with 32 x 32 blocks of V and T ---*- C++ -*-===//
//
// The fused update works on transposes: columns of C are the rows of its mma
// tiles. The sums of one product then have the layout of the left operand of
// the next, and neither C nor its products pass through shared memory.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_QR_SPLITBLOCK_H
#define KX_KERNELS_QR_SPLITBLOCK_H

#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// A warp's 16 x 32 matrix as four tiles of mma sums: element 4n + i is sum i
/// of the tile of columns 8n and up.
using Slab = Reals;
inline constexpr int kSlabRegisters = 16;

/// A slab as the left operand of two mma steps, in two f16 parts.
struct SplitSlab {
  Ints high, low;

  static SplitSlab from(ArrayRef<Real> slab);
  /// From a product with V or T, which carries their scale.
  static SplitSlab fromProduct(ArrayRef<Real> product);
};

/// Columns are scaled to a largest entry near 2^5. That is high enough for the
/// low f16 parts to keep their bits, and low enough that W and Y, at most twice
/// the norm of 2^15 rows, do not overflow.
inline constexpr int kColumnExponent = 5;

/// A 32 x 32 block in the split form of `kx.build_wy`, in shared memory. A row
/// is eight 16-byte pieces, swizzled so that ldmatrix meets no bank twice.
class SplitBlock {
public:
  static constexpr int kPieces = 8;
  static constexpr int kPieceElements = 8;
  static constexpr int kElements = 32 * kPieces * kPieceElements;

  explicit SplitBlock(Ptr shared) : shared(shared) {}

  Ptr getPiece(Int row, Int piece) const {
    return shared + (row * kPieces + (piece ^ (row & 7))) * kPieceElements;
  }

  /// Both start to copy the block from `source`, in global memory.
  void copyFrom(Ptr source, Int thread, Int threads) const;
  void copyInWarp(Ptr source) const;

  /// Each of `slabs` times this block or its transpose, times `kSplitScale`,
  /// with 3 `terms` or only that of the high parts.
  SmallVector<Slab> multiply(ArrayRef<SplitSlab> slabs, bool transpose,
                             int terms = 3) const;

private:
  Ptr shared;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_SPLITBLOCK_H

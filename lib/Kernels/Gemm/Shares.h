//===- Shares.h - A block's share of a product, in either GEMM --*- C++ -*-===//

#ifndef KX_LIB_KERNELS_GEMM_SHARES_H
#define KX_LIB_KERNELS_GEMM_SHARES_H

#include "Kx/Kernels/Gemm/Gemm.h"

namespace mlir::kx {

/// One tile of D, and one range of k.
struct Share {
  Int matrix, range;
  /// The tile's corner, as i64.
  Int row, column;
};

/// Numbers the shares so that those that run together find their operands in
/// L2: tiles run down a band of `bandRows` of their rows before they move
/// right.
class ShareOrder {
public:
  ShareOrder(const Batch &d, const std::optional<GemmSplit> &split,
             int tileRows, int tileColumns, int bandRows);

  Int getCount() const { return matrices * ranges * rows * columns; }
  Share operator[](Int index) const;

private:
  int tileRows, tileColumns, bandRows;
  Int matrices, ranges, rows, columns;
};

/// The first k of `share`, and how many it has, for tiles that are `tileDepth`
/// deep.
std::pair<Int, Int> getDepthRange(const GemmOperands &operands,
                                  const Share &share, int tileDepth);

// In both of these, the lane's first of the `sums` is at the
// row and column of `lane`.

/// Splitting f32 operands turns infinities into NaN, and `kPartsScale` makes
/// large numbers overflow early. Adding those sums again in f64 keeps every
/// test out of the main loop.
void redoNonFinite(FragmentVar &sums, const GemmOperands &operands,
                   const Share &lane, int tileDepth);

void writePartial(const FragmentVar &sums, const GemmOperands &operands,
                  const Share &lane);

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_GEMM_SHARES_H

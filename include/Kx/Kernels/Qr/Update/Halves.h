//===- Halves.h - Products with a V in two halves of f16 --------*- C++ -*-===//

#ifndef KX_KERNELS_QR_UPDATE_HALVES_H
#define KX_KERNELS_QR_UPDATE_HALVES_H

#include "Kx/Kernels/Gemm/Gemm.h"
#include "Kx/Kernels/Hardware/TensorMap.h"

namespace mlir::kx {

/// A block of `splitHalves` takes a square of this order.
inline constexpr int kSplitHalvesOrder = 64, kSplitHalvesWarps = 8;

/// `kx.split_halves` for the square at the corner of the matrices. It only ever
/// sets `light`. V has `height` rows in all.
void splitHalves(const Team &team, const Matrix &v, const Matrix &high,
                 const Matrix &low, Ptr light, Int height, bool weighsRows);

/// A tile of a product has this order, and a stage this depth. A box of the
/// halves has as many rows.
inline constexpr int kHalvesTile = 128, kHalvesDepth = 64;
inline constexpr int kHalvesWarps = 12;

/// D = C - V X, or without C, D = V^T X.
struct HalvesProduct {
  TensorMap high, low;
  Batch x, d;
  std::optional<Batch> c;
  /// Just where there is no C.
  std::optional<GemmSplit> split;
  Selection selection;
};

/// Any number of blocks. It joins a dependent launch by itself.
void multiplyHalves(const Team &team, const HalvesProduct &product);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_UPDATE_HALVES_H

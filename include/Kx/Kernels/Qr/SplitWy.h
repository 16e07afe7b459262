//===- SplitWy.h - The split V and T of a stored panel ----------*- C++ -*-===//

#ifndef KX_KERNELS_QR_SPLITWY_H
#define KX_KERNELS_QR_SPLITWY_H

#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

inline constexpr int kSplitWyMaxWarps = 8;
/// The shared memory that `buildSplitWy` needs for each launched warp.
int getSplitWyBytesPerWarp();

/// Builds the block of the first 32 columns of `h`, with the warps of one
/// block.
void buildSplitWy(const Matrix &h, Ptr tau, Ptr v, Ptr t);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_SPLITWY_H

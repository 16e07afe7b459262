//===- FusedUpdate.h - kx.apply_wy on a strip in registers ------*- C++ -*-===//

#ifndef KX_KERNELS_QR_FUSEDUPDATE_H
#define KX_KERNELS_QR_FUSEDUPDATE_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

inline constexpr int kStripColumns = 32;

/// The shared memory that `applyWyToStrip` needs for each launched warp.
int getStripBytesPerWarp(FusedUpdateAttr shape);

/// Updates the first `kStripColumns` columns of `c` into `d`, with the warps of
/// one block or cluster. `v` and `t` are in the split form.
void applyWyToStrip(FusedUpdateAttr shape, const Matrix &v, const Matrix &t,
                    const Matrix &c, const Matrix &d);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_FUSEDUPDATE_H

//===- FusedUpdate.h - kx.apply_wy on a strip in registers ------*- C++ -*-===//

#ifndef KX_KERNELS_QR_FUSEDUPDATE_H
#define KX_KERNELS_QR_FUSEDUPDATE_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// The shared memory that an update needs for each launched warp.
int getStripBytesPerWarp(FusedUpdateAttr shape);

/// Updates the first 32 columns of `c` into `d`, with the warps of one block or
/// cluster. `v` and `t` are in the split form.
void applyWyToStrip(FusedUpdateAttr shape, const Matrix &v, const Matrix &t,
                    const Matrix &c, const Matrix &d);

/// The same for 64 columns, with warpgroups. `next` is the strip that this
/// multiprocessor will probably get after this one, or has no rows.
void applyWyInWarpgroups(FusedUpdateAttr shape, const Matrix &v,
                         const Matrix &t, const Matrix &c, const Matrix &d,
                         const Matrix &next);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_FUSEDUPDATE_H

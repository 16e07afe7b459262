//===- FusedUpdate.h - kx.apply_wy on a strip in registers ------*- C++ -*-===//

#ifndef KX_KERNELS_QR_FUSEDUPDATE_H
#define KX_KERNELS_QR_FUSEDUPDATE_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// A strip is the first columns of `c`, and goes to `d`. `v` and `t` are in the
/// split form.
struct StripOperands {
  Matrix v, t, c, d;
};

/// The shared memory that `applyWyToStrip` needs for each launched warp.
int getStripBytesPerWarp(FusedUpdateAttr shape);

/// Updates a strip of 32 columns, with the warps of one block.
void applyWyToStrip(FusedUpdateAttr shape, const StripOperands &operands);

/// The strips of one block or cluster, which all have the same rows and blocks.
struct StripList {
  Int count;
  function_ref<StripOperands(Int)> get;
  /// As i32: the rows and columns of C, and the blocks of reflectors.
  Int rows, columns, blocks;
};

/// The warps that `applyWyInWarpgroups` needs beside those of its schedule.
inline constexpr int kCopyWarps = 4;

/// Updates strips of 64 columns. It joins the dependent launch itself.
void applyWyInWarpgroups(FusedUpdateAttr shape, const StripList &strips);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_FUSEDUPDATE_H

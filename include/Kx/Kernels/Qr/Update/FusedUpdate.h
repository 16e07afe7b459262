//===- FusedUpdate.h - kx.apply_wy on a strip in registers ------*- C++ -*-===//

#ifndef KX_KERNELS_QR_UPDATE_FUSEDUPDATE_H
#define KX_KERNELS_QR_UPDATE_FUSEDUPDATE_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// `kx.apply_wy` without and with `inverse`, and `kx.expand_wy`.
enum class UpdateKind { Forward, Inverse, Expand };

/// A strip is the first columns of `c`, and goes to `d`. The numbers are i32.
struct StripOperands {
  UpdateKind kind;
  /// Whether light rows of the strip keep their digits.
  bool weighsRows;
  Matrix v, t, c, d;
  /// The blocks of reflectors that change the strip.
  Int blocks;
  /// For `Expand`: the strip's first column in Q, and the identity's order.
  Int column, order;

  /// The block that is applied in `step`.
  Int getBlock(Int step) const {
    return kind == UpdateKind::Forward ? step : blocks - 1 - step;
  }

  /// `c`, but with no rows if none of its first `width` columns is needed.
  Matrix getSource(int width) const {
    Matrix source = c;
    if (kind == UpdateKind::Expand)
      source.rows =
          select(column + min(c.columns, width).toI32() > order, c.rows, 0);
    return source;
  }

  /// What entry (i, j) of the strip starts as, if `loaded` was read there.
  Number getInitial(Number loaded, Int i, Int j) const {
    Int top = select(column + j < order, i.constant(INT32_MAX), order);
    return select(i >= top, loaded,
                  select(i == column + j, loaded.constant(1), 0));
  }
};

/// Updates a strip of 32 columns, by the split form or by the stacked one.
void applySplitWy(const Team &team, FusedUpdateAttr shape,
                  const StripOperands &operands);
void applyStackedWy(const Team &team, FusedUpdateAttr shape, bool hasWideMma,
                    const StripOperands &operands);

/// The strips of one block or cluster, which all have the same rows.
struct StripList {
  Int count;
  function_ref<StripOperands(Int)> get;
  /// As i32: the rows of C, and the most columns of a strip.
  Int rows, columns;
};

/// The warps that `applyWyInWarpgroups` needs beside those of its schedule.
inline constexpr int kCopyWarps = 4;

/// Updates strips of 64 columns. It joins the dependent launch itself.
void applyWyInWarpgroups(const Team &team, FusedUpdateAttr shape,
                         const StripList &strips);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_UPDATE_FUSEDUPDATE_H

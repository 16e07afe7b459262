//===- PivotedTile.h - Pivoted QR in registers ------------------*- C++ -*-===//

#ifndef KX_KERNELS_QR_PANEL_PIVOTEDTILE_H
#define KX_KERNELS_QR_PANEL_PIVOTEDTILE_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

struct PivotOperands {
  Matrix a, h, tau, p;
};

/// The f64 values of a `GridShare` that each block takes. They start as 0.
int countPivotPartials(ColumnTileAttr shape, Type element);

/// `kx.pivot_columns` for one matrix. The team is a warp, a block, or the
/// blocks of a `GridShare`.
void pivotInRegisters(const Team &team, ColumnTileAttr shape,
                      const PivotOperands &operands);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_PANEL_PIVOTEDTILE_H

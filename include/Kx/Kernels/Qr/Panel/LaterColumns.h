//===- LaterColumns.h - An update within a streamed kernel ------*- C++ -*-===//

#ifndef KX_KERNELS_QR_PANEL_LATERCOLUMNS_H
#define KX_KERNELS_QR_PANEL_LATERCOLUMNS_H

#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// The length of the one sum that the team takes.
inline constexpr int kLaterColumnsSums = 1024;

/// D = Q^T C, for the factored f32 panel `h` of 32 columns. `d` is `c` or
/// disjoint from it. The team's blocks have `kGramWarps` warps.
void reflectLaterColumns(const Team &team, bool hasWideMma, const Matrix &h,
                         const Matrix &tau, const Matrix &c, const Matrix &d);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_PANEL_LATERCOLUMNS_H

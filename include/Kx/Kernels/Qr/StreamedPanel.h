//===- StreamedPanel.h - Householder QR of a panel of any height -*- C++ -*-==//

#ifndef KX_KERNELS_QR_STREAMEDPANEL_H
#define KX_KERNELS_QR_STREAMEDPANEL_H

#include "Kx/Kernels/Layouts/Matrix.h"
#include "Kx/Kernels/Qr/ColumnTeam.h"

namespace mlir::kx {

/// `kx.panel_qr` on one matrix that is not empty, and no wider than `team`.
void emitStreamedPanel(Builder &b, ColumnTeam &team, const Matrix &a,
                       const Matrix &h, Ptr tau);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_STREAMEDPANEL_H

//===- CondensePanel.h - kx.condense_panel, for a crew ----------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_SPECTRAL_CONDENSEPANEL_H
#define KX_LIB_KERNELS_SPECTRAL_CONDENSEPANEL_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx::loops {

/// The room for a matrix of this `order`, whose L and R have so many `columns`.
Int countPanelBytes(Int order, Int columns, int elementBytes);

void condensePanel(Crew &crew, CrewMemory &memory, CondensePanelOp op);

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_SPECTRAL_CONDENSEPANEL_H

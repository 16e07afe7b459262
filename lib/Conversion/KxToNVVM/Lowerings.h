//===- Lowerings.h - The launches of each kind of kx.kernel -----*- C++ -*-===//
//
// Each function computes a grid on the host and calls emitters on the device.
// It builds before `kernel`, which the caller erases.
//
//===----------------------------------------------------------------------===//

#ifndef KX_CONVERSION_KXTONVVM_LOWERINGS_H
#define KX_CONVERSION_KXTONVVM_LOWERINGS_H

#include "KernelLaunch.h"

namespace mlir::kx {

/// A `kx.panel_qr` in registers, and the stages that follow it.
LogicalResult lowerResidentPanel(KernelOp kernel, KernelTable &kernels);

LogicalResult lowerFusedUpdate(KernelOp kernel, ApplyWyOp op,
                               KernelTable &kernels);

} // namespace mlir::kx

#endif // KX_CONVERSION_KXTONVVM_LOWERINGS_H

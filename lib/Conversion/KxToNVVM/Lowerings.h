//===- Lowerings.h - The launches of each kind of kx.kernel -----*- C++ -*-===//
//
// Each function computes a grid on the host and calls emitters on the device.
// It builds before `kernel`, which the caller erases.
//
//===----------------------------------------------------------------------===//

#ifndef KX_CONVERSION_KXTONVVM_LOWERINGS_H
#define KX_CONVERSION_KXTONVVM_LOWERINGS_H

#include "KernelLaunch.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

/// Stages that share one H in registers, which the first factors or loads.
LogicalResult lowerResidentStages(KernelOp kernel, ArrayRef<Operation *> stages,
                                  KernelTable &kernels);

LogicalResult lowerSplitWy(KernelOp kernel, BuildWyOp op, KernelTable &kernels);
/// `op` is a `kx.apply_wy` or a `kx.expand_wy`.
LogicalResult lowerFusedUpdate(KernelOp kernel, Operation *op,
                               KernelTable &kernels);

/// `op` is a triangular solve, or a part of a rank's test.
LogicalResult lowerWarpStage(KernelOp kernel, Operation *op,
                             KernelTable &kernels);

LogicalResult lowerStreamedPanel(KernelOp kernel, PanelQrOp op,
                                 KernelTable &kernels);
LogicalResult lowerBuildT(KernelOp kernel, BuildTOp op, KernelTable &kernels);

LogicalResult lowerMatmul(KernelOp kernel, MatmulOp op, KernelTable &kernels);

LogicalResult lowerUnpackV(KernelOp kernel, UnpackVOp op, KernelTable &kernels);
LogicalResult lowerExtractR(KernelOp kernel, ExtractROp op,
                            KernelTable &kernels);
LogicalResult lowerFlipColumns(KernelOp kernel, FlipColumnsOp op,
                               KernelTable &kernels);
LogicalResult lowerConvert(KernelOp kernel, ConvertOp op, KernelTable &kernels);
LogicalResult lowerCopy(KernelOp kernel, memref::CopyOp op,
                        KernelTable &kernels);
/// `op` is any structured op of linalg.
LogicalResult lowerLinalg(KernelOp kernel, Operation *op, KernelTable &kernels);
/// `op` is a `linalg.fill`.
LogicalResult lowerFill(KernelOp kernel, DestinationStyleOpInterface op,
                        KernelTable &kernels);
/// Launches a kernel that writes each f32 matrix of `source`, or only its
/// first, as `count` consecutive ones of `parts`.
LogicalResult splitIntoParts(KernelOp kernel, Value source, Value parts,
                             int count, KernelTable &kernels);
/// Launches a fill that zeroes the first `count` 32-bit words of `memref`.
LogicalResult clearWords(KernelOp kernel, Value memref, Int count,
                         KernelTable &kernels);

} // namespace mlir::kx

#endif // KX_CONVERSION_KXTONVVM_LOWERINGS_H

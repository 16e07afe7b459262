//===- QrStages.h - QR and its Q under one schedule -------------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_QRSTAGES_H
#define KX_LIB_TRANSFORMS_TILE_QRSTAGES_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// The sizes that choose among an op's schedules.
struct QrSizes {
  Int batch, m, n;
};

// Each emits the stages and temporaries that do the work of `op`.
void emitStages(QrOp op, QrScheduleAttr schedule, const QrSizes &sizes);
void emitStages(FormQOp op, QrScheduleAttr schedule, const QrSizes &sizes);
void emitStages(ApplyQOp op, QrScheduleAttr schedule, const QrSizes &sizes);
void emitStages(FusedQrOp op, QrScheduleAttr schedule, const QrSizes &sizes);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_QRSTAGES_H

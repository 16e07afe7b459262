//===- Slices.h - A batch in parts, to save memory --------------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_SLICES_H
#define KX_LIB_TRANSFORMS_TILE_SLICES_H

#include "Kx/Kernels/Builder/MemRefs.h"
#include "Regions.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlir::kx {

/// Runs `body` on a copy of `op` for `count` matrices from `first` on.
template <typename OpTy>
void onSlice(OpTy op, Int first, Int count, function_ref<void(OpTy)> body) {
  IRMapping slices;
  for (Value operand : op->getOperands())
    slices.map(operand, getSlice(operand, first, count));
  OwningOpRef<OpTy> part = cast<OpTy>(op->clone(slices));
  body(*part);
}

/// Runs `body` on `op`, or for a `schedule` with `two_streams` on each part.
template <typename OpTy>
void forEachStream(Builder &b, OpTy op, QrScheduleAttr schedule,
                   function_ref<void(OpTy)> body) {
  if (!schedule.getTwoStreams())
    return body(op);
  Int batch = getSize(b, op->getOperand(0), 0), half = batch / 2;
  emitOverlap(
      b, [&] { onSlice(op, b.index(0), half, body); },
      [&] { onSlice(op, half, ceilDiv(batch, 2), body); }, /*isEqual=*/true);
}

/// Runs `body` on a copy of `op` for each slice of its batch. The slices are
/// equal, and have at most `most` matrices, which is positive.
template <typename OpTy>
void forEachSlice(OpTy op, Int most, function_ref<void(OpTy)> body) {
  Builder &b = most.getBuilder();
  Int batch = getSize(b, op->getOperand(0), 0);
  if ((batch <= most).isAlways() || (batch <= 1).isAlways())
    return body(op);
  Int size = max(ceilDiv(batch, max(ceilDiv(batch, most), 1)), 1);
  b.forRange(b.index(0), batch, size, [&](Int first) {
    onSlice(op, first, min(batch - first, size), body);
  });
}

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_SLICES_H

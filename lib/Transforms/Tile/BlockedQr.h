//===- BlockedQr.h - The stages of one QR schedule --------------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_BLOCKEDQR_H
#define KX_LIB_TRANSFORMS_TILE_BLOCKEDQR_H

#include "BlockReflectors.h"
#include "Kx/Dialect/SizeBounds.h"

namespace mlir::kx {

/// What is known of a matrix's sizes.
struct QrBounds {
  explicit QrBounds(Value a)
      : rows(getRowRange(a)), columns(getColumnRange(a)) {}

  bool isTall() const { return columns.isAtMost(rows.min); }
  /// Whether a `schedule` with a fused update leaves that nothing to do.
  bool isOnePanel(QrScheduleAttr schedule) const {
    return schedule.getUpdate() && isTall() &&
           columns.isAtMost(schedule.getInner());
  }

  SizeRange rows, columns;
};

/// The operands of a kx.qr, their sizes, and its precision, which may be null.
struct QrOperands {
  Value a, h, tau;
  Int batch, m, n;
  QrBounds bounds;
  PrecisionAttr precision;
  /// False for matrices that have already failed the schedule's `gram`.
  bool triesGram = true;
  /// Whether the budget leaves room for `far_columns`.
  Bool mayGoFar = m.getBuilder().boolean(true);
};

/// Emits the loops, stages and temporaries of `schedule`. If `kept` is given,
/// it ends up with the factors of every reflector.
void emitQrStages(const QrOperands &operands, QrScheduleAttr schedule,
                  BlockReflectors *kept = nullptr);

/// The most that V and T take for each m x n matrix, unless they are kept.
Int countFactorBytes(QrScheduleAttr schedule, Type element, Int m, Int n);
/// What the schedule's `far_columns` take beside that.
Int countFarBytes(QrScheduleAttr schedule, Type element, Int m, Int n);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_BLOCKEDQR_H

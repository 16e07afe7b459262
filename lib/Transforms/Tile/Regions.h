//===- Regions.h - The ops that hold stages ---------------------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_REGIONS_H
#define KX_LIB_TRANSFORMS_TILE_REGIONS_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// Emits `body` in a `kx.where`.
inline void emitWhere(Builder &b, Value flags, int value,
                      function_ref<void()> body) {
  auto where = WhereOp::create(b, flags, value);
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&where.getRegion());
  body();
}

/// Emits a `kx.overlap`.
inline void emitOverlap(Builder &b, function_ref<void()> urgent,
                        function_ref<void()> other, bool isEqual = false) {
  auto op = OverlapOp::create(b, isEqual);
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&op.getUrgent());
  urgent();
  b.createBlock(&op.getOther());
  other();
}

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_REGIONS_H

//===- Fusion.h - Which stages can share a kernel ---------------*- C++ -*-===//

#ifndef KX_DIALECT_FUSION_H
#define KX_DIALECT_FUSION_H

#include "Kx/Dialect/Kx.h"

namespace mlir::kx {

/// Whether a panel's `schedule`, which may be null, says `gram`.
bool triesGram(Attribute schedule);

/// Whether a panel with this `schedule` can also build V and T, in the `split`
/// or the plain form.
bool canBuildWy(Attribute schedule, bool split);

/// The panel whose kernel `op` can join: the one that it reads, with nothing
/// between them that touches memory. Null if there is none.
PanelQrOp getResidentPanel(BuildWyOp op);

} // namespace mlir::kx

#endif // KX_DIALECT_FUSION_H

//===- Tuned.h - A tuning database's choices for ops ------------*- C++ -*-===//

#ifndef KX_PLANNING_TUNED_H
#define KX_PLANNING_TUNED_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Planning/Chip.h"

#include "llvm/ADT/StringMap.h"

namespace mlir::kx {

/// What a database calls a `kx.matmul` or a `kx.qr` that names its precision.
/// Nothing for any other op, or if a size is dynamic or 0.
std::optional<std::string> getTuningKey(Operation *op);

/// For each key, the attributes that the op is to have.
using TunedChoices = llvm::StringMap<DictionaryAttr>;

/// The choices that the database at `path` has for `chip` on `platform`. With
/// no platform given, it must have at most one for the chip.
FailureOr<TunedChoices> loadTunedChoices(StringRef path, const Chip &chip,
                                         StringRef platform, Location loc);

} // namespace mlir::kx

#endif // KX_PLANNING_TUNED_H

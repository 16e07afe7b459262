//===- SerialCrew.h - One thread as a crew ----------------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTOLOOPS_SERIALCREW_H
#define KX_LIB_CONVERSION_KXTOLOOPS_SERIALCREW_H

#include "Kx/Dialect/Kx.h"
#include "LoopBuilder.h"

namespace mlir::kx::loops {

/// Runs the problems of `op` one after another, in the start of its room.
void runAlone(LoopBuilder &b, CrewOpInterface op);

} // namespace mlir::kx::loops

#endif // KX_LIB_CONVERSION_KXTOLOOPS_SERIALCREW_H

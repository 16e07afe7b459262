//===- Deficient.h - Least squares where the rank's test fails --*- C++ -*-===//

#ifndef KX_LIB_KERNELS_CREW_DEFICIENT_H
#define KX_LIB_KERNELS_CREW_DEFICIENT_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx::loops {

/// The room for an A whose longer side is `length`, and whose shorter is
/// `order`.
Int countDeficientBytes(Int length, Int order, int elementBytes);

void completeLstsq(Crew &crew, CrewMemory &memory, CompleteLstsqOp op);

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_CREW_DEFICIENT_H

//===- SmallSpectrum.h - kx.solve_spectrum, for a crew ----------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_SPECTRAL_SMALLSPECTRUM_H
#define KX_LIB_KERNELS_SPECTRAL_SMALLSPECTRUM_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx::loops {

/// The room for one matrix, as the host computes it.
Int countSpectrumBytes(Builder &b, SolveSpectrumOp op);

void solveSpectrum(Crew &crew, CrewMemory &memory, SolveSpectrumOp op);

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_SPECTRAL_SMALLSPECTRUM_H

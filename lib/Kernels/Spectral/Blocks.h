//===- Blocks.h - The stages of divide and conquer --------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_SPECTRAL_BLOCKS_H
#define KX_LIB_KERNELS_SPECTRAL_BLOCKS_H

#include "Kx/Dialect/Kx.h"
#include "Merge.h"

namespace mlir::kx::loops {

/// The room for a matrix of this `order`. `size` is that of the blocks whose
/// vectors the crew multiplies itself, or 0.
Int countBlocksBytes(Int order, Int size, int elementBytes);

/// `spectrum` is that of `kx.solve_blocks`, and `type` that of `d`.
Condensed getCondensed(const Vector &d, const Vector &e, const Matrix &spectrum,
                       bool isBidiagonal, Type type);

/// `vectors` are V and then U, as far as they are wanted. It takes the start of
/// the room, and ends with a `sync`.
void solveBlocks(Crew &crew, CrewMemory &memory, const Condensed &matrix,
                 ArrayRef<Matrix> vectors);

void solveBlocks(Crew &crew, CrewMemory &memory, SolveBlocksOp op);
void mergeBlocks(Crew &crew, CrewMemory &memory, MergeBlocksOp op);
void formFactors(Crew &crew, CrewMemory &memory, FormFactorsOp op);

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_SPECTRAL_BLOCKS_H

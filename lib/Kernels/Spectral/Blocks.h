//===- Blocks.h - kx.solve_blocks and kx.merge_blocks -----------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_SPECTRAL_BLOCKS_H
#define KX_LIB_KERNELS_SPECTRAL_BLOCKS_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx::loops {

/// The room for a matrix of this `order`. `size` is that of the blocks whose
/// vectors the crew multiplies itself, or 0.
Int countBlocksBytes(Int order, Int size, int elementBytes);

void solveBlocks(Crew &crew, CrewMemory &memory, SolveBlocksOp op);
void mergeBlocks(Crew &crew, CrewMemory &memory, MergeBlocksOp op);

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_SPECTRAL_BLOCKS_H

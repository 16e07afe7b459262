//===- Blocks.h - The stages of divide and conquer --------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_SPECTRAL_BLOCKS_H
#define KX_LIB_KERNELS_SPECTRAL_BLOCKS_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx::loops {

/// A block of a condensed matrix that one crew solves.
struct Leaf {
  /// Of the whole matrix. `type` is that of `d`.
  Vector d, e;
  Int order;
  bool isBidiagonal;
  Type type;
  Range columns;
};

/// The room for a leaf of up to `size` columns, with so many `sides` of
/// vectors.
Int countLeafBytes(Int size, int sides, int elementBytes);

/// Takes the start of the room, and leaves there the spectrum that it returns.
/// `vectors` are V and then U, as far as they are wanted. It ends with a
/// `sync`.
Matrix solveLeaf(Crew &crew, CrewMemory &memory, const Leaf &leaf,
                 ArrayRef<Matrix> vectors, int elementBytes);

void solveBlocks(Crew &crew, CrewMemory &memory, SolveBlocksOp op);
void mergeBlocks(Crew &crew, CrewMemory &memory, MergeBlocksOp op);
void formFactors(Crew &crew, CrewMemory &memory, FormFactorsOp op);

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_SPECTRAL_BLOCKS_H

//===- Lowerings.h - Kernels that are more than one stage -------*- C++ -*-===//
//
// Each function builds one or more launches before `kernel`, which the caller
// erases.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_CONVERSION_KXTONVVM_LOWERINGS_H
#define KX_LIB_CONVERSION_KXTONVVM_LOWERINGS_H

#include "KernelLaunch.h"

namespace mlir::kx {

/// Any stages, loops and branches, which each owner runs on its own matrices.
LogicalResult lowerOwnedKernel(KernelOp kernel, KernelTable &kernels);

LogicalResult lowerStreamedPanel(KernelOp kernel, PanelQrOp op,
                                 KernelTable &kernels);
LogicalResult lowerCrew(KernelOp kernel, CrewOpInterface op,
                        KernelTable &kernels);
LogicalResult lowerPivotedTile(KernelOp kernel, PivotColumnsOp op,
                               ColumnTileAttr shape, KernelTable &kernels);

LogicalResult lowerCondense(KernelOp kernel, CondenseOp op,
                            KernelTable &kernels);

LogicalResult lowerFormGram(KernelOp kernel, FormGramOp op,
                            KernelTable &kernels);

LogicalResult lowerHalves(KernelOp kernel, SplitHalvesOp op,
                          KernelTable &kernels);
LogicalResult lowerHalves(KernelOp kernel, ProjectHalvesOp op,
                          KernelTable &kernels);
LogicalResult lowerHalves(KernelOp kernel, SubtractHalvesOp op,
                          KernelTable &kernels);

LogicalResult lowerMatmul(KernelOp kernel, MatmulOp op, KernelTable &kernels);
/// `op` is any structured op of linalg.
LogicalResult lowerLinalg(KernelOp kernel, Operation *op, KernelTable &kernels);

/// Launches a kernel that writes each f32 matrix of `source`, or only its
/// first, as `count` consecutive ones of `parts`.
LogicalResult splitIntoParts(KernelOp kernel, Value source, Value parts,
                             int count, KernelTable &kernels);
/// A cooperative launch, whose `teams` take the matrices in turn.
struct Turns {
  Int matrices, teams;
  /// The blocks of a team, and the most that all teams can have.
  Int sharers;
  int maxBlocks, warps;
  /// The f64 values of a `GridShare` for each block.
  int partials;
  std::optional<Int> moreShared = std::nullopt;
  /// Those of a block, if it may have fewer warps.
  std::optional<Int> threads = std::nullopt;
  /// Whether the `partials` start as 0.
  bool clearsPartials = false;
};
/// Emits the work of a team on one matrix.
using TurnFn = std::function<void(const Team &team, Int matrix)>;
/// `prepare` passes the operands.
LogicalResult launchInTurns(KernelOp kernel, KernelTable &kernels,
                            const Turns &turns,
                            function_ref<TurnFn(KernelLaunch &)> prepare);

/// Launches a fill that zeroes the first `count` 32-bit words of `memref`.
LogicalResult clearWords(KernelOp kernel, Value memref, Int count,
                         KernelTable &kernels);

} // namespace mlir::kx

#endif // KX_LIB_CONVERSION_KXTONVVM_LOWERINGS_H

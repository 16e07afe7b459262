//===- PlanWarpgroupGemm.h - A matmul's schedules on Hopper -----*- C++ -*-===//

#ifndef KX_PLANNING_PLANWARPGROUPGEMM_H
#define KX_PLANNING_PLANWARPGROUPGEMM_H

#include "Kx/Planning/PlanGemm.h"

namespace mlir::kx {

/// How `wgmma` takes the operands of a problem.
struct WarpgroupForm {
  /// The matrices that each operand is the sum of.
  int parts;
  /// The k of one stage.
  int depth;
  /// Whether the tensor cores' own sums are too coarse for all of k.
  bool addsOutside;
  /// Whether an operand's rows must run along k.
  bool needsRowsAlongDepth = false;

  static WarpgroupForm of(const GemmProblem &problem);
};

inline SplitRule getSplitRule(bool splitsInside) {
  return splitsInside ? SplitRule{.minTiles = 8, .tilesPerRange = 2}
                      : SplitRule{.minTiles = 32, .tilesPerRange = 8};
}

/// What to try before the problem's `#kx.gemm`, in order. Unless the backend is
/// `Generated`, only schedules that are expected to beat cuBLASLt.
SmallVector<WarpgroupGemmAttr> planWarpgroupGemm(const GemmProblem &problem,
                                                 const Chip &chip);

/// All the table's schedules for a problem that has sizes, the likeliest first.
SmallVector<WarpgroupGemmAttr> listWarpgroupGemms(const GemmProblem &problem,
                                                  const Chip &chip);

/// Fails, with an error at `loc`, if the chip cannot run `schedule`.
LogicalResult checkGemmFits(WarpgroupGemmAttr schedule,
                            const GemmProblem &problem, const Chip &chip,
                            Location loc);

/// The boxes of D that each warp has room for, beside the operands.
int countResultBoxes(WarpgroupGemmAttr schedule, const GemmProblem &problem,
                     const Chip &chip);

} // namespace mlir::kx

#endif // KX_PLANNING_PLANWARPGROUPGEMM_H

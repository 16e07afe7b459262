//===- PlanGemm.h - The schedule of a matmul on any chip --------*- C++ -*-===//

#ifndef KX_PLANNING_PLANGEMM_H
#define KX_PLANNING_PLANGEMM_H

#include "Kx/Planning/Chip.h"
#include "Kx/Planning/GemmProblem.h"

namespace mlir::kx {

/// The table's schedules that suit the problem, the best first. There is one at
/// least.
SmallVector<GemmAttr> listGemms(const GemmProblem &problem, const Chip &chip);

/// Null unless the matrices are so tiny that a thread for each few elements is
/// faster than the tensor cores and cuBLASLt.
ThreadGemmAttr planThreadGemm(const GemmProblem &problem);

/// Fails, with an error at `loc`, if a block of `schedule` needs more shared
/// memory or registers than the chip has.
LogicalResult checkGemmFits(GemmAttr schedule, const GemmProblem &problem,
                            const Chip &chip, Location loc);

/// How the blocks of a schedule that fits share a multiprocessor.
struct GemmOccupancy {
  int blocks;
  /// Whether there is room to fetch the tile of C before the products.
  bool prefetchesC;
};
GemmOccupancy getGemmOccupancy(GemmAttr schedule, const GemmProblem &problem,
                               const Chip &chip);

/// A second launch pays for itself from `minTiles` tiles along k, if each block
/// is left with `tilesPerRange` of them.
struct SplitRule {
  int minTiles, tilesPerRange;
};
inline constexpr SplitRule kGemmSplit{.minTiles = 12, .tilesPerRange = 4};

} // namespace mlir::kx

#endif // KX_PLANNING_PLANGEMM_H

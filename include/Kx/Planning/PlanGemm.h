//===- PlanGemm.h - The schedule of a generated matmul ----------*- C++ -*-===//

#ifndef KX_PLANNING_PLANGEMM_H
#define KX_PLANNING_PLANGEMM_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Planning/Chip.h"

namespace mlir::kx {

/// What is known of a matmul before it runs.
struct GemmProblem {
  /// The element types of A and B, and of C and D.
  Type input, output;
  /// Upper bounds. They only steer the choice: a schedule takes every size.
  std::optional<int64_t> batch, m, n, k;
  bool transposeA = false, transposeB = false;
  bool hasC = false;
  Precision precision = Precision::Full;

  /// The problem of `op`, bounded by the static sizes of its operands.
  static GemmProblem of(MatmulOp op);

  /// Whether each operand is split in two, for three TF32 products.
  bool splitsOperands() const {
    return input.isF32() && precision == Precision::Full;
  }
};

GemmAttr planGemm(const GemmProblem &problem, const Chip &chip);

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

/// A second launch pays for itself from this many tiles along k, if each block
/// is left with `kMinTilesPerSplit` of them.
inline constexpr int kMinTilesToSplit = 12;
inline constexpr int kMinTilesPerSplit = 4;

} // namespace mlir::kx

#endif // KX_PLANNING_PLANGEMM_H

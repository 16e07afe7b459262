//===- Chip.h - What planning knows about each GPU --------------*- C++ -*-===//

#ifndef KX_PLANNING_CHIP_H
#define KX_PLANNING_CHIP_H

#include "mlir/IR/Diagnostics.h"

namespace mlir::kx {

/// A row of the chip table. Where cards with one chip differ, it describes the
/// usual one; a plan is right on all of them.
struct Chip {
  StringLiteral name;
  int multiprocessors;
  /// The most that one block can have.
  int sharedBytes;
  /// The most blocks in a cluster; 1 where Kx uses no clusters.
  int clusterBlocks;
  bool hasDependentLaunch;
  /// Whether f64 runs at half the rate of f32 or better.
  bool hasFastF64;
  /// Whether the tensor cores need mma m16n8k8 to reach their f64 rate.
  bool hasWideF64Mma = false;
  bool hasWarpgroupMma = false;

  /// The clusters of `blocks` blocks that run at once, a block to each
  /// multiprocessor. Beyond pairs, the chip's partitions leave some unused.
  template <typename T>
  T getResidentClusters(T blocks) const {
    constexpr int64_t kUnused = 12;
    return (multiprocessors - min(max(blocks - 2, 0), 1) * kUnused) / blocks;
  }

  /// The row "cpu", whose plans are lowered to loops.
  bool isCpu() const { return name == "cpu"; }
};

/// Null, after an error at `loc` that lists the chips, if there is no such row.
const Chip *lookUpChip(StringRef name, Location loc);

} // namespace mlir::kx

#endif // KX_PLANNING_CHIP_H

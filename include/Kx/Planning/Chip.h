//===- Chip.h - What planning knows about each GPU --------------*- C++ -*-===//

#ifndef KX_PLANNING_CHIP_H
#define KX_PLANNING_CHIP_H

#include "mlir/IR/Diagnostics.h"

namespace mlir::kx {

/// The clusters that a Hopper has room for even when it is cut down or shared.
inline constexpr int kPortableCluster = 8;

/// A row of the chip table, with the limits of one device where they are known.
struct Chip {
  StringLiteral name;
  int multiprocessors;
  /// The most that one block can have.
  int sharedBytes;
  /// The most blocks in a cluster that the planner chooses: a power of two, and
  /// 1 where Kx uses no clusters.
  int clusterBlocks = 1;
  /// The most that a given schedule may ask for. It is more only while the
  /// device is unknown.
  int maxClusterBlocks = 1;
  bool hasDependentLaunch = false;
  /// Whether f64 runs at half the rate of f32 or better.
  bool hasFastF64 = false;
  /// Whether the tensor cores need mma m16n8k8 to reach their f64 rate.
  bool hasWideF64Mma = false;
  bool hasWarpgroupMma = false;

  /// The clusters of `blocks` blocks that run at once, a block to each
  /// multiprocessor. Beyond pairs, the chip's partitions leave some unused.
  template <typename T>
  T getResidentClusters(T blocks) const {
    using std::max, std::min;
    int unused = multiprocessors / 11;
    return max((multiprocessors - min(max(blocks - 2, 0), 1) * unused) / blocks,
               1);
  }

  /// The row "cpu", whose plans are lowered to loops.
  bool isCpu() const { return name == "cpu"; }
};

/// Reads a name and its optional limits, of which a later one overrides an
/// earlier: "sm_90a:sms=32:cluster=8:shared=232448:f64=fast". A chip that the
/// table lacks gets the newest row whose code it runs. Reports a failure at
/// `loc`.
std::optional<Chip> lookUpChip(StringRef text, Location loc);

/// Fails, with an error at `loc`, unless the chip has the clusters, the
/// instructions and the shared memory of each kernel's schedule in `schedules`.
LogicalResult checkKernelsFit(Attribute schedules, const Chip &chip,
                              Location loc);

} // namespace mlir::kx

#endif // KX_PLANNING_CHIP_H

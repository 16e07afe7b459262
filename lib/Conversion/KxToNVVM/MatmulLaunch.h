//===- MatmulLaunch.h - What the launches of all GEMMs share ----*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTONVVM_MATMULLAUNCH_H
#define KX_LIB_CONVERSION_KXTONVVM_MATMULLAUNCH_H

#include "KernelLaunch.h"

#include "Kx/Kernels/Gemm/Gemm.h"
#include "Kx/Planning/PlanGemm.h"

namespace mlir::kx {

/// For the partial sums of a split k.
inline constexpr int64_t kMaxScratchBytes = int64_t{32} << 20;

/// How a schedule cuts a product into shares.
struct GemmTiling {
  int rows, columns, depth = 1;
  /// k is split while there are fewer shares than this.
  int shares = 0;
  SplitRule rule = {};
};

/// A `GemmSplit`, as the host computes it.
struct HostSplit {
  Value scratch;
  Type sumType;
  Int count, tiles;
  /// Of one matrix of partial sums.
  Int rows, columns;
  bool isUpper = false;

  GemmSplit pass(KernelLaunch &launch) const;
  /// Launches the kernel that adds the ranges into `d`, if there are several.
  LogicalResult
  launchSum(KernelOp kernel, KernelTable &kernels, Value d,
            function_ref<GemmOutput(KernelLaunch &)> passOutput) const;
  /// The same where D is just their sum.
  LogicalResult launchSum(KernelOp kernel, KernelTable &kernels, Value d) const;
};

class MatmulLaunch : public KernelLaunch {
public:
  MatmulLaunch(KernelOp kernel, MatmulOp op, KernelTable &kernels,
               const GemmTiling &tiling);

  /// The tiles of D times the ranges of k, on the host.
  Int countShares() const { return split ? tiles * split->count : tiles; }

  GemmOperands passOperands();

  /// Follows the launch with the one that adds the ranges of k.
  LogicalResult finishAndSum(const KernelInfo &info, const LaunchGrid &grid);

private:
  MatmulOp op;
  KernelTable &kernels;
  Int tiles;
  std::optional<HostSplit> split;
};

} // namespace mlir::kx

#endif // KX_LIB_CONVERSION_KXTONVVM_MATMULLAUNCH_H

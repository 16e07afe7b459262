//===- WarpStage.h - Stages that single warps run ---------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTONVVM_WARPSTAGE_H
#define KX_LIB_CONVERSION_KXTONVVM_WARPSTAGE_H

#include "KernelLaunch.h"

namespace mlir::kx {

/// A `kx.solve_triangular`, `kx.probe_rank` or `kx.report_rank`, whose operands
/// have been passed to a launch.
struct WarpStage {
  /// Spells out all that `emit` depends on.
  std::string name;
  /// On the host, the warps that a matrix takes. On the device, the matrices.
  Int parts, batch;
  /// `staging` is that of `allocateStaging`.
  std::function<void(Int matrix, Int part, Ptr staging)> emit;

  static WarpStage of(Operation *op, KernelLaunch &launch);
};

} // namespace mlir::kx

#endif // KX_LIB_CONVERSION_KXTONVVM_WARPSTAGE_H

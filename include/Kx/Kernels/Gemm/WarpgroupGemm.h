//===- WarpgroupGemm.h - The resident GEMM of Hopper ------------*- C++ -*-===//

#ifndef KX_KERNELS_GEMM_WARPGROUPGEMM_H
#define KX_KERNELS_GEMM_WARPGROUPGEMM_H

#include "Kx/Kernels/Gemm/Gemm.h"
#include "Kx/Kernels/Hardware/TensorMap.h"

namespace mlir::kx {

/// The rows in a box of A or B, and in one of D.
inline constexpr int kOperandBoxRows = 64, kResultBoxRows = 16;

/// A or B, as the copy engine reads it. With `split_inside` it has no map.
struct MappedOperand {
  TensorMap map;
  /// The matrices of the map for each of D: 0 if the batch shares them.
  Int step;
  /// As `wgmma` takes it.
  Type element;
  bool hasDepthAsRows;
};

/// All that the kernel's code depends on, beside `GemmOperands`.
struct WarpgroupGemmConfig {
  WarpgroupGemmAttr schedule;
  MappedOperand lhs, rhs;
  /// The k of one stage.
  int depth;
  /// 1, or the 3 matrices that each operand is the sum of, largest first.
  int parts;
  /// Whether the tensor cores add only one stage's terms at a time.
  bool addsOutside;
  /// The boxes of D that each warp has in shared memory.
  int resultBoxes;
  /// Not zero if the copy engine can write D. The constant 0 needs no map.
  Int isResultMapped;
  TensorMap resultMap;

  int getThreads() const { return (schedule.getGroups() + 1) * 4 * kWarpSize; }
};

/// Any number of clusters. It joins a dependent launch by itself.
void emitWarpgroupGemm(const Team &team, const WarpgroupGemmConfig &config,
                       const GemmOperands &operands);

} // namespace mlir::kx

#endif // KX_KERNELS_GEMM_WARPGROUPGEMM_H

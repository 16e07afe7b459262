//===- OperandRing.h - The stages of a warpgroup GEMM -----------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_GEMM_OPERANDRING_H
#define KX_LIB_KERNELS_GEMM_OPERANDRING_H

#include "Kx/Kernels/Gemm/WarpgroupGemm.h"
#include "Ring.h"
#include "Shares.h"

namespace mlir::kx {

/// A ring whose stages hold tiles of both operands.
class OperandRing : public Ring {
public:
  /// A barrier of the whole cluster must follow.
  OperandRing(const Team &team, const WarpgroupGemmConfig &config,
              const GemmOperands &operands);

  /// By one warp: fetches the operands of `tile` from `k` on, and advances.
  void fill(const Share &tile, Int k);
  /// The same by a warpgroup, which copies A as it is, and splits B into parts.
  void fillWithParts(const Share &tile, Int k);

  /// By each warp that has read `which`.
  void release(Int which) const { Ring::release(which, schedule.getCluster()); }

  /// One `part` of the stage's A, from a `row` that is a multiple of 64. `step`
  /// counts the 32 bytes of depth that one product takes.
  Ptr getLhs(int part, Int row, int step) const;
  /// After `fillWithParts`: the pairs that a lane's four registers of A hold,
  /// for the warp's 16 rows from `row` on.
  SmallVector<std::pair<Number, Number>> loadLhs(Int row, int step) const;
  /// The stage's B, and the bytes from there to a step of one of its parts.
  Ptr getRhs() const { return getData() + lhsBytes; }
  int locateRhs(int part, int step) const;
  static constexpr int kSteps = TensorMap::kRowBytes / 32;

private:
  Ptr getData() const { return tiles + getStage() * stageBytes; }
  SharedTile getWholeLhs() const;
  void fetch(const MappedOperand &operand, Ptr shared, Int matrix, Int outer,
             Int k, int blocks) const;
  void storeParts(Int place, ArrayRef<Number> entries) const;

  Builder &b;
  const WarpgroupGemmConfig &config;
  WarpgroupGemmAttr schedule;
  const GemmOperands &operands;
  /// A stage holds all of A, and then all of B.
  int lhsBytes, stageBytes;
  Ptr tiles;
};

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_GEMM_OPERANDRING_H

//===- OperandRing.h - The stages of a warpgroup GEMM -----------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_GEMM_OPERANDRING_H
#define KX_LIB_KERNELS_GEMM_OPERANDRING_H

#include "Kx/Kernels/Gemm/WarpgroupGemm.h"
#include "Shares.h"

namespace mlir::kx {

/// The operand tiles in shared memory, and a thread's place among them. The
/// warp that fills them and the warps that read them go round in one order.
class OperandRing {
public:
  /// A barrier of the whole cluster must follow.
  OperandRing(const Team &team, const WarpgroupGemmConfig &config,
              const GemmOperands &operands);

  Int getStage() const { return stage; }
  void advance();
  void skip(Int count);

  /// Waits until the stage is free in the whole cluster.
  void awaitEmpty() const { getEmpty(stage).wait(phase ^ 1); }
  /// By one warp: fetches the operands of `tile` from `k` on, and advances.
  void fill(const Share &tile, Int k);
  /// The same by a warpgroup, which copies A as it is, and splits B into parts.
  void fillWithParts(const Share &tile, Int k);

  void awaitFull() const { getFull(stage).wait(phase); }
  /// By each warp that has read `which`.
  void release(Int which) const;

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
  Mailbox getFull(Int which) const { return Mailbox(mailboxes + 2 * which); }
  Mailbox getEmpty(Int which) const {
    return Mailbox(mailboxes + 2 * which + 1);
  }
  Ptr getData() const { return tiles + stage * stageBytes; }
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
  Ptr tiles, mailboxes;
  Var<Int> stage, phase;
};

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_GEMM_OPERANDRING_H

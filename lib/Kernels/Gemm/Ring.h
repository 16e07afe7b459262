//===- Ring.h - Buffers that one side fills and another reads ---*- C++ -*-===//

#ifndef KX_LIB_KERNELS_GEMM_RING_H
#define KX_LIB_KERNELS_GEMM_RING_H

#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Hardware/Cluster.h"

namespace mlir::kx {

/// The mailboxes of some buffers in shared memory, its *stages*, and a thread's
/// place among them. Those who fill and those who read go round in one order.
class Ring {
public:
  /// A stage is full after so many `fillers` have arrived, and free after so
  /// many `readers` have released it. A barrier of them all must follow.
  Ring(const Team &team, int stages, int fillers, int readers)
      : stages(stages),
        mailboxes(team.allocate(team.getBuilder().getI64Type(), 2 * stages)),
        stage(team.getBuilder().i32(0)), phase(stage) {
    Int thread = team.getThread();
    team.getBuilder().when(thread < stages, [&] {
      getFull(thread).initialize(fillers);
      getEmpty(thread).initialize(readers);
    });
  }

  Int getStage() const { return stage; }
  void advance() {
    Bool isLast = stage == stages - 1;
    phase = select(isLast, phase ^ 1, phase);
    stage = select(!isLast, stage + 1, 0);
  }
  void skip(Int count) {
    Int position = stage + count;
    phase = phase ^ (position / stages & 1);
    stage = position % stages;
  }

  void awaitEmpty() const { getEmpty(stage).wait(phase ^ 1); }
  /// What the fillers tell.
  Mailbox getFull() const { return getFull(stage); }
  void awaitFull() const { getFull().wait(phase); }
  /// By each thread that has loaded from the stage.
  void releaseAsThread() const { getEmpty(stage).arrive(); }
  /// By each warp whose tensor cores have read `which`, to each of a cluster's
  /// `blocks`.
  void release(Int which, int blocks) const {
    getEmpty(which).arriveAsWarp(blocks);
  }

private:
  Mailbox getFull(Int which) const { return Mailbox(mailboxes + 2 * which); }
  Mailbox getEmpty(Int which) const {
    return Mailbox(mailboxes + 2 * which + 1);
  }

  int stages;
  Ptr mailboxes;
  Var<Int> stage, phase;
};

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_GEMM_RING_H

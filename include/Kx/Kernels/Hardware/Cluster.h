//===- Cluster.h - Hopper's clusters and mbarriers --------------*- C++ -*-===//

#ifndef KX_KERNELS_HARDWARE_CLUSTER_H
#define KX_KERNELS_HARDWARE_CLUSTER_H

#include "Kx/Kernels/Builder/Memory.h"

namespace mlir::kx {

Int getClusterRank(Builder &b);
Int getClusterSize(Builder &b);

/// The halves of a barrier among all threads of the cluster.
void arriveCluster(Builder &b);
void waitCluster(Builder &b);
/// A whole barrier that orders only the initialization of mailboxes, and is
/// quicker.
void announceMailboxes(Builder &b);

/// The same shared-memory address in the cluster's block `rank`.
Ptr mapToBlock(Ptr shared, Int rank);
/// The same address in this block, as the copy engine takes it before PTX 8.6.
Ptr getClusterAddress(Ptr shared);

/// An mbarrier whose phases each end after some arrivals, and the bytes that
/// these announced.
class Mailbox {
public:
  /// `barrier` is an i64 in shared memory.
  explicit Mailbox(Ptr barrier) : barrier(barrier) {}

  Ptr getBarrier() const { return barrier; }

  /// By one thread, with a barrier before any other uses it.
  void initialize(int arrivals = 1) const;
  /// One arrival for each thread that calls it.
  void arrive() const;
  /// One arrival for the warp, after all its lanes' accesses. It is quicker,
  /// but racecheck counts only the first lane's accesses as ordered by it.
  void arriveAsWarp() const;
  /// One arrival for the warp in each of the cluster's `blocks` blocks.
  void arriveAsWarp(int blocks) const;
  /// An arrival that announces `bytes`.
  void expect(Int bytes) const;
  /// Stores one value, or 16 bytes of them, at `shared` in block `rank`, and
  /// tells that block's mailbox.
  void send(ArrayRef<Number> values, Ptr shared, Int rank) const;
  /// Has the copy engine bring `bytes` bytes, and tell this mailbox. They and
  /// both addresses are multiples of 16.
  void fetch(Ptr shared, Ptr global, Int bytes) const;
  /// Waits for the end of the phase whose number has this `parity`. The whole
  /// warp calls it: a kernel in which only some lanes wait hangs now and then.
  void wait(Int parity) const;
  /// The same for a phase that `send` ends, after which what other blocks have
  /// sent may be read.
  void receive(Int parity) const;

private:
  Ptr barrier;
};

} // namespace mlir::kx

#endif // KX_KERNELS_HARDWARE_CLUSTER_H

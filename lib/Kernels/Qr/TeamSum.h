//===- TeamSum.h - Sums over the parts of a block or cluster ----*- C++ -*-===//

#ifndef KX_KERNELS_QR_TEAMSUM_H
#define KX_KERNELS_QR_TEAMSUM_H

#include "Kx/Kernels/Hardware/Cluster.h"

namespace mlir::kx {

/// Combines arrays of 16-byte vectors, one from each part of each block. A
/// round is the parts' `post`s, and then `combine` by every thread. All receive
/// the same bits.
class TeamSum {
public:
  enum class Kind { Sum, Max };
  struct Capacity {
    /// `vectors` is a multiple of 16.
    int vectors, parts, blocks;
    bool hasManyRounds;
  };

  /// Reserves shared memory, and in a cluster starts a barrier.
  TeamSum(Builder &b, Type element, Capacity capacity, Int parts);
  /// Ends that barrier. Every thread calls it before the first round.
  void connect();

  void post(Int part, Int vector, ArrayRef<Real> values);
  /// Combines the first `count` vectors, and returns those that the thread
  /// wants, one after the other. Includes a block barrier.
  Reals combine(int count, Kind kind, ArrayRef<Int> wanted);

  /// The memory that the parts post to. It is free after the last round and a
  /// block barrier.
  Ptr getPostings() const { return postings; }

private:
  /// Up to `most` arrays, `stride` vectors apart.
  struct Sources {
    Ptr first;
    Int count, stride;
    int most;
  };
  Reals load(const Sources &sources, Int vector, Kind kind) const;
  Sources sendToAll(const Sources &own, int count, Kind kind);
  Sources sendThroughOwners(const Sources &own, int count, Kind kind);
  void forEachVector(Int count, function_ref<void(Int)> body) const;
  Ptr getCurrentPostings() const;
  Ptr getInbox(Int hop) const;
  Mailbox getMailbox(Int hop) const { return Mailbox(mailboxes + (hop & 1)); }
  void finishHop();

  Builder &b;
  Capacity capacity;
  int64_t width;
  Int thread, parts, rank, blocks;
  Ptr postings, inboxes, mailboxes;
  /// Counts the hops of a cluster, or the rounds of a single block.
  Var<Int> turn;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_TEAMSUM_H

//===- TeamSum.h - Sums across the threads of a team ------------*- C++ -*-===//
//
// Values are combined level by level: across lanes by shuffles, across a block
// through shared memory, and across blocks through a cluster's shared memory or
// through global memory. The order is fixed, and all threads get the same bits.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_COLLECTIVES_TEAMSUM_H
#define KX_KERNELS_COLLECTIVES_TEAMSUM_H

#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Hardware/Cluster.h"

namespace mlir::kx {

/// A sum or the like, for which zero is neutral.
using Combine = function_ref<Number(Number, Number)>;
inline Number add(Number x, Number y) { return x + y; }
inline Number larger(Number x, Number y) { return max(x, y); }
/// For numbers that are not negative, or integers that travel as such. It is
/// quicker than `larger` in f64, and flushes nothing to zero.
inline Number largerByBits(Number x, Number y) {
  return Number::fromBits(max(x.getBits(), y.getBits()), x.getType());
}

/// Combines `value` over the `count` lanes that lie `stride` apart. Both are
/// powers of two.
Number combineLanes(Number value, int count, int stride = 1,
                    Combine combine = add);
/// The same for several values, whose shuffles overlap.
Numbers combineLanes(ArrayRef<Number> values, int count, int stride = 1,
                     Combine combine = add);
/// The same for a power of two of `values`, at most `count`, with fewer
/// shuffles. Those lanes divide the results in order, so each gets only one.
Number scatterLanes(ArrayRef<Number> values, int count, int stride,
                    Combine combine);

/// Combines arrays, one from each part of each block. A part is a warp or a
/// warpgroup. A round is the parts' `post`s, and then `combine` by every
/// thread.
class TeamSum {
public:
  struct Shape {
    Type element;
    /// The elements of an array, and those that are read together. A long array
    /// is read in a multiple of 8 vectors of 16 bytes.
    int length, width = 1;
    int parts;
    /// Whether rounds take two sets of buffers in turn. If not, a barrier or a
    /// round of another sum is due before the next `post`, and for a long array
    /// a barrier.
    bool alternates = false;
    /// The elements that the first block can tell the others in a round.
    int noticeLength = 0;
  };

  /// Where the team is trimmed or a cluster, `Team::open` must follow.
  TeamSum(const Team &team, const Shape &shape);
  /// Within one block, with the part of each launched warp `stride` elements
  /// after the last.
  TeamSum(const Team &team, const Shape &shape, Ptr postings, int stride);

  /// The f64 values of a `GridShare` that a sum of `length` real numbers takes
  /// for each block.
  static int countPartials(int length) { return 2 * length; }

  /// Stores `values` from element `first` on.
  void post(Int part, Int first, ArrayRef<Number> values) const;
  /// This round's notice. The first block writes it before `combine`, and all
  /// may read it afterwards.
  Ptr getNotice() const { return getBuffer(notices, shape.noticeLength); }
  /// Returns the vectors that the thread wants, one after the other.
  Numbers combine(ArrayRef<Int> wanted, Combine how = add,
                  bool hasNotice = false) {
    return combineFor(b.boolean(true), wanted, how, hasNotice);
  }
  /// The same, but a thread reads nothing, and gets zeros, unless it `reads`.
  Numbers combineFor(Bool reads, ArrayRef<Int> wanted, Combine how = add,
                     bool hasNotice = false);
  /// The same within a block, for any threads, after a barrier of the caller's.
  Numbers read(ArrayRef<Int> wanted, Combine how = add) const;

  /// The memory that the parts post to. It is free after the last round and a
  /// barrier.
  Ptr getPostings() const { return postings; }

private:
  /// `count` arrays, `stride` elements apart. Without a bound of `most`, a loop
  /// reads them.
  struct Sources {
    Ptr first;
    Int count, stride;
    std::optional<int> most;
  };

  bool isShort() const { return shape.length <= 64; }
  int getVectors() const { return shape.length / shape.width; }
  Ptr getBuffer(Ptr buffers, int size) const;
  Sources getOwn() const;
  Numbers load(const Sources &sources, ArrayRef<Int> vectors,
               Combine how) const;
  void forEachVector(function_ref<void(Int)> body) const;
  Sources sendToAll(Combine how, bool hasNotice);
  Sources sendThroughOwners(Combine how);
  Sources storeForAll(Combine how);
  Sources storeForOwners(Combine how);

  Builder &b;
  Team team;
  Shape shape;
  Int thread, rank, blocks;
  /// Of a long array in a cluster: the most vectors that a block owns, and 2^16
  /// over their runs, rounded up.
  Int share, inverseRuns;
  Ptr postings, notices, inbox, mailboxes, partials;
  /// Of the caller's own postings.
  std::optional<int> stride;
  Var<Int> round;
};

} // namespace mlir::kx

#endif // KX_KERNELS_COLLECTIVES_TEAMSUM_H

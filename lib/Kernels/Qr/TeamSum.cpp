//===- TeamSum.cpp - Sums over the parts of a block or cluster ------------===//
//
// A block first adds up its parts. In a cluster, it then sends the result to
// all blocks if their inboxes have room for that. Otherwise each vector goes to
// the block that owns it, which sends its total to all.
//
// Hops use two inboxes in turn. A block starts one only when it has finished
// the last, so no sender is two hops ahead of a reader.
//
//===----------------------------------------------------------------------===//

#include "TeamSum.h"

#include "Kx/Kernels/Hardware/Threads.h"

#include <numeric>

namespace mlir::kx {

static constexpr int64_t kVectorBytes = 16;
/// An inbox holds this many arrays.
static constexpr int64_t kInboxArrays = 2;

TeamSum::TeamSum(Builder &b, Type element, Capacity capacity, Int parts)
    : b(b), capacity(capacity),
      width(8 * kVectorBytes / element.getIntOrFloatBitWidth()),
      thread(getThreadIndex(b)), parts(parts), rank(b.i32(0)), blocks(b.i32(1)),
      turn(b.i32(0)) {
  // A lone block posts to the inboxes in every other round.
  bool isCluster = capacity.blocks > 1;
  int64_t array = capacity.vectors * width;
  int64_t spare = std::max<int64_t>(capacity.hasManyRounds ? capacity.parts : 0,
                                    isCluster ? 2 * kInboxArrays : 0);
  postings = allocateShared(b, element,
                            static_cast<int>((capacity.parts + spare) * array));
  inboxes = postings + capacity.parts * array;
  if (!isCluster)
    return;
  rank = getClusterRank(b);
  blocks = getClusterSize(b);
  mailboxes = allocateShared(b, b.getI64Type(), 2);
  b.when(blocks > 1, [&] {
    b.when(thread < 2, [&] { getMailbox(thread).initialize(); });
    arriveCluster(b);
  });
}

void TeamSum::connect() {
  b.when(blocks > 1, [&] { waitCluster(b); });
}

Ptr TeamSum::getCurrentPostings() const {
  return select((blocks == 1) & ((turn & 1) != 0), inboxes, postings);
}

Ptr TeamSum::getInbox(Int hop) const {
  return inboxes + (hop & 1) * (kInboxArrays * capacity.vectors * width);
}

void TeamSum::post(Int part, Int vector, ArrayRef<Real> values) {
  (getCurrentPostings() + (part * capacity.vectors + vector) * width)
      .storeVector(values);
}

Reals TeamSum::load(const Sources &sources, Int vector, Kind kind) const {
  // The loads come first, to be in flight together. Zero is neutral.
  auto size = static_cast<int>(width);
  Registers<Real> terms(sources.most, size,
                        b.real(postings.getElementType(), 0));
  for (int i = 0; i < sources.most; ++i)
    b.when(i == 0 ? b.boolean(true) : sources.count > i, [&] {
      Reals loaded = (sources.first + (sources.stride * i + vector) * width)
                         .loadVector(size);
      for (int e = 0; e < size; ++e)
        terms(i, e) = loaded[e];
    });
  Reals totals;
  for (int e = 0; e < size; ++e) {
    Reals column;
    for (int i = 0; i < sources.most; ++i)
      column.push_back(terms(i, e));
    totals.push_back(reduceTree(column, [&](Real lhs, Real rhs) {
      return kind == Kind::Sum ? lhs + rhs : max(lhs, rhs);
    }));
  }
  return totals;
}

void TeamSum::forEachVector(Int count, function_ref<void(Int)> body) const {
  b.forRange(thread, count, getBlockSize(b), body);
}

void TeamSum::finishHop() {
  getMailbox(turn).wait(turn >> 1 & 1);
  turn = turn + 1;
}

TeamSum::Sources TeamSum::sendToAll(const Sources &own, int count, Kind kind) {
  Mailbox mailbox = getMailbox(turn);
  Ptr inbox = getInbox(turn);
  b.when(thread == 0, [&] { mailbox.expect(blocks * (count * kVectorBytes)); });
  forEachVector(b.i32(count), [&](Int vector) {
    Reals total = load(own, vector, kind);
    b.forRange(blocks, [&](Int target) {
      mailbox.send(total, inbox + (rank * count + vector) * width, target);
    });
  });
  finishHop();
  return {inbox, blocks, b.i32(count), capacity.blocks};
}

TeamSum::Sources TeamSum::sendThroughOwners(const Sources &own, int count,
                                            Kind kind) {
  // The owners number a power of two, and take runs of vectors in turn.
  Int shift = b.i32(0);
  int mostOwners = 1;
  for (; 2 * mostOwners <= capacity.blocks; mostOwners *= 2)
    shift = shift + select(blocks >= int64_t{2} * mostOwners, b.i32(1), 0);
  int run = std::gcd(count / mostOwners, kWarpSize);
  Int owners = 1 << shift, share = count >> shift;
  Int myShare = select(rank < owners, share, 0);

  Mailbox first = getMailbox(turn), second = getMailbox(turn + 1);
  Ptr shares = getInbox(turn), totals = getInbox(turn + 1);
  b.when(thread == 0, [&] {
    first.expect(blocks * myShare * kVectorBytes);
    second.expect(b.i32(count * kVectorBytes));
  });
  forEachVector(b.i32(count), [&](Int vector) {
    Int place = (vector / run >> shift) * run + vector % run;
    first.send(load(own, vector, kind), shares + (rank * share + place) * width,
               vector / run & (owners - 1));
  });
  finishHop();
  forEachVector(myShare, [&](Int place) {
    Reals total = load({shares, blocks, share, capacity.blocks}, place, kind);
    Int vector = ((place / run << shift) + rank) * run + place % run;
    b.forRange(blocks, [&](Int target) {
      second.send(total, totals + vector * width, target);
    });
  });
  finishHop();
  return {totals, b.i32(1), b.i32(0), 1};
}

Reals TeamSum::combine(int count, Kind kind, ArrayRef<Int> wanted) {
  Sources own{getCurrentPostings(), parts, b.i32(capacity.vectors),
              capacity.parts};
  Registers<Real> results(static_cast<int>(wanted.size() * width), 1,
                          b.real(postings.getElementType(), 0));
  auto collect = [&](const Sources &sources) {
    Reals totals;
    for (Int vector : wanted)
      totals.append(load(sources, vector, kind));
    results.assign(totals);
  };
  syncBlock(b);
  b.when(
      blocks > 1,
      [&] {
        bool fits =
            int64_t{count} * capacity.blocks <= kInboxArrays * capacity.vectors;
        collect(fits ? sendToAll(own, count, kind)
                     : sendThroughOwners(own, count, kind));
      },
      [&] {
        collect(own);
        turn = turn + 1;
      });
  return results.read();
}

} // namespace mlir::kx

//===- DeviceCrew.cpp - A team's threads as a crew ------------------------===//
//
// A part of a crew is 4, 8 or 32 lanes, a block, or all the blocks. Which one
// is known only at run time, so that one kernel serves every shape.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Crew/DeviceCrew.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Hardware/Math.h"

namespace mlir::kx {

using loops::Crew;
using loops::Range;

/// The indices that a thread loads for before it waits for any.
static constexpr int kLoadsInFlight = 4;
/// What it costs to combine within a warp, a block and all blocks, as the
/// indices that a thread could sweep in that time.
static constexpr int kWarpDelay = 4, kBlockDelay = 8, kGridDelay = 32;
/// From this length on, a column keeps a whole warp busy.
static constexpr int kWarpLength = 256;

namespace {

/// What all parts of a crew have in common.
struct Site {
  const Team &team;
  /// Two sets of a value for each warp, which take turns.
  Ptr slots;
  Var<Int> round;
};

class DeviceCrew : public Crew {
public:
  /// This is thread number `thread` of `threads`.
  DeviceCrew(Site &site, Type type, Int thread, Int threads);

  void forEach(Range range, function_ref<Finish(Int)> start) override;
  void deal(Range range, function_ref<void(Int)> body) override {
    b.forRange(range.begin + select(spansBlocks(), getSpreadThread(), thread),
               range.end, threads, body);
  }
  void dealToLanes(Range items, Int length,
                   function_ref<void(const loops::Lanes &, Int)> body) override;
  Number sum(Range range, Type kind, Entries term) override;
  Number combine(Number value, Combine how) override;
  void once(function_ref<void()> body) override { b.when(thread == 0, body); }
  void sync() override;
  void divide(Range items, Int length,
              function_ref<void(Crew &, Int)> body) override;
  Number invert(Number x) const override { return estimateReciprocal(x); }

private:
  /// An index of a sweep. Beyond the range it repeats the thread's first one.
  struct Turn {
    Int index;
    Bool isInside;
  };
  void sweep(Range range, function_ref<void(ArrayRef<Turn>)> body);

  Bool spansBlocks() const {
    return team.getShare() ? threads > team.getThreads() : b.boolean(false);
  }
  /// A numbering of the team's threads in which neighbouring warps are in
  /// different blocks, so that a few items spread over the card.
  Int getSpreadThread() const {
    return (team.getThread() / kWarpSize * team.getBlocks() + team.getRank()) *
               kWarpSize +
           getLaneIndex(b);
  }
  Number combineInWarp(Number value, Combine how) const;
  Number takeWarps(Number ofWarp) const;
  Number takeBlocks(Number ofBlock, Combine how) const;
  Int choosePartSize(Int items, Int length) const;

  Site &site;
  const Team &team;
  Int thread, threads;
  /// The mask of this crew's lanes in the thread's warp.
  Int members;
};

} // namespace

/// The mask of the thread's group of so many `lanes`, a power of two.
static Int getMembers(Int lanes) {
  Builder &b = lanes.getBuilder();
  return (b.i32(-1) >> (kWarpSize - lanes)) << (getLaneIndex(b) & (0 - lanes));
}

DeviceCrew::DeviceCrew(Site &site, Type type, Int thread, Int threads)
    : Crew(site.team.getBuilder(), type), site(site), team(site.team),
      thread(thread), threads(threads),
      members(getMembers(min(threads, kWarpSize))) {}

void DeviceCrew::sweep(Range range, function_ref<void(ArrayRef<Turn>)> body) {
  b.forRange(range.begin + thread, range.end, threads * kLoadsInFlight,
             [&](Int first) {
               SmallVector<Turn> turns{{first, b.boolean(true)}};
               for (int i = 1; i < kLoadsInFlight; ++i) {
                 Int index = first + threads * i;
                 Bool isInside = index < range.end;
                 turns.push_back({select(isInside, index, first), isInside});
               }
               body(turns);
             });
}

void DeviceCrew::forEach(Range range, function_ref<Finish(Int)> start) {
  sweep(range, [&](ArrayRef<Turn> turns) {
    auto finishes = llvm::map_to_vector(
        turns, [&](const Turn &turn) { return start(turn.index); });
    for (auto [turn, finish] : llvm::zip_equal(turns, finishes))
      b.when(turn.isInside, finish);
  });
}

void DeviceCrew::dealToLanes(
    Range items, Int length,
    function_ref<void(const loops::Lanes &, Int)> body) {
  Int shift = b.i32(0);
  for (int more = 1; (1 << more) <= kWarpSize; ++more)
    shift = select((items.end - items.begin <= threads >> more) &
                       (length >= loops::kLeastOfLane << more),
                   b.i32(more), shift);
  Int count = 1 << shift, group = getMembers(count);
  auto combineAll = [&](ArrayRef<Number> values, Combine how) {
    std::vector<Var<Number>> results(values.begin(), values.end());
    b.forRange(shift, [&](Int level) {
      for (Var<Number> &result : results)
        result = how(result, shuffleXor(result, 1 << level, group));
    });
    return Numbers(results.begin(), results.end());
  };
  Int place = select(spansBlocks(), getSpreadThread(), thread);
  loops::Lanes lanes{place & (count - 1), count, combineAll};
  b.forRange(items.begin + (place >> shift), items.end, threads >> shift,
             [&](Int item) { body(lanes, item); });
}

/// By Kahan's summation.
Number DeviceCrew::sum(Range range, Type kind, Entries term) {
  Var<Number> total = b.real(kind, 0), lost = total;
  sweep(range, [&](ArrayRef<Turn> turns) {
    Numbers terms;
    for (const Turn &turn : turns)
      terms.push_back(select(turn.isInside, term(turn.index), 0));
    Number group = kx::sum(terms) + lost, next = total + group;
    lost = select(getLargerPart(next) < INFINITY, group - (next - total), 0);
    total = next;
  });
  return combine(total, add);
}

Number DeviceCrew::combineInWarp(Number value, Combine how) const {
  Var<Number> result = value;
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    b.when(distance < 4 ? b.boolean(true) : threads > distance, [&] {
      result = how(result, shuffleXor(result, b.i32(distance), members));
    });
  return result;
}

/// Gives lane i the value of warp i.
Number DeviceCrew::takeWarps(Number ofWarp) const {
  Int lane = getLaneIndex(b), set = (site.round & 1) * team.getMaxWarps();
  auto getSlot = [&](Int warp) {
    return (site.slots + (set + warp)).as(ofWarp.getType());
  };
  getSlot(team.getThread() / kWarpSize).storeIf(lane == 0, ofWarp);
  team.sync();
  site.round = site.round + 1;
  return getSlot(lane).loadIf(lane < team.getWarps());
}

/// Deals the values of the blocks out to the lanes.
Number DeviceCrew::takeBlocks(Number ofBlock, Combine how) const {
  GridShare &share = *team.getShare();
  // A block may be one barrier ahead of another.
  Ptr set = share.partials + share.barriers % kCrewPartials * share.count;
  Type element = ofBlock.getType();
  (set + share.rank).as(element).storeIf(team.getThread() == 0, ofBlock);
  team.syncShare();
  Var<Number> ofLane = ofBlock.constant(0);
  b.forRange(getLaneIndex(b), share.count, b.i32(kWarpSize), [&](Int rank) {
    ofLane = how(ofLane, (set + rank).as(element).load());
  });
  return ofLane;
}

Number DeviceCrew::combine(Number value, Combine how) {
  Var<Number> result = value;
  Var<Int> combined = b.i32(kWarpSize);
  b.doWhile([&] {
    result = combineInWarp(result, how);
    Bool goesOn = combined < threads;
    b.when(goesOn, [&] {
      b.when(
          spansBlocks() & (combined >= team.getThreads()),
          [&] {
            result = mapParts(
                result, [&](Number part) { return takeBlocks(part, how); });
            combined = threads;
          },
          [&] {
            result = takeWarps(result);
            combined = team.getThreads();
          });
    });
    return goesOn;
  });
  return result;
}

void DeviceCrew::sync() {
  b.when(
      threads <= kWarpSize, [&] { syncLanes(members); },
      [&] {
        b.when(spansBlocks(), [&] { team.syncShare(); }, [&] { team.sync(); });
      });
}

/// A part takes its items one after another, and each costs it a sweep and a
/// delay. The times that are compared here are those multiplied by the crew's
/// threads.
Int DeviceCrew::choosePartSize(Int items, Int length) const {
  items = items.toI64();
  auto getTime = [&](Int size, int delay) {
    return max(items * size, threads) * (length + size * delay) / size;
  };
  Int warp = b.i32(kWarpSize), block = team.getThreads();
  Bool suitsWarp = (length >= kWarpLength) | (items * kWarpSize <= threads);
  Int least = select(length <= loops::kShortColumn, b.i32(loops::kShortLanes),
                     loops::kLeastLanes);
  Var<Int> size = select(suitsWarp, warp, least);
  b.when(length > kWarpLength, [&] {
    Int ofWarps = getTime(warp, kWarpDelay);
    Int ofBlocks = getTime(block, kBlockDelay);
    Int ofAll = getTime(threads, kGridDelay);
    size = select(ofAll < min(ofWarps, ofBlocks), threads,
                  select(ofBlocks < ofWarps, block, warp));
  });
  return size;
}

void DeviceCrew::divide(Range items, Int length,
                        function_ref<void(Crew &, Int)> body) {
  Int size = choosePartSize(items.end - items.begin, length);
  Int place = select(size <= kWarpSize, getSpreadThread(), thread);
  DeviceCrew part(site, type, place % size, size);
  b.forRange(items.begin + place / size, items.end, threads / size,
             [&](Int item) { body(part, item); });
  sync();
}

void formCrew(const Team &team, Type type, function_ref<void(Crew &)> body) {
  Builder &b = team.getBuilder();
  Site site{team, team.allocate(getWideType(type), 2 * team.getMaxWarps()),
            b.i32(0)};
  DeviceCrew crew(site, type,
                  team.getRank() * team.getThreads() + team.getThread(),
                  team.getBlocks() * team.getThreads());
  body(crew);
}

} // namespace mlir::kx

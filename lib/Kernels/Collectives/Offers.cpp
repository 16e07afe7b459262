//===- Offers.cpp - All blocks take the best one's message ----------------===//
//
// A block can be one round ahead of another, so rounds take two places in turn.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Collectives/Offers.h"

#include "Kx/Kernels/Collectives/TeamSum.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::kx {

/// A word takes a *slot* of two f64. Each of those is read and written whole,
/// and has half of the word beside the round.
static constexpr int kWordBytes = 8, kSlot = 2, kSlotBytes = 16, kPlaces = 2;

static Type getSlotType(Builder &b) {
  return VectorType::get(kSlot, b.getI64Type());
}

static void post(Ptr slot, Number word, Int round) {
  Builder &b = slot.getBuilder();
  Numbers halves = unpackVector(word, b.getF32Type(), 2);
  Number stamp = Number::fromBits(round, b.getF32Type());
  LLVM::StoreOp::create(
      b, packVector({halves[0], stamp, halves[1], stamp}, getSlotType(b)),
      slot.getValue(), kSlotBytes, /*isVolatile=*/true);
}

/// Waits for the words of those `slots` that are wanted. The others give 0.
static Numbers await(ArrayRef<std::pair<Ptr, Bool>> slots, Int round) {
  Builder &b = round.getBuilder();
  int count = static_cast<int>(slots.size());
  Registers<Number> parts(count, 4, b.f32(0));
  b.doWhile([&] {
    for (int i = 0; i < count; ++i)
      b.when(slots[i].second, [&] {
        Value loaded =
            LLVM::LoadOp::create(b, getSlotType(b), slots[i].first.getValue(),
                                 kSlotBytes, /*isVolatile=*/true);
        for (auto [j, part] :
             llvm::enumerate(unpackVector({b, loaded}, b.getF32Type(), 4)))
          parts(i, static_cast<int>(j)) = part;
      });
    Bool waits = b.boolean(false);
    for (int i = 0; i < count; ++i)
      for (int j : {1, 3})
        waits = waits | (slots[i].second & (parts(i, j).getBits() != round));
    return waits;
  });
  Numbers words;
  for (int i = 0; i < count; ++i)
    words.emplace_back(b,
                       packVector({parts(i, 0), parts(i, 2)}, b.getF64Type()));
  return words;
}

int countOfferPartials(int messageBytes) {
  return kPlaces * kSlot * (1 + messageBytes / kWordBytes);
}

/// By one warp. Stores the largest of the `keys`, and in the next f64's bits
/// its block.
static void findBest(const GridShare &share, Ptr keys, int maxBlocks,
                     Ptr best) {
  Builder &b = keys.getBuilder();
  Ints ranks;
  SmallVector<std::pair<Ptr, Bool>> slots;
  for (int first = 0; first < maxBlocks; first += kWarpSize) {
    ranks.push_back(getLaneIndex(b) + first);
    slots.emplace_back(keys + ranks.back() * kSlot, ranks.back() < share.count);
  }
  Numbers found = await(slots, share.barriers);
  Number largest = findLargestOfLanes(reduceTree(found, largerByBits));
  for (auto [rank, key] : llvm::zip_equal(ranks, found))
    b.when(key.getBits() == largest.getBits(), [&] {
      best.storeVector({key, Number::fromBits(rank.toI64(), key.getType())});
    });
}

Number takeBestOffer(const Team &team, int maxBlocks, const Offer &offer) {
  Builder &b = team.getBuilder();
  GridShare &share = *team.getShare();
  share.barriers = share.barriers + 1;
  Int place = share.barriers % kPlaces * share.count;
  Ptr keys = share.partials + place * kSlot;
  b.when(team.getThread() == 0,
         [&] { post(keys + share.rank * kSlot, offer.key, share.barriers); });

  // The messages follow all the keys.
  int words = offer.bytes / kWordBytes;
  auto locate = [&](Int rank, Int word) {
    return share.partials +
           (kPlaces * share.count + (place + rank) * words + word) * kSlot;
  };
  Ptr message = offer.message.as(b.getF64Type());
  Ints mine;
  for (int i = 0; i < words; i += team.getMaxWarps() * kWarpSize)
    mine.push_back(offer.first / kWordBytes + team.getThread() + i);
  for (Int word : mine)
    b.when((word < words) & (offer.key.getBits() != 0), [&] {
      post(locate(share.rank, word), (message + word).load(), share.barriers);
    });

  // A line of the cache serves one reader at a time, so most warps only wait.
  Ptr best = team.allocate(b.getF64Type(), 2);
  b.when(team.getWarp() == 0, [&] { findBest(share, keys, maxBlocks, best); });
  team.sync();
  Numbers found = best.loadVector(2);
  auto slots = llvm::map_to_vector(mine, [&](Int word) {
    return std::pair(locate(found[1].getBits().toI32(), word), word < words);
  });
  for (auto [word, value] : llvm::zip_equal(mine, await(slots, share.barriers)))
    (message + word).storeIf(word < words, value);
  return found[0];
}

} // namespace mlir::kx

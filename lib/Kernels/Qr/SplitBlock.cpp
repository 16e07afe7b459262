//===- SplitBlock.cpp - Products with 32 x 32 blocks of V and T -----------===//

#include "SplitBlock.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

SplitSlab SplitSlab::from(ArrayRef<Real> slab) {
  SplitSlab split;
  for (size_t i = 0; i < slab.size(); i += 2) {
    SplitPair pair = splitPair(slab[i], slab[i + 1]);
    split.high.push_back(pair.high);
    split.low.push_back(pair.low);
  }
  return split;
}

SplitSlab SplitSlab::fromProduct(ArrayRef<Real> product) {
  return from(llvm::map_to_vector(
      product, [](Real entry) { return entry * (1 / kSplitScale); }));
}

void SplitBlock::copyFrom(Ptr source, Int thread, Int threads) const {
  shared.getBuilder().forRange(
      thread * kPieceElements, thread.constant(kElements),
      threads * kPieceElements,
      [&](Int i) { copyAsync(shared + i, source + i, 16); });
}

void SplitBlock::copyInWarp(Ptr source) const {
  Int first = getLaneIndex(shared.getBuilder()) * kPieceElements;
  for (int i = 0; i < kElements; i += kWarpSize * kPieceElements)
    copyAsync(shared + first + i, source + first + i, 16);
}

SmallVector<Slab> SplitBlock::multiply(ArrayRef<SplitSlab> slabs,
                                       bool transpose, int terms) const {
  constexpr int kTiles = 4, kLowPiece = 4;
  Builder &b = shared.getBuilder();
  Int lane = getLaneIndex(b);
  auto loadTile = [&](int tile, int firstPiece) {
    if (!transpose)
      return loadMatrices(getPiece(lane, b.i32(firstPiece + tile)), 4,
                          /*transpose=*/true);
    return loadMatrices(getPiece(lane % 8, lane / 8 + firstPiece) +
                            int64_t{tile} * 8 * kPieces * kPieceElements,
                        4, /*transpose=*/false);
  };

  // Tensor cores round toward zero. So each sum starts from zero and takes the
  // small products first, and the caller adds it to anything larger.
  SmallVector<Slab> products(slabs.size());
  for (int tile = 0; tile < kTiles; ++tile) {
    Ints high = loadTile(tile, 0);
    SmallVector<Reals> sums(slabs.size(), Reals(4, b.f32(0)));
    auto accumulate = [&](Ints SplitSlab::*part, ArrayRef<Int> right) {
      for (size_t step = 0; step < 2; ++step)
        for (auto [slab, sum] : llvm::zip_equal(slabs, sums))
          sum = mma(MmaType::F16, ArrayRef(slab.*part).slice(4 * step, 4),
                    right.slice(2 * step, 2), sum);
    };
    if (terms > 1) {
      accumulate(&SplitSlab::low, high);
      accumulate(&SplitSlab::high, loadTile(tile, kLowPiece));
    }
    accumulate(&SplitSlab::high, high);
    for (auto [product, sum] : llvm::zip_equal(products, sums))
      product.append(sum);
  }
  return products;
}

} // namespace mlir::kx

//===- SplitBlock.cpp - Products with 32 x 32 blocks of V and T -----------===//

#include "SplitBlock.h"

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

void SplitBlock::copyFrom(Ptr source, Int rowStride, Int rowsLeft) const {
  constexpr int kRowsAtOnce = kWarpSize / kPieces;
  Builder &b = shared.getBuilder();
  Int lane = getLaneIndex(b);
  for (int row = 0; row < 32; row += kRowsAtOnce) {
    // The swizzle repeats after eight rows.
    Ptr target = getPiece(lane / kPieces + row % 8, lane % kPieces) +
                 int64_t{row - row % 8} * kPieces * kPieceElements;
    copyAsync(target, source + rowStride * row, 16,
              select(rowsLeft > row, b.i32(16), 0));
  }
}

SmallVector<Slab> SplitBlock::multiply(ArrayRef<SplitSlab> slabs,
                                       bool transpose) const {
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
    Ints high = loadTile(tile, 0), low = loadTile(tile, kLowPiece);
    SmallVector<Reals> sums(slabs.size(), Reals(4, b.f32(0)));
    auto accumulate = [&](Ints SplitSlab::*part, ArrayRef<Int> right) {
      for (size_t step = 0; step < 2; ++step)
        for (auto [slab, sum] : llvm::zip_equal(slabs, sums))
          sum = mma(MmaType::F16, ArrayRef(slab.*part).slice(4 * step, 4),
                    right.slice(2 * step, 2), sum);
    };
    accumulate(&SplitSlab::low, high);
    accumulate(&SplitSlab::high, low);
    accumulate(&SplitSlab::high, high);
    for (auto [product, sum] : llvm::zip_equal(products, sums))
      product.append(sum);
  }
  return products;
}

} // namespace mlir::kx

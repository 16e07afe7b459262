//===- WideUpdate.cpp - The fused update on rows of any weight ------------===//
//
// These loops are rare, so they stay rolled: that keeps the kernel short.
//
//===----------------------------------------------------------------------===//

#include "WideUpdate.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Qr/Wy/SplitForm.h"
#include "WideProduct.h"

namespace mlir::kx {

static constexpr int kBandRows = kSplitWidth;

/// Chance makes single entries of C as small as those of a light row, so the
/// test is on a thread's tiles of 2 x 2. Light rows have many of those, and one
/// is under this limit well before f16's two parts have fewer than 17 bits.
static constexpr double kSmallestTile = 0x1p-9;
/// A band's last row may be the first light one, and has only two entries.
static constexpr double kSmallestPair = 0x1p-15;

WideUpdate::WideUpdate(FragmentVar &strip, Bands bands,
                       const StripOperands &operands)
    : b(operands.blocks.getBuilder()), strip(strip), bands(std::move(bands)),
      weighsRows(operands.weighsRows),
      ownMark(select(weighsRows ? findLightRow() : b.boolean(false),
                     b.i32(kWideMark), 0)) {}

Bool WideUpdate::findLightRow() const {
  Numbers tiles, pairs;
  for (int column = 0; column < strip.getWidth(); column += 8) {
    for (int row = 0; row < strip.getHeight(); row += kMmaRows) {
      Fragment tile = strip.get({row, column, kMmaRows, 8});
      Number lower = getLargestMagnitude({tile(0, 1), tile(1, 1)});
      tiles.push_back(
          max(getLargestMagnitude({tile(0, 0), tile(1, 0)}), lower));
      if ((column + 8) % kBandRows == 0)
        pairs.push_back(lower);
    }
  }
  return isAnyBelow(tiles, kSmallestTile) | isAnyBelow(pairs, kSmallestPair);
}

Bool WideUpdate::isNeeded(const Team &team, Int marks) {
  // The second vote tells ptxas that the lanes agree.
  Bool isWide = anyLane(team.any(SplitBlock::isWide(marks | ownMark)));
  // A wide row of V may have made a light one of C out of zeros.
  if (weighsRows)
    ownMark = select(isWide, b.i32(kWideMark), 0);
  return isWide;
}

void WideUpdate::forEachBand(function_ref<void(Int)> body) const {
  b.forRange(b.i32(strip.getWidth() / kBandRows), [&](Int band) {
    b.when(bands.isReflected(band), [&] { body(band); });
  });
}

Fragment WideUpdate::project() const {
  FragmentVar w(strip.getHeight(), kBandRows, b.f32(0));
  Int lane = pinLane(b);
  forEachBand([&](Int band) {
    FragmentVar c(strip.getHeight(), kBandRows, b.f32(0));
    b.switchOn(band, strip.getWidth() / kBandRows, [&](int known) {
      c.assign(strip.get({0, known * kBandRows, strip.getHeight(), kBandRows})
                   .read());
    });
    w.update(0, 0,
             multiplyWide(c.get(), bands.getV(band),
                          /*transpose=*/false, lane),
             add);
  });
  return w.get();
}

void WideUpdate::subtract(const Fragment &y) const {
  Int lane = pinLane(b);
  forEachBand([&](Int band) {
    Fragment product = multiplyWide(y, bands.getV(band),
                                    /*transpose=*/true, lane);
    b.switchOn(band, strip.getWidth() / kBandRows, [&](int known) {
      strip.update(0, known * kBandRows, product, subtractScaled);
    });
  });
}

} // namespace mlir::kx

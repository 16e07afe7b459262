//===- HalvesProduct.cpp - V^T X and C - V X, in three f16 products -------===//
//
// The kernel computes transposes, so X is the left operand of wgmma, which
// comes from registers. A warpgroup has 64 of its columns. For each 64 rows, it
// scales each column into f16's range, splits it, multiplies it by V's halves,
// and adds the result outside the tensor cores. Meanwhile the other warpgroup
// keeps those busy. A third warpgroup moves X, V, C and D.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Update/Halves.h"

#include "Gemm/Ring.h"
#include "Gemm/Shares.h"
#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Layouts/TileCopy.h"
#include "Qr/Wy/SplitForm.h"
#include "SplitBlock.h"

namespace mlir::kx {

static constexpr int kReaderGroups = 2, kReaders = 4 * kReaderGroups;
static constexpr RegisterShares kHalvesRegisters{.compute = 208, .help = 88};
/// A stage of V has the boxes of its high half, and then those of its low one.
static constexpr int kBoxBytes = kHalvesDepth * TensorMap::kRowBytes;
static constexpr int kSlabsInTile = kHalvesTile / kHalvesDepth;
static constexpr int kHalfBytes = kSlabsInTile * kBoxBytes;
static constexpr int kTilesInBand = 16;
/// A column of a stage is scaled to a largest entry under twice 2 to this.
static constexpr int kLargestExponent = 14;

namespace {

/// Slabs of a tile's width and a stage's depth, in f32. Each has a warp that
/// fills it.
struct Slabs {
  Slabs(const Team &team, int count, int fillers)
      : tiles(team.allocate(team.getBuilder().getF32Type(),
                            count * kHalvesDepth * kHalvesTile,
                            SharedTile::kLineBytes),
              kHalvesDepth, kHalvesTile, /*unit=*/4),
        ring(team, count, fillers, kReaders * kWarpSize) {}

  SharedTile get() const { return tiles[ring.getStage()]; }
  void fill(const Matrix &source) const {
    Builder &b = source.data.getBuilder();
    loadTileAsync(get(), source, kWarpSize);
    commitCopies(b);
    waitForCopies(b, 0);
    finishTileLoad(get(), source, kWarpSize);
    ring.getFull().arrive();
  }

  SharedTile tiles;
  Ring ring;
};

/// Element (i, j) of a thread's fragments is in column `column + i` of a tile.
class HalvesMultiplier {
public:
  HalvesMultiplier(const Team &team, const HalvesProduct &product);
  void run();

private:
  /// Visits the block's tiles, each with its first row of X, and its stages.
  void
  forEachTile(function_ref<void(const Share &, Int first, Int stages)> body);
  Ptr getV() const { return tilesOfV + stageOfV * 2 * kHalfBytes; }
  void advance();
  void fetchV(const Share &tile, Int first) const;
  void feedOperands();
  void feedC();

  /// The thread's two columns of its row `j` in a `slab`.
  Ptr getPair(const SharedTile &slab, int j) const {
    return slab.at(slab.locate(layout.column, column), SumLayout::getRight(j));
  }
  Fragment takeX() const;
  Fragment multiplyByV(const SplitFragment &left) const;
  void addStage(FragmentVar &sums);
  void subtractFromC(const FragmentVar &sums);
  void storeSums(const FragmentVar &sums, const Share &tile) const;

  Builder &b;
  const Team &team;
  const HalvesProduct &product;
  bool projects = !product.c;
  int stagesOfX = projects ? 3 : 2;
  Int warp, column;
  SumLayout layout;
  /// V has one stage more than X. So where one of X is free, all the products
  /// are done that read the next one of V.
  Ptr tilesOfV;
  Var<Int> stageOfV;
  Slabs x;
  std::optional<Slabs> c;
};

} // namespace

HalvesMultiplier::HalvesMultiplier(const Team &team,
                                   const HalvesProduct &product)
    : b(team.getBuilder()), team(team), product(product), warp(getWarpIndex(b)),
      column(getThreadIndex(b) / 4 * 2), layout(b),
      tilesOfV(team.allocate(b.getI8Type(), (stagesOfX + 1) * 2 * kHalfBytes,
                             TensorMap::kBoxAlignment)),
      stageOfV(b.i32(0)), x(team, stagesOfX, kWarpSize + 1) {
  if (product.c)
    c.emplace(team, kSlabsInTile, kWarpSize);
}

void HalvesMultiplier::forEachTile(
    function_ref<void(const Share &, Int, Int)> body) {
  ShareOrder order(product.d, product.split, kHalvesTile, kHalvesTile,
                   kTilesInBand);
  Int all = ceilDiv(product.x.first.rows, kHalvesDepth).toI32();
  Int most = product.split ? product.split->tiles.toI32() : all;
  b.forRange(getBlockIndex(b), order.getCount(), getGridSize(b),
             [&](Int index) {
               Share tile = order[index];
               Int before = tile.range * most;
               b.when(product.selection.contains(tile.matrix), [&] {
                 body(tile, before * kHalvesDepth, min(all - before, most));
               });
             });
}

void HalvesMultiplier::advance() {
  x.ring.advance();
  stageOfV = select(stageOfV != stagesOfX, stageOfV + 1, 0);
}

void HalvesMultiplier::fetchV(const Share &tile, Int first) const {
  x.ring.getFull().expect(b.i32(int64_t{2} * kHalfBytes));
  Ptr target = getV();
  for (const TensorMap &half : {product.high, product.low})
    for (int row = 0; row < kHalvesTile; row += kHalvesDepth) {
      TensorMap::Corner corner{tile.matrix, tile.row.toI32() + row, first};
      if (projects)
        std::swap(corner.row, corner.column);
      half.load(target, corner, x.ring.getFull(), /*blocks=*/1);
      target = target + kBoxBytes;
    }
}

void HalvesMultiplier::feedOperands() {
  forEachTile([&](const Share &tile, Int first, Int stages) {
    b.forRange(stages, [&](Int index) {
      b.when(x.ring.getStage() == warp - kReaders, [&] {
        Int row = first + index * kHalvesDepth;
        x.ring.awaitEmpty();
        b.when(getLaneIndex(b) == 0, [&] { fetchV(tile, row); });
        x.fill(product.x[tile.matrix].from(row, tile.column));
      });
      advance();
    });
  });
}

/// A slab of C turns into one of D in its place.
void HalvesMultiplier::feedC() {
  c->ring.skip(warp - (kReaders + stagesOfX));
  forEachTile([&](const Share &tile, Int, Int) {
    Int row = tile.row + c->ring.getStage() * kHalvesDepth;
    c->fill((*product.c)[tile.matrix].from(row, tile.column));
    c->ring.skip(b.i32(kSlabsInTile));
    c->ring.awaitEmpty();
    storeTile(c->get(), product.d[tile.matrix].from(row, tile.column),
              kWarpSize);
    syncWarp(b);
  });
}

Fragment HalvesMultiplier::takeX() const {
  x.ring.awaitFull();
  Fragment taken(kMmaRows, kHalvesDepth, b.f32(0));
  for (int j = 0; j < taken.getColumns(); ++j)
    for (auto [i, entry] : llvm::enumerate(getPair(x.get(), j).loadVector(2)))
      taken(static_cast<int>(i), j) = entry;
  x.ring.releaseAsThread();
  return taken;
}

/// Tensor cores round toward zero, so the small terms come first.
Fragment HalvesMultiplier::multiplyByV(const SplitFragment &left) const {
  constexpr int kStepDepth = 16;
  Ints registers;
  SmallVector<int> offsets;
  for (auto [part, half] :
       {std::pair(&left.low, 0), {&left.high, kHalfBytes}, {&left.high, 0}}) {
    registers.append(*part);
    for (int k = 0; k < kHalvesDepth; k += kStepDepth)
      offsets.push_back(half + k * (projects ? TensorMap::kRowBytes : 2));
  }
  return {kMmaRows, multiplyInWarpgroup(registers, getV(), offsets, kHalvesTile,
                                        /*transposed=*/projects)};
}

void HalvesMultiplier::addStage(FragmentVar &sums) {
  Fragment taken = takeX();
  Numbers forward, backward;
  for (int i = 0; i < taken.getRows(); ++i) {
    ColumnScale scale = ColumnScale::of(
        combineLanes(getLargestMagnitude(taken.getRow(i)), 4, 1, larger),
        kLargestExponent);
    forward.push_back(scale.forward);
    backward.push_back(scale.backward * (1 / kSplitScale));
  }
  taken.forEach([&](int i, int, Number &entry) { entry = entry * forward[i]; });
  Fragment terms = multiplyByV(SplitFragment::from(taken));
  sums.forEach([&](int i, int j, Var<Number> &sum) {
    sum = fma(terms(i, j), backward[i], sum);
  });
  advance();
}

void HalvesMultiplier::subtractFromC(const FragmentVar &sums) {
  int count = sums.getColumns() / kSlabsInTile;
  for (int first = 0; first < sums.getColumns(); first += count) {
    c->ring.awaitFull();
    SmallVector<Numbers> pairs;
    for (int j = 0; j < count; ++j)
      pairs.push_back(getPair(c->get(), j).loadVector(2));
    for (int j = 0; j < count; ++j)
      getPair(c->get(), j)
          .storeVector({pairs[j][0] - sums(0, first + j),
                        pairs[j][1] - sums(1, first + j)});
    c->ring.releaseAsThread();
    c->ring.advance();
  }
}

void HalvesMultiplier::storeSums(const FragmentVar &sums,
                                 const Share &tile) const {
  const GemmSplit &split = *product.split;
  Matrix whole =
      select(split.count == 1, product.d[tile.matrix],
             split.partials[tile.range * product.d.size + tile.matrix])
          .from(tile.row, tile.column);
  Matrix mine = whole.from(layout.column, column);
  auto storeAll = [&](bool byPairs) {
    for (int j = 0; j < sums.getColumns(); ++j) {
      int down = SumLayout::getRight(j);
      Ptr row = mine.getRow(b.i32(down));
      if (byPairs)
        row.storeVector({sums(0, j), sums(1, j)});
      for (int i = 0; i < sums.getRows() && !byPairs; ++i)
        (row + mine.columnStride * i)
            .storeIf((mine.rows > down) & (mine.columns > i), sums(i, j));
    }
  };
  b.when((min(whole.rows, whole.columns) >= kHalvesTile) &
             whole.hasRowsAlignedTo(8),
         [&] { storeAll(true); }, [&] { storeAll(false); });
}

void HalvesMultiplier::run() {
  b.when(team.getThread() == kWarpSize, [&] {
    product.high.prefetch();
    product.low.prefetch();
  });
  team.sync();
  joinDependentLaunch(b);
  auto computeTile = [&](const Share &tile, Int, Int stages) {
    FragmentVar sums(kMmaRows, kHalvesTile, b.f32(0));
    b.forRange(stages, [&](Int) { addStage(sums); });
    projects ? storeSums(sums, tile) : subtractFromC(sums);
  };
  auto feed = [&] {
    b.when(
        warp < kReaders + stagesOfX, [&] { feedOperands(); },
        [&] {
          if (c)
            feedC();
        });
  };
  specializeWarpgroups(
      warp / 4, kReaderGroups, kHalvesRegisters,
      [&] { forEachTile(computeTile); }, feed);
}

void multiplyHalves(const Team &team, const HalvesProduct &product) {
  HalvesMultiplier(team, product).run();
}

} // namespace mlir::kx

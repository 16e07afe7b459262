//===- HalvesProduct.cpp - V^T X and C - V X, in three f16 products -------===//
//
// The kernel computes transposes, so X is the left operand of wgmma, which comes
// from registers. A warpgroup has 64 of its columns. For each 64 rows, it scales
// each column into f16's range, splits it, multiplies it by V's halves, and adds
// the result outside the tensor cores. Meanwhile the other warpgroup keeps those
// busy.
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

/// Each stage of X has a warp that fills it. The fourth warp fetches V.
static constexpr int kStagesOfX = 3, kStagesOfV = 4;
static constexpr int kReaderGroups = 2, kReaders = 4 * kReaderGroups;
static constexpr RegisterShares kHalvesRegisters{.compute = 216, .help = 72};
/// A stage of V has the boxes of its high half, and then those of its low one.
static constexpr int kBoxBytes = kHalvesDepth * TensorMap::kRowBytes;
static constexpr int kBoxesInHalf = kHalvesTile / kHalvesDepth;
static constexpr int kHalfBytes = kBoxesInHalf * kBoxBytes;
static constexpr int kTilesInBand = 16;
/// A column of a stage is scaled to a largest entry under twice 2 to this.
static constexpr int kLargestExponent = 14;

namespace {

/// Element (i, j) of a thread's fragments is in column `column + i` of a tile.
class HalvesMultiplier {
public:
  HalvesMultiplier(const Team &team, const HalvesProduct &product);
  void run();

private:
  using RunFn = function_ref<void(ArrayRef<Var<Number> *> run, Ptr, Bool)>;

  /// Visits the block's tiles, each with its first row of X, and its stages.
  void forEachTile(function_ref<void(const Share &, Int first, Int stages)> body);
  void copyX();
  void prefetchC(const Share &tile) const;
  void fetchV();

  void forEachRun(FragmentVar &sums, const Matrix &tile, bool pairsRows,
                  RunFn visit) const;
  Fragment takeX();
  Fragment multiplyByV(const SplitFragment &x);
  void addStage(FragmentVar &sums);
  void computeTile(const Share &tile, Int stages);

  Builder &b;
  const Team &team;
  const HalvesProduct &product;
  bool projects = !product.c;
  Int warp, column;
  SumLayout layout;
  Ptr tilesOfV;
  SharedTile tilesOfX;
  Ring ringOfX, ringOfV;
};

} // namespace

HalvesMultiplier::HalvesMultiplier(const Team &team,
                                   const HalvesProduct &product)
    : b(team.getBuilder()), team(team), product(product), warp(getWarpIndex(b)),
      column(getThreadIndex(b) / 4 * 2), layout(b),
      tilesOfV(team.allocate(b.getI8Type(), kStagesOfV * 2 * kHalfBytes,
                             TensorMap::kBoxAlignment)),
      tilesOfX(team.allocate(b.getF32Type(),
                             kStagesOfX * kHalvesDepth * kHalvesTile,
                             SharedTile::kLineBytes),
               kHalvesDepth, kHalvesTile, /*unit=*/4),
      ringOfX(team, kStagesOfX, kWarpSize, kReaders),
      ringOfV(team, kStagesOfV, 1, kReaders) {}

void HalvesMultiplier::forEachTile(
    function_ref<void(const Share &, Int, Int)> body) {
  ShareOrder order(product.d, product.split, kHalvesTile, kHalvesTile,
                   kTilesInBand);
  Int all = ceilDiv(product.x.first.rows, kHalvesDepth).toI32();
  Int most = product.split ? product.split->tiles.toI32() : all;
  b.forRange(getBlockIndex(b), order.getCount(), getGridSize(b), [&](Int index) {
    Share tile = order[index];
    Int before = tile.range * most;
    b.when(product.selection.contains(tile.matrix),
           [&] { body(tile, before * kHalvesDepth, min(all - before, most)); });
  });
}

void HalvesMultiplier::copyX() {
  forEachTile([&](const Share &tile, Int first, Int stages) {
    b.forRange(stages, [&](Int index) {
      b.when(ringOfX.getStage() == warp - kReaders, [&] {
        Matrix source = product.x[tile.matrix].from(
            first + index * kHalvesDepth, tile.column);
        SharedTile target = tilesOfX[ringOfX.getStage()];
        ringOfX.awaitEmpty();
        loadTileAsync(target, source, kWarpSize);
        commitCopies(b);
        waitForCopies(b, 0);
        finishTileLoad(target, source, kWarpSize);
        ringOfX.getFull().arrive();
      });
      ringOfX.advance();
    });
  });
}

/// This warp is some stages ahead of those that will read the tile.
void HalvesMultiplier::prefetchC(const Share &tile) const {
  Matrix c = (*product.c)[tile.matrix].from(tile.row, tile.column);
  c = c.transposedIf(c.isColumnMajor());
  Int bytes = min(c.columns, kHalvesTile).toI32() / 4 * 16;
  b.when(c.hasRowsAlignedTo(16) & (bytes > 0), [&] {
    b.forRange(getLaneIndex(b), min(c.rows, kHalvesTile).toI32(),
               b.i32(kWarpSize), [&](Int row) { prefetch(c.getRow(row), bytes); });
  });
}

void HalvesMultiplier::fetchV() {
  forEachTile([&](const Share &tile, Int first, Int stages) {
    if (product.c && !getenv("KXP"))
      prefetchC(tile);
    b.forRange(stages, [&](Int index) {
      ringOfV.awaitEmpty();
      b.when(getLaneIndex(b) == 0, [&] {
        ringOfV.getFull().expect(b.i32(int64_t{2} * kHalfBytes));
        Ptr target = tilesOfV + ringOfV.getStage() * 2 * kHalfBytes;
        for (const TensorMap &half : {product.high, product.low})
          for (int row = 0; row < kHalvesTile; row += kHalvesDepth) {
            TensorMap::Corner corner{tile.matrix, tile.row.toI32() + row,
                                     first + index * kHalvesDepth};
            if (projects)
              std::swap(corner.row, corner.column);
            half.load(target, corner, ringOfV.getFull(), /*blocks=*/1);
            target = target + kBoxBytes;
          }
      });
      ringOfV.advance();
    });
  });
}

/// Visits the thread's entries of a `tile` of C or D, by neighbours in a row or
/// else singly. If it `pairsRows`, neighbours in a column serve too.
void HalvesMultiplier::forEachRun(FragmentVar &sums, const Matrix &tile,
                                  bool pairsRows, RunFn visit) const {
  auto visitAll = [&](int across, int down) {
    Matrix mine = tile.from(layout.column, column);
    Int rows = min(mine.rows, kHalvesTile).toI32();
    Int columns = min(mine.columns, 2).toI32();
    Ptr start = mine.data;
    for (int j = 0; j < sums.getColumns(); j += down) {
      if (j > 0 && j % 2 == 0)
        start = start + mine.rowStride * SumLayout::getRight(2);
      for (int i = 0; i < sums.getRows(); i += across) {
        SmallVector<Var<Number> *> run;
        for (int e = 0; e < across * down; ++e)
          run.push_back(&sums(i + e % across, j + e % down));
        visit(run, start + mine.rowStride * (j % 2) + mine.columnStride * i,
              run.size() > 1
                  ? b.boolean(true)
                  : (rows > SumLayout::getRight(j)) & (columns > i));
      }
    }
  };
  constexpr int kPairBytes = 8;
  Bool isWhole = min(tile.rows, tile.columns) >= kHalvesTile;
  b.when(
      isWhole & tile.hasRowsAlignedTo(kPairBytes), [&] { visitAll(2, 1); },
      [&] {
        b.when(
            pairsRows ? isWhole & tile.transposed().hasRowsAlignedTo(kPairBytes)
                      : b.boolean(false),
            [&] { visitAll(1, 2); }, [&] { visitAll(1, 1); });
      });
}

Fragment HalvesMultiplier::takeX() {
  ringOfX.awaitFull();
  SharedTile tile = tilesOfX[ringOfX.getStage()];
  Int place = tile.locate(layout.column, column);
  Fragment x(kMmaRows, kHalvesDepth, b.f32(0));
  for (int j = 0; j < x.getColumns(); ++j) {
    Numbers pair = tile.at(place, SumLayout::getRight(j)).loadVector(2);
    x(0, j) = pair[0];
    x(1, j) = pair[1];
  }
  ringOfX.release(ringOfX.getStage());
  ringOfX.advance();
  return x;
}

/// Tensor cores round toward zero, so the small terms come first.
Fragment HalvesMultiplier::multiplyByV(const SplitFragment &x) {
  constexpr int kStepDepth = 16;
  Ints registers;
  SmallVector<int> offsets;
  for (auto [left, right] :
       {std::pair(&x.low, 0), {&x.high, kHalfBytes}, {&x.high, 0}}) {
    registers.append(*left);
    for (int k = 0; k < kHalvesDepth; k += kStepDepth)
      offsets.push_back(right + k * (projects ? TensorMap::kRowBytes : 2));
  }
  ringOfV.awaitFull();
  Numbers terms = multiplyInWarpgroup(
      registers, tilesOfV + ringOfV.getStage() * 2 * kHalfBytes, offsets,
      kHalvesTile, /*transposed=*/projects);
  ringOfV.release(ringOfV.getStage());
  ringOfV.advance();
  return {kMmaRows, terms};
}

void HalvesMultiplier::addStage(FragmentVar &sums) {
  Fragment x = takeX();
  Numbers forward, backward;
  for (int i = 0; i < x.getRows(); ++i) {
    ColumnScale scale = ColumnScale::of(
        combineLanes(getLargestMagnitude(x.getRow(i)), 4, 1, larger),
        kLargestExponent);
    forward.push_back(scale.forward);
    backward.push_back(scale.backward * ((projects ? 1 : -1) / kSplitScale));
  }
  x.forEach([&](int i, int, Number &entry) { entry = entry * forward[i]; });
  Fragment terms = multiplyByV(SplitFragment::from(x));
  sums.forEach([&](int i, int j, Var<Number> &sum) {
    sum = fma(terms(i, j), backward[i], sum);
  });
}

/// C arrives while the first stage is multiplied.
void HalvesMultiplier::computeTile(const Share &tile, Int stages) {
  FragmentVar sums(kMmaRows, kHalvesTile, b.f32(0));
  if (product.c)
    forEachRun(sums, (*product.c)[tile.matrix].from(tile.row, tile.column),
               /*pairsRows=*/false,
               [](ArrayRef<Var<Number> *> run, Ptr address, Bool exists) {
                 Numbers loaded = run.size() > 1
                                      ? address.loadVector(2)
                                      : Numbers{address.loadIf(exists)};
                 for (auto [sum, entry] : llvm::zip_equal(run, loaded))
                   *sum = entry;
               });
  b.forRange(stages, [&](Int) { addStage(sums); });

  Matrix target = product.d[tile.matrix];
  if (const std::optional<GemmSplit> &split = product.split)
    target = select(split->count == 1, target,
                    split->partials[tile.range * product.d.size + tile.matrix]);
  forEachRun(sums, target.from(tile.row, tile.column), /*pairsRows=*/!projects,
             [&](ArrayRef<Var<Number> *> run, Ptr address, Bool exists) {
               b.when(exists, [&] {
                 address.storeVector(llvm::map_to_vector(
                     run, [](Var<Number> *sum) -> Number { return *sum; }));
               });
             });
}

void HalvesMultiplier::run() {
  b.when(team.getThread() == kWarpSize, [&] {
    product.high.prefetch();
    product.low.prefetch();
  });
  team.sync();
  joinDependentLaunch(b);
  specializeWarpgroups(
      warp / 4, kReaderGroups, kHalvesRegisters,
      [&] {
        forEachTile([&](const Share &tile, Int, Int stages) {
          computeTile(tile, stages);
        });
      },
      [&] {
        b.when(
            warp < kReaders + kStagesOfX, [&] { copyX(); }, [&] { fetchV(); });
      });
}

void multiplyHalves(const Team &team, const HalvesProduct &product) {
  HalvesMultiplier(team, product).run();
}

} // namespace mlir::kx

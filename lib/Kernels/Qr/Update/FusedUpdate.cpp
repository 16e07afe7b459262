//===- FusedUpdate.cpp - kx.apply_wy on a strip in registers --------------===//
//
// For each block of 32 reflectors, with the strip transposed:
//
//   W = C V        each warp over its rows, then summed over the team
//   Y = W T        once for each 16 columns of C
//   C = C - Y V^T  each warp over its rows
//
// A warp needs only its own rows of V. It keeps them in shared memory, and
// replaces each chunk by the next block's as soon as it has used it twice.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Update/FusedUpdate.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Qr/Wy/SplitForm.h"
#include "Strip.h"
#include "WideProduct.h"
#include "WideUpdate.h"

namespace mlir::kx {

/// A warp's rows of V arrive in chunks of so many.
static constexpr int kArrivingRows = kSplitWidth;
/// Fragments pass through shared memory as quads: four registers of every lane.
static constexpr int kQuad = 4;
static constexpr int kQuadsPerMma =
    kMmaRows * kSplitWidth / (kQuad * kWarpSize);
static constexpr int kSums = kSplitWidth * kSplitWidth, kSumBytes = 4 * kSums;
static constexpr int kStripRowBytes = 128;

namespace {

class StripUpdate {
public:
  StripUpdate(const Team &team, FusedUpdateAttr shape,
              const StripOperands &operands);
  void run();

private:
  SplitBlock getChunkOfV(Int chunk) const {
    return SplitBlock(myV + chunk * SplitBlock::kElements);
  }
  void fetchT(Int step);
  void fetchV(Int step, int chunk);

  /// The number of the lane's vector in a quad.
  Int getVector(Int quad) const { return quad * kWarpSize + lane; }
  void post(ArrayRef<Number> values) const;

  SmallVector<ColumnScale> equilibrate(Strip &strip);
  Int project(const Strip &strip, Fragment &w) const;
  Ints getVectorsOfPart(Int part) const;
  void multiplyByT(Int part, ArrayRef<Number> sum, Bool isWide) const;
  Fragment shareCoefficients(Bool isWide);
  void subtract(Strip &strip, const Fragment &y, Int nextStep);
  void applyBlocks(Strip &strip);

  Builder &b;
  const Team &team;
  FusedUpdateAttr shape;
  const StripOperands &operands;
  int chunks, bytesPerWarp;
  Int lane, warp, firstRow, rows;
  Ptr sharedT, sharedY, perWarp, myV;
  /// Within the block, and then across a cluster.
  TeamSum sums;
  std::optional<TeamSum> clusterSums, clusterMaxima;
};

} // namespace

StripUpdate::StripUpdate(const Team &team, FusedUpdateAttr shape,
                         const StripOperands &operands)
    : b(team.getBuilder()), team(team), shape(shape), operands(operands),
      chunks(shape.getRows() / kArrivingRows),
      bytesPerWarp(kSumBytes + chunks * SplitBlock::kElements * 2),
      lane(getLaneIndex(b)), warp(team.getWarp()),
      firstRow((team.getRank() * team.getWarps() + warp) * shape.getRows()),
      rows(operands.c.rows.toI32()),
      sharedT(
          team.allocate(b.getF16Type(), SplitBlock::kElements, kStripRowBytes)),
      sharedY(team.allocate(b.getF32Type(), kSums)),
      perWarp(team.getArena().allocateForWarps(shape.getWarps(), bytesPerWarp,
                                               kStripRowBytes)),
      myV((perWarp + warp * bytesPerWarp + kSumBytes).as(b.getF16Type())),
      sums(team,
           {.element = b.getF32Type(),
            .length = kSums,
            .width = kQuad,
            .parts = shape.getWarps()},
           perWarp.as(b.getF32Type()), bytesPerWarp / 4) {
  if (team.getMaxCluster() == 1)
    return;
  auto getShape = [&](int length) {
    return TeamSum::Shape{.element = b.getF32Type(),
                          .length = length,
                          .width = kQuad,
                          .parts = 1};
  };
  clusterSums.emplace(team, getShape(kSums));
  clusterMaxima.emplace(team, getShape(kSplitWidth));
}

void StripUpdate::fetchT(Int step) {
  b.when(step < operands.blocks, [&] {
    SplitBlock(sharedT).copyFrom(operands.t.getRow(operands.getBlock(step)),
                                 team.getThread(), team.getThreads());
  });
}

void StripUpdate::fetchV(Int step, int chunk) {
  b.when(step < operands.blocks, [&] {
    getChunkOfV(b.i32(chunk))
        .copyInWarp(locateRowsOfV(operands.v, operands.getBlock(step),
                                  firstRow + int64_t{chunk} * kArrivingRows,
                                  rows));
  });
  commitCopies(b);
}

/// Offers `values` to the other warps. A barrier must follow.
void StripUpdate::post(ArrayRef<Number> values) const {
  for (int quad = 0; !values.empty(); ++quad, values = values.drop_front(kQuad))
    sums.post(warp, getVector(b.i32(quad)) * kQuad, values.take_front(kQuad));
}

SmallVector<ColumnScale> StripUpdate::equilibrate(Strip &strip) {
  Numbers largest;
  for (int i = 0; i < strip.getRows(); ++i)
    largest.push_back(
        combineLanes(getLargestMagnitude(strip.getRow(i)), 4, 1, larger));
  post(largest);
  team.sync();
  largest = sums.read(lane, larger);
  if (clusterMaxima) {
    b.when((warp == 0) & (lane % kQuad == 0),
           [&] { clusterMaxima->post(b.i32(0), lane, largest); });
    largest = clusterMaxima->combine(lane / kQuad, larger);
  } else {
    team.sync();
  }

  auto scales = llvm::map_to_vector(
      largest, [&](Number entry) { return getStripScale(entry, rows); });
  strip.forEach([&](int i, int, Var<Number> &x) { x = x * scales[i].forward; });
  return scales;
}

/// Sets `w` to the warp's part of W, and returns the thread's marks of V.
Int StripUpdate::project(const Strip &strip, Fragment &w) const {
  Int marks = b.i32(0);
  for (int chunk = 0; chunk < chunks; ++chunk) {
    auto c = SplitFragment::from(
        strip.get({0, chunk * kArrivingRows, kSplitWidth, kArrivingRows}));
    waitForCopies(b, chunks - 1 - chunk);
    syncWarp(b);
    SplitBlock v = getChunkOfV(b.i32(chunk));
    marks = marks | v.loadMark(lane);
    w.update(0, 0, v.multiply(c, /*transpose=*/false, shape.getProducts()),
             [&](Number sum, Number part) {
               return chunk == 0 ? part : sum + part;
             });
  }
  return marks;
}

/// Those of 16 rows of W or Y.
Ints StripUpdate::getVectorsOfPart(Int part) const {
  Ints vectors;
  for (int quad = 0; quad < kQuadsPerMma; ++quad)
    vectors.push_back(getVector(part * kQuadsPerMma + quad));
  return vectors;
}

/// Stores a part of Y: itself if `isWide`, and otherwise the words of its high
/// and low parts.
void StripUpdate::multiplyByT(Int part, ArrayRef<Number> sum,
                              Bool isWide) const {
  SplitBlock t(sharedT);
  bool transpose = operands.kind != UpdateKind::Forward;
  Bool hasWideT = anyLane(SplitBlock::isWide(t.loadMark(lane)));
  Fragment w = removeScale({kMmaRows, sum});
  FragmentVar y(kMmaRows, kSplitWidth, b.f32(0));
  b.when(
      isWide | hasWideT,
      [&] { y.assign(multiplyWide(w, t, transpose).read()); },
      [&] { y.assign(t.multiply(SplitFragment::from(w), transpose).read()); });
  y.assign(removeScale(y.get()).read());
  b.when(!isWide, [&] {
    y.assign(SplitFragment::from(y.get()).toWords(kMmaRows).read());
  });
  for (auto [quad, vector] : llvm::enumerate(getVectorsOfPart(part)))
    (sharedY + vector * kQuad)
        .storeVector(ArrayRef<Number>(y.read()).slice(kQuad * quad, kQuad));
}

/// One warp for each 16 rows finishes W and multiplies it by T. All receive Y.
Fragment StripUpdate::shareCoefficients(Bool isWide) {
  constexpr int kParts = kSplitWidth / kMmaRows;
  if (clusterSums) {
    b.forRange(warp, b.i32(int64_t{kParts} * kQuadsPerMma), team.getWarps(),
               [&](Int quad) {
                 clusterSums->post(b.i32(0), getVector(quad) * kQuad,
                                   sums.read(getVector(quad)));
               });
    Numbers sum =
        clusterSums->combineFor(warp < kParts, getVectorsOfPart(warp));
    b.when(warp < kParts, [&] { multiplyByT(warp, sum, isWide); });
  } else {
    b.forRange(warp, b.i32(kParts), team.getWarps(), [&](Int part) {
      multiplyByT(part, sums.read(getVectorsOfPart(part)), isWide);
    });
  }
  team.sync();

  Numbers y;
  for (int quad = 0; quad < kParts * kQuadsPerMma; ++quad)
    y.append((sharedY + getVector(b.i32(quad)) * kQuad).loadVector(kQuad));
  return {kSplitWidth, y};
}

void StripUpdate::subtract(Strip &strip, const Fragment &y, Int nextStep) {
  auto parts = SplitFragment::fromWords(y);
  for (int chunk = 0; chunk < chunks; ++chunk) {
    Fragment product =
        getChunkOfV(b.i32(chunk))
            .multiply(parts, /*transpose=*/true, shape.getProducts());
    syncWarp(b);
    fetchV(nextStep, chunk);
    strip.update(0, chunk * kArrivingRows, product, subtractScaled);
  }
}

void StripUpdate::applyBlocks(Strip &strip) {
  // V has zeros for the rows that a block does not act on.
  WideUpdate wide(
      strip,
      {.getV = [&](Int chunk) { return getChunkOfV(chunk); },
       .isReflected =
           [&](Int chunk) { return firstRow + chunk * kArrivingRows < rows; }},
      operands);
  b.forRange(operands.blocks, [&](Int step) {
    Fragment w(kSplitWidth, kSplitWidth, b.f32(0));
    Int marks = project(strip, w);
    post(w.read());
    Bool isWide = wide.isNeeded(team, marks);
    b.when(isWide, [&] {
      post(wide.project().read());
      team.sync();
    });
    Fragment y = shareCoefficients(isWide);
    fetchT(step + 1);
    b.when(
        isWide,
        [&] {
          wide.subtract(y);
          syncWarp(b);
          for (int chunk = 0; chunk < chunks; ++chunk)
            fetchV(step + 1, chunk);
        },
        [&] { subtract(strip, y, step + 1); });
  });
}

void StripUpdate::run() {
  Matrix c = operands.getSource(shape.getColumns()), d = operands.d;
  Bool isVector = c.hasRowsAlignedTo(16) & d.hasRowsAlignedTo(16) &
                  (min(c.columns, shape.getColumns()) % 4 == 0);
  Strip strip(c.from(firstRow, b.i32(0)), shape.getRows(), isVector);
  // T joins the group of V's first chunk.
  fetchT(b.i32(0));
  for (int chunk = 0; chunk < chunks; ++chunk)
    fetchV(b.i32(0), chunk);
  if (operands.kind == UpdateKind::Expand)
    strip.forEach([&](int i, int j, Var<Number> &x) {
      x = operands.getInitial(x, firstRow + strip.getSourceRow(j),
                              strip.getSourceColumn(i));
    });
  if (clusterSums)
    team.open();
  SmallVector<ColumnScale> scales = equilibrate(strip);
  applyBlocks(strip);
  strip.forEach(
      [&](int i, int, Var<Number> &x) { x = x * scales[i].backward; });
  strip.store(d.from(firstRow, b.i32(0)));
  waitForCopies(b, 0);
}

void applySplitWy(const Team &team, FusedUpdateAttr shape,
                  const StripOperands &operands) {
  StripUpdate(team, shape, operands).run();
}

} // namespace mlir::kx

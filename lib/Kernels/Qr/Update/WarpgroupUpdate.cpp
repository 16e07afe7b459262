//===- WarpgroupUpdate.cpp - kx.apply_wy with wgmma and bulk copies -------===//
//
// A warpgroup holds the transposes of its chunks of the strip as wgmma sums.
// For each block of 32 reflectors:
//
//   W = C V        each warpgroup over its rows, then summed over all
//   Y = W T        by each warpgroup for itself
//   C = C - Y V^T  each warpgroup over its rows
//
// A warpgroup waits for each chunk's products, and adds them outside the tensor
// cores. Meanwhile the other warpgroup keeps those busy.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Update/FusedUpdate.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Qr/Wy/SplitForm.h"
#include "StripFeed.h"
#include "WideProduct.h"
#include "WideUpdate.h"

namespace mlir::kx {

static constexpr int kGroupThreads = 4 * kWarpSize;
static constexpr int kChunkRows = StripFeed::kChunkRows;
/// The elements of a vector, and the vectors in a thread's part of W.
static constexpr int kVectorEntries = 4;
static constexpr int kVectors =
    kMmaRows * kSplitWidth / (kVectorEntries * kWarpSize);
/// How two warpgroups and the copying warps share the register file.
static constexpr RegisterShares kRegisters{.compute = 224, .help = 56};

/// `lhs` times the split rows at `tile`, or times their transpose, with
/// `columns` columns. The result carries `kSplitScale`.
static Fragment multiply(const SplitFragment &lhs, Ptr tile, bool transpose,
                         int terms, int columns = kSplitWidth) {
  constexpr int kDepth = 16, kLow = kRowBytes / 2;
  Ints registers;
  SmallVector<int> offsets;
  auto addTerm = [&](ArrayRef<Int> left, int right) {
    llvm::append_range(registers, left);
    for (size_t step = 0; step < left.size() / 4; ++step)
      offsets.push_back(right + static_cast<int>(step) * kDepth *
                                    (transpose ? 2 : kRowBytes));
  };
  // Tensor cores round toward zero, so the small terms come first.
  if (terms > 1) {
    addTerm(lhs.low, 0);
    addTerm(lhs.high, kLow);
  }
  addTerm(lhs.high, 0);
  return {kMmaRows, multiplyInWarpgroup(registers, tile, offsets, columns,
                                        /*transposed=*/!transpose)};
}

namespace {

/// Element (i, j) of its `strip` is in column `column + i` of C, and in the
/// thread's j-th row of the warpgroup's chunks.
class WarpgroupUpdate {
public:
  WarpgroupUpdate(const Team &all, FusedUpdateAttr shape,
                  const StripList &strips);
  void run();

private:
  /// Visits the thread's rows of one chunk, with their distance from its first.
  static void forEachRow(int turn, function_ref<void(int j, int down)> visit);
  void swap(FragmentVar &strip, ArrayRef<Number> backward) const;
  void setIdentity(FragmentVar &strip, const StripOperands &operands) const;
  Numbers equilibrate(FragmentVar &strip, Int columns);
  Int findReflected(Int block) const;
  Int project(const FragmentVar &strip, Int reflected, Int step,
              FragmentVar &w);
  Ints getVectors() const;
  void post(const Fragment &w) const;
  /// The sum of all that was posted, without its scale.
  Fragment sumOverGroups();
  void subtract(FragmentVar &strip, Int reflected,
                const SplitFragment &y) const;
  void applyBlocks(FragmentVar &strip, const StripOperands &operands,
                   Int stepsBefore);
  void compute();

  Builder &b;
  /// With and without the warps that copy.
  Team all, team;
  FusedUpdateAttr shape;
  const StripList &strips;
  int turns;
  Int group, thread, column;
  SumLayout layout;
  StripFeed feed;
  TeamSum sums, maxima;
  /// A bit for each turn that has rows. Block i leaves the first (i + `skew`) /
  /// n turns alone, if there are n blocks to a turn.
  Int filled, skew;
};

} // namespace

WarpgroupUpdate::WarpgroupUpdate(const Team &all, FusedUpdateAttr shape,
                                 const StripList &strips)
    : b(all.getBuilder()), all(all), team(all.getFirstWarps(shape.getWarps())),
      shape(shape), strips(strips), turns(shape.getRows() / kChunkRows),
      group(all.getWarp() / shape.getGroupWarps()),
      thread(pinHere(all.getThread()) % kGroupThreads), column(thread / 4 * 2),
      layout(b), feed(all, shape, strips),
      sums(team, {.element = b.getF32Type(),
                  .length = kVectors * kGroupThreads * kVectorEntries,
                  .width = kVectorEntries,
                  .parts = shape.getGroups()}),
      maxima(team, {.element = b.getF32Type(),
                    .length = shape.getColumns(),
                    .width = kVectorEntries,
                    .parts = shape.getGroups()}) {
  int turnRows = shape.getGroups() * kChunkRows;
  Int first = feed.getFirstRow(b.i32(0));
  Int count = min(ceilDiv(max(feed.getEndRow() - first, 0), turnRows), turns);
  // Otherwise ptxas computes these anew in each step, and all would wait for
  // that.
  filled = makeUniform((1 << count) - 1);
  skew =
      makeUniform((turnRows - kChunkRows) / kSplitWidth - first / kSplitWidth);
}

void WarpgroupUpdate::forEachRow(int turn, function_ref<void(int, int)> visit) {
  int count = SumLayout::countColumns(kChunkRows);
  for (int j = 0; j < count; ++j)
    visit(turn * count + j, SumLayout::getRight(j));
}

/// Takes the staged strip, and leaves `strip` times `backward` there. Columns
/// that C lacks hold anything: they affect no other.
void WarpgroupUpdate::swap(FragmentVar &strip,
                           ArrayRef<Number> backward) const {
  constexpr int kOrder = StripFeed::kTileOrder;
  Int right = team.getWarp() % 4 / 2;
  auto swapChunk = [&](int turn, bool isTurned) {
    forEachRow(turn, [&](int j, int down) {
      SharedTile tile = feed.getTile(turn, down / kOrder, right);
      // Neighbours in the tile are two columns of a row, or two rows of a
      // column.
      int odd = j % 2, row = down % kOrder;
      Ptr address =
          isTurned ? tile.at(tile.locate(column % kOrder, layout.column), odd,
                             row - odd)
                   : tile.at(tile.locate(layout.column, column % kOrder), row);
      Numbers next = address.loadVector(2), old;
      for (int e = 0; e < 2; ++e) {
        int i = isTurned ? odd : e;
        Var<Number> &entry = strip(i, isTurned ? j - odd + e : j);
        old.push_back(entry * backward[i]);
        entry = next[e];
      }
      address.storeVector(old);
    });
  };
  auto swapAll = [&](bool isTurned) {
    for (int turn = 0; turn < turns; ++turn)
      b.when((feed.getFirstRow(b.i32(turn)) < feed.getEndRow()) &
                 (right * kOrder < strips.columns),
             [&] { swapChunk(turn, isTurned); });
  };
  b.when(!feed.isTurned(), [&] { swapAll(false); }, [&] { swapAll(true); });
}

void WarpgroupUpdate::setIdentity(FragmentVar &strip,
                                  const StripOperands &operands) const {
  for (int turn = 0; turn < turns; ++turn) {
    Int first = feed.getFirstRow(b.i32(turn));
    b.when((first < feed.getEndRow()) &
               (min(first, operands.column) < operands.order),
           [&] {
             forEachRow(turn, [&](int j, int down) {
               for (int i = 0; i < strip.getRows(); ++i)
                 strip(i, j) = operands.getInitial(
                     strip(i, j), first + layout.column + down, column + i);
             });
           });
  }
}

/// Scales the thread's two columns, and returns the factors that undo it. C has
/// only so many `columns`.
Numbers WarpgroupUpdate::equilibrate(FragmentVar &strip, Int columns) {
  Numbers largest;
  for (int i = 0; i < strip.getRows(); ++i)
    largest.push_back(
        combineLanes(getLargestMagnitude(strip.getRow(i)), 4, 1, larger));
  b.when(layout.column == 0, [&] { maxima.post(group, column, largest); });
  largest = maxima.combine(column / kVectorEntries, larger);

  Numbers forward, backward;
  for (int i = 0; i < strip.getRows(); ++i) {
    ColumnScale scale = getStripScale(
        select(column % kVectorEntries == 0, largest[i], largest[i + 2]),
        strips.rows);
    forward.push_back(select(column + i < columns, scale.forward, 0));
    backward.push_back(scale.backward);
  }
  strip.forEach([&](int i, int, Var<Number> &x) { x = x * forward[i]; });
  return backward;
}

/// A bit for each turn whose rows `block` acts on.
Int WarpgroupUpdate::findReflected(Int block) const {
  Int above =
      max(block + skew, 0) / (shape.getGroups() * kChunkRows / kSplitWidth);
  return filled & -1 << min(above, turns);
}

/// Adds the warpgroup's part of W to `w`, and returns the thread's marks of V.
Int WarpgroupUpdate::project(const FragmentVar &strip, Int reflected, Int step,
                             FragmentVar &w) {
  Var<Int> marks = b.i32(0);
  for (int turn = 0; turn < turns; ++turn) {
    feed.awaitV(step, turn);
    b.when((reflected & 1 << turn) != 0, [&] {
      Ptr v = feed.getV(b.i32(turn));
      marks = marks | SplitBlock(v).loadMark(thread % kChunkRows);
      auto chunk = SplitFragment::from(
          strip.get({0, turn * kChunkRows, kMmaRows, kChunkRows}));
      w.update(0, 0,
               multiply(chunk, v, /*transpose=*/false, shape.getProducts()),
               [&](Number sum, Number part) {
                 return turn == 0 ? part : sum + part;
               });
    });
  }
  return marks;
}

Ints WarpgroupUpdate::getVectors() const {
  return llvm::map_to_vector(llvm::seq<int64_t>(kVectors), [&](int64_t quad) {
    return thread + quad * kGroupThreads;
  });
}

void WarpgroupUpdate::post(const Fragment &w) const {
  for (auto [quad, vector] : llvm::enumerate(getVectors()))
    sums.post(group, vector * kVectorEntries,
              ArrayRef<Number>(w.read()).slice(kVectorEntries * quad,
                                               kVectorEntries));
}

Fragment WarpgroupUpdate::sumOverGroups() {
  return removeScale({kMmaRows, sums.combine(getVectors())});
}

void WarpgroupUpdate::subtract(FragmentVar &strip, Int reflected,
                               const SplitFragment &y) const {
  for (int turn = 0; turn < turns; ++turn) {
    b.when((reflected & 1 << turn) != 0, [&] {
      strip.update(0, turn * kChunkRows,
                   multiply(y, feed.getV(b.i32(turn)), /*transpose=*/true,
                            shape.getProducts(), kChunkRows),
                   subtractScaled);
    });
    feed.releaseV(turn);
  }
}

void WarpgroupUpdate::applyBlocks(FragmentVar &strip,
                                  const StripOperands &operands,
                                  Int stepsBefore) {
  bool transposesT = operands.kind != UpdateKind::Forward;
  SplitBlock t(feed.getT());
  Var<Int> reflected = findReflected(operands.getBlock(b.i32(0)));
  // A chunk is two bands.
  auto getV = [&](Int band) {
    return SplitBlock(feed.getV(band / 2) + band % 2 * SplitBlock::kElements);
  };
  WideUpdate wide(
      strip, {getV, [&](Int band) { return (reflected >> band / 2 & 1) != 0; }},
      operands);
  Var<Int> step = b.i32(0);
  Var<Bool> isWide = b.boolean(false);
  auto tryNarrowStep = [&] {
    FragmentVar w(kMmaRows, kSplitWidth, b.f32(0));
    Int marks = project(strip, reflected, stepsBefore + step, w);
    Bool hasWideT = anyLane(SplitBlock::isWide(t.loadMark(thread % kWarpSize)));
    isWide = wide.isNeeded(team, marks);
    post(w.get());
    Bool isNarrow = !(isWide | hasWideT);
    b.when(isNarrow, [&] {
      Int next = findReflected(operands.getBlock(step + 1));
      auto sum = SplitFragment::from(sumOverGroups());
      Fragment y = removeScale(multiply(sum, feed.getT(), transposesT, 3));
      subtract(strip, reflected, SplitFragment::from(y));
      step = step + 1;
      reflected = next;
    });
    return isNarrow & (step < operands.blocks);
  };
  auto finishWideStep = [&] {
    b.when(isWide, [&] { post(wide.project()); });
    Fragment y = removeScale(multiplyWide(sumOverGroups(), t, transposesT));
    b.when(
        isWide,
        [&] {
          wide.subtract(y);
          for (int turn = 0; turn < turns; ++turn)
            feed.releaseV(turn);
        },
        [&] { subtract(strip, reflected, SplitFragment::from(y)); });
    step = step + 1;
    reflected = findReflected(operands.getBlock(step));
  };
  // A wide step leaves the inner loop, whose code then has no gaps. Jumps over
  // rare code would wait for the instruction cache in every step.
  b.when(step < operands.blocks, [&] {
    b.doWhile([&] {
      b.doWhile(tryNarrowStep);
      b.when(step < operands.blocks, finishWideStep);
      return step < operands.blocks;
    });
  });
}

void WarpgroupUpdate::compute() {
  feed.loadFirst(team);
  FragmentVar strip(kMmaRows, shape.getRows(), b.f32(0));
  Registers<Number> backward(strip.getRows(), 1, b.f32(0));
  Var<Int> index = b.i32(0), stepsBefore = b.i32(0);
  b.doWhile([&] {
    feed.exchangeStrip(index, [&] { swap(strip, backward.read()); });
    Bool exists = index < strips.count;
    b.when(exists, [&] {
      StripOperands operands = strips.get(index);
      if (operands.kind == UpdateKind::Expand)
        setIdentity(strip, operands);
      backward.assign(equilibrate(strip, operands.c.columns));
      applyBlocks(strip, operands, stepsBefore);
      stepsBefore = stepsBefore + operands.blocks;
    });
    index = index + 1;
    return exists;
  });
  feed.storeLast(team);
}

void WarpgroupUpdate::run() {
  all.open();
  specializeWarpgroups(
      group, shape.getGroups(), kRegisters, [&] { compute(); },
      [&] { feed.run(); });
}

void applyWyInWarpgroups(const Team &team, FusedUpdateAttr shape,
                         const StripList &strips) {
  WarpgroupUpdate(team, shape, strips).run();
}

} // namespace mlir::kx

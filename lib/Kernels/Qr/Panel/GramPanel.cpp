//===- GramPanel.cpp - kx.panel_qr through the Gram matrix ----------------===//
//
// Two sweeps on the f64 tensor cores: one forms A^T A, and the other V below
// the top 32 rows. Products of f32 values are exact in f64, and cannot overflow
// or underflow there, so nothing is scaled.
//
// An f64 panel has no digits to spare, so its columns must be nearly
// orthogonal. If they are not, A R^-1 takes its place, at the cost of one more
// sweep. That matrix is never stored.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Panel/GramPanel.h"

#include "GramFactors.h"
#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Layouts/Fragments.h"
#include "Kx/Kernels/Layouts/TileCopy.h"
#include "Qr/Wy/SplitForm.h"

namespace mlir::kx {

static constexpr int kRunRows = 32;
/// A shorter panel is rarely conditioned well enough to be worth the try.
static constexpr int kMinRows = 48;
/// A lane's sums are 12 pairs. Pair s has the products of the columns that are
/// `getLeft(s)` and `getRight(s)` modulo 4. Two are the mirror images of
/// others, and one of these carries the flag for entries below the diagonal.
static constexpr int kPairs = 12, kFlagPair = 1;
template <typename T>
static T getLeft(T pair) {
  return pair % 2 + pair / 8 * 2;
}
template <typename T>
static T getRight(T pair) {
  return pair / 2 - pair / 8 * 2;
}
static constexpr int kThreads = kGramWarps * kWarpSize;
static_assert(kThreads * kPairs * 2 >= GramFactors::kWorkElements);

static_assert(kGramSums == kPairs * 2 * kWarpSize);

namespace {

class GramPanel {
public:
  GramPanel(const Team &team, const GramOptions &options,
            const PanelOperands &operands);
  Bool factor();

private:
  using Visit = function_ref<void(Int row, const SharedTile &, Bool isFresh)>;
  void forEachRun(Bool isFirst, Bool runsBackward, Visit visit) const;

  Int addProducts(FragmentVar &products, Int firstRow,
                  const SharedTile &run) const;
  void postProducts();
  void shareGram();
  void storeTop() const;
  void storeProduct(Int firstRow, const SharedTile &run,
                    ArrayRef<Numbers> m) const;
  void storeRest() const;

  Builder &b;
  const Team &team;
  const GramOptions &options;
  const PanelOperands &operands;
  Type element;
  Int thread, warp, lane;
  /// A lane's place in an mma operand.
  Int group, inGroup;
  TeamSum sums;
  GramFactors factors;
  Ptr runs;
};

} // namespace

GramPanel::GramPanel(const Team &team, const GramOptions &options,
                     const PanelOperands &operands)
    : b(team.getBuilder()), team(team), options(options), operands(operands),
      element(operands.a.getElementType()), thread(team.getThread()),
      warp(team.getWarp()), lane(getLaneIndex(b)), group(lane / 4),
      inGroup(lane % 4), sums(team, {.element = b.getF64Type(),
                                     .length = kGramSums,
                                     .width = 2,
                                     .parts = kGramWarps}),
      factors(team, sums.getPostings(), element) {}

int countGramRuns(Type element, int sharedBytes) {
  constexpr int kOtherBytes = 96 * 1024, kMost = 3;
  int bytes = kGramWarps * kRunRows * kGramColumns * getElementBytes(element);
  return std::clamp((sharedBytes - kOtherBytes) / bytes, 1, kMost);
}

/// Visits the warp's runs in a ring of shared memory, each with its first row.
/// Warps take runs in turn. Sweeps alternate in direction, so a later one
/// starts with the runs that are still there, and are not fresh.
void GramPanel::forEachRun(Bool isFirst, Bool runsBackward, Visit visit) const {
  Int first = warp * team.getBlocks() + team.getRank();
  Int step = team.getBlocks() * kGramWarps;
  Int count =
      (ceilDiv(operands.a.rows, kRunRows).toI32() + (step - 1 - first)) / step;
  auto take = [&](Int turn, function_ref<void(Int, const SharedTile &)> use) {
    Int index = select(runsBackward, count - 1 - turn, turn);
    use((first + index * step).toI64() * kRunRows,
        SharedTile(runs, kRunRows, kGramColumns,
                   /*unit=*/4)[warp * options.runs + index % options.runs]);
  };
  Int begin = select(isFirst, b.i32(-options.runs), 0);
  Bool loads = options.holdsAll ? isFirst : b.boolean(true);
  b.forRange(begin, count, b.i32(1), [&](Int turn) {
    b.when(turn >= 0, [&] {
      take(turn, [&](Int row, const SharedTile &run) {
        Bool isFresh = loads & (turn >= begin + options.runs);
        waitForCopies(b, options.runs - 1);
        b.when(isFresh, [&] { finishTileLoad(run, operands.a, kWarpSize); });
        syncWarp(b);
        visit(row, run, isFresh);
        syncWarp(b);
      });
    });
    b.when(loads & (turn + options.runs < count), [&] {
      take(turn + options.runs, [&](Int row, const SharedTile &run) {
        loadTileAsync(run, operands.a.from(row, b.i32(0)), kWarpSize);
      });
    });
    commitCopies(b);
  });
}

/// A lane has four columns of two in every eight rows, as both operands of an
/// mma take them. Returns the bits of its entries below the diagonal, joined.
Int GramPanel::addProducts(FragmentVar &products, Int firstRow,
                           const SharedTile &run) const {
  Int place = run.locate(inGroup * 2, group * 4);
  Int depth = min(firstRow, kRunRows).toI32() + inGroup * 2 - group * 4;
  Int bits = operands.a.data.getZero().getBits();
  for (int row = 0; row < kRunRows; row += 8) {
    Numbers entries = run.at(place, row).loadVector(4);
    entries.append(run.at(place, row + 1).loadVector(4));
    for (int i = 0; i < 8; ++i)
      bits =
          bits | select(depth > i % 4 - (row + i / 4), entries[i].getBits(), 0);

    Numbers x = convert(entries, b.getF64Type());
    for (int s = 0; s < kPairs; s += 2) {
      int left = getLeft(s), right = getRight(s);
      products.accumulate({0, 4 * s, 16, 8}, [&](ArrayRef<Number> sums) {
        return mmaF64(options.hasWideMma,
                      {x[left], x[left + 1], x[left + 4], x[left + 5]},
                      {x[right], x[right + 4]}, sums);
      });
    }
  }
  return bits;
}

void GramPanel::postProducts() {
  Bool isSecond = factors.isPreconditioned();
  // Every block reads the top before any can overwrite it.
  Int topRow = thread / 8, first = thread % 8 * 4;
  Numbers top;
  for (int e = 0; e < 4; ++e)
    top.push_back(operands.a.at(topRow, first + e)
                      .loadIf((first + e < operands.a.columns) & !isSecond));

  FragmentVar products(16, 4 * kPairs, b.real(b.getF64Type(), 0));
  FragmentVar totals = products;
  Var<Int> belowBits = operands.a.data.getZero().getBits();
  forEachRun(!isSecond, isSecond, [&](Int row, const SharedTile &run, Bool) {
    b.when(isSecond, [&] { factors.precondition(run); });
    belowBits = belowBits | addProducts(products, row, run);
    // By Kahan's summation, whose carry starts the next run's sums.
    if (element.isF64())
      totals.forEach([&](int i, int j, Var<Number> &total) {
        Number before = total;
        total = before + products(i, j);
        products(i, j) = products(i, j) - (total - before);
      });
  });
  const SharedTile &tile = factors.getTop();
  b.when(!isSecond,
         [&] { tile.at(tile.locate(topRow, first)).storeVector(top); });
  Numbers pairs = (element.isF64() ? totals : products).read();
  // The shift drops the sign.
  pairs[2 * kFlagPair] =
      select(anyLane((belowBits << 1) != 0), pairs[0].constant(1), 0);
  for (int s = 0; s < kPairs; ++s)
    sums.post(warp, (lane + s * kWarpSize) * 2,
              ArrayRef(pairs).slice(2 * s, 2));
}

/// Sums the pairs over the team, and lays them out as a matrix.
void GramPanel::shareGram() {
  constexpr int kVectors = kPairs * kWarpSize;
  Ints vectors{thread, thread + kThreads};
  Numbers totals = sums.combine({thread, min(vectors[1], kVectors - 1)});
  for (auto [i, vector] : llvm::enumerate(vectors))
    b.when(vector < kVectors, [&] {
      Int left = getLeft(vector / kWarpSize),
          right = getRight(vector / kWarpSize);
      for (int e = 0; e < 2; ++e) {
        Int row = group * 4 + left, column = (inGroup * 2 + e) * 4 + right;
        factors.getGram(row, column).storeIf(left <= right, totals[2 * i + e]);
        factors.getGram(column, row).storeIf(left < right, totals[2 * i + e]);
      }
    });
  factors.getBelowFlag().storeIf(thread == int64_t{kFlagPair} * kWarpSize,
                                 totals[0]);
  team.sync();
}

/// The split form lists the reflectors as `storeProduct`'s lanes hold them.
static Int getPosition(Int column) {
  return column / 4 % 4 * 8 + column / 16 * 4 + column % 4;
}

/// A thread has four entries: of a row for the split form, and otherwise of a
/// column, so that a warp stores whole lines.
void GramPanel::storeTop() const {
  bool isSplit = operands.wy && operands.wy->form == WyForm::Split;
  Int row = isSplit ? thread / 8 : warp * 4,
      first = isSplit ? thread % 8 * 4 : lane;
  auto forEachEntry = [&](function_ref<void(int e, Int i, Int j)> visit) {
    for (int e = 0; e < 4; ++e)
      visit(e, row + (isSplit ? 0 : e), first + (isSplit ? e : 0));
  };
  Numbers h, v, t;
  forEachEntry([&](int, Int i, Int j) {
    h.push_back(factors.getH(i, j));
    Bool isOne = (i == j) & (j < operands.a.columns);
    v.push_back(
        select(i > j, h.back(), select(isOne, h.back().constant(1), 0)));
    t.push_back(factors.getT(i, j));
  });
  forEachEntry([&](int e, Int i, Int j) {
    Bool exists = j < operands.a.columns;
    operands.h.at(i, j).storeIf(exists, h[e]);
    operands.tau[j].storeIf(exists & (i == j), t[e]);
    if (operands.wy && !isSplit) {
      operands.wy->v.at(i, j).storeIf(exists, v[e]);
      operands.wy->t.at(i, j).storeIf(exists & (i < operands.a.columns), t[e]);
    }
  });
  if (!isSplit)
    return;
  // The last run brings the padding after V.
  Ptr splitV = operands.wy->v.data, splitT = operands.wy->t.data;
  padSplitV(splitV, b.i32(0), thread, kThreads);
  storeSplit(needsWideV({v}, operands.a.rows), [&](StoreRun store) {
    store(splitV + kSplitTile, row, getPosition(first), v);
  });
  storeSplit(needsWideT(t), [&](StoreRun store) {
    store(splitT, getPosition(row), getPosition(first), t);
  });
}

// In V2 = A2 M, the order of rows and of columns is free. So in both fragments,
// a lane's eight entries of a row are two vectors of four, 16 columns apart.
static constexpr int kTiles = 4;

/// `m` has the right operands of each 8 columns.
void GramPanel::storeProduct(Int firstRow, const SharedTile &run,
                             ArrayRef<Numbers> m) const {
  // Neighbouring groups take rows that lie in different banks.
  Int myRow = group % 2 * 4 + group / 2;
  Int place = run.locate(myRow, inGroup * 4);
  SmallVector<Numbers> rows;
  for (int top = 0; top < kRunRows; top += 16) {
    auto getVector = [&](int i, int half) {
      return run.at(place, top + SumLayout::getDown(i), half * 16);
    };
    Fragment a(16, kGramColumns, b.real(b.getF64Type(), 0)), v = a;
    for (int i = 0; i < a.getRows(); ++i) {
      Numbers row = getVector(i, 0).loadVector(4);
      row.append(getVector(i, 1).loadVector(4));
      a.setRow(i, convert(row, b.getF64Type()));
    }
    for (int tile = 0; tile < kTiles; ++tile)
      for (int step = 0; 2 * step < std::ssize(m[tile]); ++step)
        v.accumulate({0, 8 * tile, 16, 8}, [&](ArrayRef<Number> sums) {
          return mmaF64(options.hasWideMma, a.getAsLeft(0, 8 * step),
                        ArrayRef(m[tile]).slice(2 * step, 2), sums);
        });
    for (int i = 0; i < v.getRows(); ++i) {
      ArrayRef<Number> row = rows.emplace_back(convert(v.getRow(i), element));
      getVector(i, 0).storeVector(row.take_front(4));
      getVector(i, 1).storeVector(row.take_back(4));
    }
  }
  bool isSplit = operands.wy && operands.wy->form == WyForm::Split;
  if (isSplit)
    storeSplit(needsWideV(rows, operands.a.rows), [&](StoreRun store) {
      for (auto [i, entries] : llvm::enumerate(rows))
        store(operands.wy->v.data + kSplitTile + (firstRow + 8 * i) * kSplitRow,
              myRow, inGroup * 8, entries);
    });
  syncWarp(b);
  storeTile(run, operands.h.from(firstRow, b.i32(0)), kWarpSize);
  if (operands.wy && !isSplit)
    storeTileByRows(run, operands.wy->v.from(firstRow, b.i32(0)), kWarpSize);
}

void GramPanel::storeRest() const {
  // M is upper triangular.
  auto getOffset = [](int64_t pair) { return pair / 2 * 16 + pair % 2 * 2; };
  Ptr mine = factors.getM(inGroup * 4, group / 2 * 4 + group % 2);
  SmallVector<Numbers> m(kTiles);
  for (int tile = 0; tile < kTiles; ++tile)
    for (int step = 0; step < tile / 2 * 2 + 2; ++step)
      m[tile].append(
          (mine + (getOffset(tile) * GramFactors::kStride + getOffset(step)))
              .loadVector(2));
  Bool isThird = factors.isPreconditioned();
  forEachRun(b.boolean(false), !isThird,
             [&](Int row, const SharedTile &run, Bool isFresh) {
               b.when(row > 0, [&] {
                 b.when(isThird & isFresh, [&] { factors.precondition(run); });
                 storeProduct(row, run, m);
               });
             });
}

Bool GramPanel::factor() {
  if (team.getMaxCluster() > 1)
    announceMailboxes(b);
  if (options.joinsLaunch)
    joinDependentLaunch(b);
  Var<Bool> succeeded = b.boolean(false);
  auto factorRuns = [&] {
    runs = team.allocate(element,
                         kGramWarps * options.runs * kRunRows * kGramColumns,
                         SharedTile::kLineBytes);
    auto attempt = [&] {
      postProducts();
      shareGram();
      succeeded = factors.solve(operands.a.columns);
    };
    if (element.isF64())
      b.doWhile([&] {
        attempt();
        return factors.tryToPrecondition(!succeeded, operands.a.columns);
      });
    else
      attempt();
    b.when(succeeded, [&] {
      b.when(team.getRank() == 0, [&] { storeTop(); });
      storeRest();
    });
  };
  // A failure ends with a barrier, so what follows it may reuse the runs.
  team.getArena().lend(
      [&] { b.when(operands.a.rows >= kMinRows, factorRuns); });
  return succeeded;
}

Bool tryGramPanel(const Team &team, const GramOptions &options,
                  const PanelOperands &operands) {
  return GramPanel(team, options, operands).factor();
}

} // namespace mlir::kx

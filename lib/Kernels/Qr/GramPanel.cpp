//===- GramPanel.cpp - kx.panel_qr through the Gram matrix ----------------===//
//
// Two sweeps on the f64 tensor cores: one forms A^T A, and the other V below
// the top 32 rows. Products of f32 values are exact in f64, and cannot overflow
// or underflow there, so nothing is scaled. Warps take slabs of 32 rows in
// turn.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/GramPanel.h"

#include "GramFactors.h"
#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Layouts/Quads.h"
#include "Kx/Kernels/Layouts/TileCopy.h"
#include "SplitForm.h"
#include "TeamSum.h"

namespace mlir::kx {

static constexpr int kSlabRows = 32;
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

int GramTeam::getSums() { return GramFactors::kGramElements; }

namespace {

class GramPanel {
public:
  GramPanel(const GramTeam &team, const PanelOperands &operands);
  Bool run();

private:
  Int getFirstSlab() const {
    return (warp * team.blocks + team.rank) * kSlabRows;
  }
  Int getSlabStep() const {
    return team.blocks * (int64_t{kGramWarps} * kSlabRows);
  }
  /// `team.slabs` slabs, from the thread's row and column of the first on.
  Reals loadSlabs(Int row, Int column, ArrayRef<Quad> places) const;
  void forEachTurn(function_ref<void(Int firstRow)> body) const;
  void forEachSlab(Int firstRow, ArrayRef<Real> slabs,
                   function_ref<void(Int firstRow, ArrayRef<Real>)> body) const;

  void addProducts(Registers<Real> &pairs, ArrayRef<Real> slab) const;
  Int getBitsBelowDiagonal(Int firstRow, ArrayRef<Real> slab) const;
  void postProducts();
  void shareGram();
  void storeTop();
  void storeT();
  void storeProduct(Int firstRow, ArrayRef<Real> slab, ArrayRef<Reals> m) const;
  void storeRest(ArrayRef<Real> firstSlabs) const;

  Builder &b;
  const GramTeam &team;
  const PanelOperands &operands;
  Int thread, warp, lane;
  /// A lane's place in an mma operand.
  Int group, inGroup;
  QuadAccess quads;
  TeamSum sums;
  GramFactors factors;
};

} // namespace

GramPanel::GramPanel(const GramTeam &team, const PanelOperands &operands)
    : b(team.rank.getBuilder()), team(team), operands(operands),
      thread(getThreadIndex(b)), warp(getWarpIndex(b)), lane(getLaneIndex(b)),
      group(lane / 4), inGroup(lane % 4),
      quads(operands.a.hasRowsAlignedTo(16) & operands.h.hasRowsAlignedTo(16) &
            (operands.a.columns % 4 == 0)),
      sums(b, {b.getF64Type(), kPairs * kWarpSize, kGramWarps, team.maxCluster,
               kGramWarps}),
      factors(sums.getPostings(), team.hasWideMma) {}

Reals GramPanel::loadSlabs(Int row, Int column, ArrayRef<Quad> places) const {
  Reals entries;
  for (int slab = 0; slab < team.slabs; ++slab)
    entries.append(quads.load(
        operands.a.from(row + getSlabStep() * slab, column), places));
  return entries;
}

void GramPanel::forEachTurn(function_ref<void(Int)> body) const {
  b.forRange(getFirstSlab(), operands.a.rows, getSlabStep() * team.slabs, body);
}

void GramPanel::forEachSlab(
    Int firstRow, ArrayRef<Real> slabs,
    function_ref<void(Int, ArrayRef<Real>)> body) const {
  for (int slab = 0; slab < team.slabs; ++slab) {
    Int row = firstRow + getSlabStep() * slab;
    b.when(slab == 0 ? b.boolean(true) : row < operands.a.rows, [&] {
      body(row, slabs.slice(size_t{kSlabRows} * slab, kSlabRows));
    });
  }
}

static Reals widen(ArrayRef<Real> entries) {
  Type wide = entries.front().getBuilder().getF64Type();
  return llvm::map_to_vector(entries, [&](Real x) { return x.to(wide); });
}

/// Neighbouring lanes have loaded whole lines. After they change places, a lane
/// has four columns of every fourth row, as both operands of an mma take them.
void GramPanel::addProducts(Registers<Real> &pairs, ArrayRef<Real> slab) const {
  for (; !slab.empty(); slab = slab.drop_front(8)) {
    Reals rows = widen(llvm::map_to_vector(slab.take_front(8), [&](Real entry) {
      return shuffle(entry, inGroup * 8 + group);
    }));
    for (int s = 0; s < kPairs; s += 2) {
      int left = getLeft(s), right = getRight(s);
      Reals added =
          mmaF64(team.hasWideMma,
                 {rows[left], rows[left + 1], rows[left + 4], rows[left + 5]},
                 {rows[right], rows[right + 4]},
                 {pairs(s, 0), pairs(s, 1), pairs(s + 1, 0), pairs(s + 1, 1)});
      for (int i = 0; i < 4; ++i)
        pairs(s + i / 2, i % 2) = added[i];
    }
  }
}

Int GramPanel::getBitsBelowDiagonal(Int firstRow, ArrayRef<Real> slab) const {
  Var<Int> bits = b.i32(0);
  auto collect = [&](bool isTop) {
    for (int i = 0; i < kSlabRows; ++i) {
      Bool isBelow = isTop ? lane / 8 + (i - i % 4) > lane % 8 * 4 + i % 4
                           : b.boolean(true);
      bits = bits | select(isBelow, slab[i].getBits(), 0);
    }
  };
  b.when(firstRow == 0, [&] { collect(true); }, [&] { collect(false); });
  return bits;
}

void GramPanel::postProducts() {
  // Every block reads the top before any can overwrite it.
  loadTileAsync(factors.getTop(), operands.a, kThreads);
  commitCopies(b);

  Registers<Real> pairs(kPairs, 2, b.real(b.getF64Type(), 0));
  SmallVector<Quad> places;
  for (int row = 0; row < kSlabRows; row += 4)
    places.push_back({row, 0});
  Var<Int> belowBits = b.i32(0);
  forEachTurn([&](Int first) {
    forEachSlab(first, loadSlabs(first + lane / 8, lane % 8 * 4, places),
                [&](Int row, ArrayRef<Real> slab) {
                  addProducts(pairs, slab);
                  belowBits = belowBits | getBitsBelowDiagonal(row, slab);
                });
  });
  waitForCopies(b, 0);
  // The shift drops the sign.
  pairs(kFlagPair, 0) =
      select(anyLane((belowBits << 1) != 0), pairs(0, 0).constant(1), 0);
  for (int s = 0; s < kPairs; ++s)
    sums.post(warp, (lane + int64_t{s} * kWarpSize) * 2,
              {pairs(s, 0), pairs(s, 1)});
}

/// Sums the pairs over the team, and lays them out as a matrix.
void GramPanel::shareGram() {
  constexpr int kVectors = kPairs * kWarpSize;
  Ints vectors{thread, thread + kThreads};
  Reals totals = sums.combine({thread, min(vectors[1], kVectors - 1)});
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
  syncBlock(b);
  if (team.sumAcrossBlocks) {
    team.sumAcrossBlocks(factors.getGram(b.i32(0), b.i32(0)),
                         GramTeam::getSums());
    syncBlock(b);
  }
}

/// The split form lists the reflectors as `storeRest`'s lanes hold them.
static Int getPosition(Int column) {
  return column / 4 % 4 * 8 + column / 16 * 4 + column % 4;
}

void GramPanel::storeTop() {
  Int row = thread / 8, first = thread % 8 * 4;
  Int columns = operands.a.columns;
  Reals h, v;
  for (int e = 0; e < 4; ++e) {
    Int column = first + e;
    Bool isDiagonal = (row == column) & (column < columns);
    h.push_back(factors.getH(row, column));
    v.push_back(
        select(row > column, h.back(), select(isDiagonal, b.f32(1), 0)));
  }
  quads.store(operands.h.from(row, first), Quad{0, 0}, h);
  (operands.tau + row)
      .storeIf((first == 0) & (row < columns), factors.getTau(row));
  if (!operands.wy)
    return;
  padSplitV(operands.wy->first, operands.a.rows, thread, kThreads);
  storeSplit(operands.wy->first + kSplitTile, row, getPosition(first), v);
}

void GramPanel::storeT() {
  factors.computeT([&](Int row, Int column, ArrayRef<Real> pair) {
    storeSplit(operands.wy->second, getPosition(row), getPosition(column),
               pair);
  });
}

// In V2 = A2 M, a lane has two quads, 16 columns apart, of every eighth row,
// both as the left operand and as the sums. Pair s of a row's entries is step s
// of the one, and tile s of the other.
static constexpr Quad kProductPlaces[] = {{0, 0},  {0, 16},  {8, 0},  {8, 16},
                                          {16, 0}, {16, 16}, {24, 0}, {24, 16}};
static constexpr int kTiles = 4;

/// `m` has each tile's right operands.
void GramPanel::storeProduct(Int firstRow, ArrayRef<Real> slab,
                             ArrayRef<Reals> m) const {
  Matrix h = operands.h.from(firstRow + group, inGroup * 4);
  for (size_t half = 0; half < 2; ++half) {
    Reals a = widen(slab.slice(16 * half, 16)), v(16);
    for (int tile = 0; tile < kTiles; ++tile) {
      Reals total(4, b.real(b.getF64Type(), 0));
      for (size_t k = 0; k < m[tile].size(); k += 2)
        total = mmaF64(team.hasWideMma, {a[k], a[k + 8], a[k + 1], a[k + 9]},
                       ArrayRef(m[tile]).slice(k, 2), total);
      for (int i = 0; i < 4; ++i)
        v[i / 2 * 8 + 2 * tile + i % 2] = total[i].to(b.getF32Type());
    }
    ArrayRef<Quad> places = ArrayRef(kProductPlaces).slice(4 * half, 4);
    quads.store(h, places, v);
    for (size_t i = 0; operands.wy && i < 2; ++i)
      b.when(h.rows > places[2 * i].row, [&] {
        storeSplit(operands.wy->first + kSplitTile +
                       (firstRow + places[2 * i].row) * kSplitRow,
                   group, inGroup * 8, ArrayRef(v).slice(8 * i, 8));
      });
  }
}

void GramPanel::storeRest(ArrayRef<Real> firstSlabs) const {
  // M is upper triangular.
  auto getOffset = [](int64_t pair) { return pair / 2 * 16 + pair % 2 * 2; };
  Ptr mine = factors.getM(inGroup * 4, group / 2 * 4 + group % 2);
  SmallVector<Reals> m(kTiles);
  for (int tile = 0; tile < kTiles; ++tile)
    for (int step = 0; step < tile / 2 * 2 + 2; ++step)
      m[tile].append(
          (mine + (getOffset(tile) * GramFactors::kStrideOfM + getOffset(step)))
              .loadVector(2));

  Registers<Real> slabs(team.slabs, kSlabRows, b.f32(0));
  slabs.assign(firstSlabs);
  forEachTurn([&](Int first) {
    b.when(first > getFirstSlab(), [&] {
      slabs.assign(loadSlabs(first + group, inGroup * 4, kProductPlaces));
    });
    forEachSlab(first, slabs.read(), [&](Int row, ArrayRef<Real> slab) {
      b.when(row > 0, [&] { storeProduct(row, slab, m); });
    });
  });
}

Bool GramPanel::run() {
  if (team.maxCluster > 1) {
    announceMailboxes(b);
    waitCluster(b);
  }
  if (team.joinsLaunch)
    joinDependentLaunch(b);
  Var<Bool> succeeded = b.boolean(false);
  Bool on = operands.a.rows == knob("PROWS", -1); // KNOB
  b.when(operands.a.rows >= kMinRows, [&] {
    mark(on, 0); // KNOB
    postProducts();
    mark(on, 1); // KNOB
    shareGram();
    mark(on, 2); // KNOB
    // These arrive during the elimination.
    Reals slabs =
        loadSlabs(getFirstSlab() + group, inGroup * 4, kProductPlaces);
    factors.eliminate();
    mark(on, 3); // KNOB
    succeeded = factors.finish();
    mark(on, 4); // KNOB
    b.when(succeeded, [&] {
      storeRest(slabs);
      mark(on, 5); // KNOB
      b.when(team.rank == 0, [&] { storeTop(); });
      mark(on, 6); // KNOB
      if (operands.wy)
        b.when(team.rank == team.blocks - 1, [&] { storeT(); });
    });
    mark(on, 7); // KNOB
  });
  return succeeded;
}

Bool tryGramPanel(const GramTeam &team, const PanelOperands &operands) {
  return GramPanel(team, operands).run();
}

} // namespace mlir::kx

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
/// The threads that take four entries each of a 32 x 32 matrix.
static constexpr int kTopThreads = kGramWarps * kWarpSize;

int GramTeam::getSums() { return GramFactors::kGramElements; }

namespace {

/// Where four adjacent entries are, relative to a thread's first.
struct Quad {
  int row, column;
};

class GramPanel {
public:
  GramPanel(const GramTeam &team, const PanelOperands &operands);
  Bool run();

private:
  SmallVector<Reals> load(const Matrix &mine, ArrayRef<Quad> quads) const;
  void store(const Matrix &mine, ArrayRef<Quad> quads,
             ArrayRef<Reals> values) const;
  Int getFirstSlab() const {
    return (warp * team.blocks + team.rank) * kSlabRows;
  }
  void forEachSlab(function_ref<void(Int firstRow)> body) const;

  void postProducts();
  void shareGram();
  void storeTop();
  void storeT();
  void storeRest(const Registers<Real> &firstSlab);
  void loadForProduct(Registers<Real> &slab, Int first) const;

  Builder &b;
  const GramTeam &team;
  const PanelOperands &operands;
  Int thread, warp, warps;
  /// A lane's place in an mma operand.
  Int group, inGroup;
  Bool isVector;
  TeamSum sums;
  GramFactors factors;
};

} // namespace

GramPanel::GramPanel(const GramTeam &team, const PanelOperands &operands)
    : b(team.rank.getBuilder()), team(team), operands(operands),
      thread(getThreadIndex(b)), warp(getWarpIndex(b)),
      warps(getBlockSize(b) / kWarpSize), group(getLaneIndex(b) / 4),
      inGroup(thread % 4),
      isVector(operands.a.hasRowsAlignedTo(16) &
               operands.h.hasRowsAlignedTo(16) & (operands.a.columns % 4 == 0)),
      sums(b, b.getF64Type(),
           {kPairs * kWarpSize, team.maxWarps, team.maxCluster,
            /*hasManyRounds=*/false},
           warps),
      factors(sums.getPostings(), team.hasWideMma) {
  static_assert(kGramWarps * kPairs * kWarpSize * 2 >=
                GramFactors::kWorkElements);
}

SmallVector<Reals> GramPanel::load(const Matrix &mine,
                                   ArrayRef<Quad> quads) const {
  Int rows = min(mine.rows, kSlabRows).toI32(), columns = mine.columns.toI32();
  Registers<Real> entries(static_cast<int>(quads.size()), 4, b.f32(0));
  auto loadAll = [&](int width) {
    for (auto [i, quad] : llvm::enumerate(quads))
      for (int e = 0; e < 4; e += width)
        b.when((rows > quad.row) & (columns > quad.column + e), [&] {
          Reals loaded = (mine.getRow(b.i32(quad.row)) + (quad.column + e))
                             .loadVector(width);
          for (int next = 0; next < width; ++next)
            entries(static_cast<int>(i), e + next) = loaded[next];
        });
  };
  b.when(isVector, [&] { loadAll(4); }, [&] { loadAll(1); });
  SmallVector<Reals> result;
  for (int i = 0; i < entries.getRows(); ++i)
    result.push_back(
        {entries(i, 0), entries(i, 1), entries(i, 2), entries(i, 3)});
  return result;
}

void GramPanel::store(const Matrix &mine, ArrayRef<Quad> quads,
                      ArrayRef<Reals> values) const {
  Int rows = min(mine.rows, kSlabRows).toI32(), columns = mine.columns.toI32();
  auto storeAll = [&](int width) {
    for (auto [quad, entries] : llvm::zip_equal(quads, values))
      for (int e = 0; e < 4; e += width)
        b.when((rows > quad.row) & (columns > quad.column + e), [&] {
          (mine.getRow(b.i32(quad.row)) + (quad.column + e))
              .storeVector(ArrayRef(entries).slice(e, width));
        });
  };
  b.when(isVector, [&] { storeAll(4); }, [&] { storeAll(1); });
}

void GramPanel::forEachSlab(function_ref<void(Int)> body) const {
  b.forRange(getFirstSlab(), operands.a.rows, team.blocks * warps * kSlabRows,
             body);
}

static Reals widen(ArrayRef<Real> entries) {
  Type wide = entries.front().getBuilder().getF64Type();
  return llvm::map_to_vector(entries, [&](Real x) { return x.to(wide); });
}

/// A lane has four columns of every fourth row. So both operands of an mma are
/// its own registers.
void GramPanel::postProducts() {
  // Every block reads the top before any can overwrite it.
  b.when(thread < kTopThreads,
         [&] { loadTileAsync(factors.getTop(), operands.a, kTopThreads); });
  commitCopies(b);

  Registers<Real> pairs(kPairs, 2, b.real(b.getF64Type(), 0));
  SmallVector<Quad> quads;
  for (int row = 0; row < kSlabRows; row += 4)
    quads.push_back({row, 0});
  Var<Int> belowBits = b.i32(0);
  forEachSlab([&](Int first) {
    // Neighbouring lanes load whole lines, and then change places.
    Int lane = getLaneIndex(b);
    SmallVector<Reals> rows =
        load(operands.a.from(first + lane / 8, lane % 8 * 4), quads);
    for (Reals &row : rows)
      for (Real &entry : row)
        entry = shuffle(entry, inGroup * 8 + group);
    auto noteBelow = [&](bool isTop) {
      for (auto [quad, row] : llvm::zip_equal(quads, rows))
        for (int e = 0; e < 4; ++e) {
          Bool isBelow =
              isTop ? inGroup + quad.row > group * 4 + e : b.boolean(true);
          belowBits = belowBits | select(isBelow, row[e].getBits(), 0);
        }
    };
    b.when(first == 0, [&] { noteBelow(true); }, [&] { noteBelow(false); });

    for (size_t r = 0; r < rows.size(); r += 2) {
      Reals upper = widen(rows[r]), lower = widen(rows[r + 1]);
      for (int s = 0; s < kPairs; s += 2) {
        int left = getLeft(s), right = getRight(s);
        Reals added = mmaF64(
            team.hasWideMma,
            {upper[left], upper[left + 1], lower[left], lower[left + 1]},
            {upper[right], lower[right]},
            {pairs(s, 0), pairs(s, 1), pairs(s + 1, 0), pairs(s + 1, 1)});
        for (int i = 0; i < 4; ++i)
          pairs(s + i / 2, i % 2) = added[i];
      }
    }
  });
  waitForCopies(b, 0);
  // The shift drops the sign.
  pairs(kFlagPair, 0) =
      select(anyLane((belowBits << 1) != 0), pairs(0, 0).constant(1), 0);
  for (int s = 0; s < kPairs; ++s)
    sums.post(warp, getLaneIndex(b) + int64_t{s} * kWarpSize,
              {pairs(s, 0), pairs(s, 1)});
}

/// Sums the pairs over the team, and lays them out as a matrix.
void GramPanel::shareGram() {
  constexpr int kVectors = kPairs * kWarpSize;
  Ints vectors{thread, thread + kTopThreads};
  sums.connect();
  Reals totals = sums.combine(
      kVectors, TeamSum::Kind::Sum,
      {min(vectors[0], kVectors - 1), min(vectors[1], kVectors - 1)});
  for (auto [i, vector] : llvm::enumerate(vectors))
    b.when((thread < kTopThreads) & (vector < kVectors), [&] {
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
  store(operands.h.from(row, first), Quad{0, 0}, h);
  (operands.tau + row)
      .storeIf((first == 0) & (row < columns), factors.getTau(row));
  if (!operands.wy)
    return;
  padSplitV(operands.wy->first, operands.a.rows, thread, kTopThreads);
  storeSplit(operands.wy->first + kSplitTile, row, getPosition(first), v);
}

void GramPanel::storeT() {
  factors.computeT([&](Int row, Int column, ArrayRef<Real> pair) {
    storeSplit(operands.wy->second, getPosition(row), getPosition(column),
               pair);
  });
}

static SmallVector<Quad> getProductQuads() {
  SmallVector<Quad> quads;
  for (int row = 0; row < kSlabRows; row += 8)
    quads.append({{row, 0}, {row, 16}});
  return quads;
}

void GramPanel::loadForProduct(Registers<Real> &slab, Int first) const {
  Reals entries;
  for (const Reals &quad :
       load(operands.a.from(first + group, inGroup * 4), getProductQuads()))
    entries.append(quad);
  slab.assign(entries);
}

/// V2 = A2 M. A lane has two quads, 16 columns apart, of every eighth row, both
/// as the left operand and as the sums. Entries 2 s and 2 s + 1 of them are
/// step s of the one, and tile s of the other.
void GramPanel::storeRest(const Registers<Real> &firstSlab) {
  constexpr int kTiles = 4;
  auto getOffset = [](int64_t s) { return s / 2 * 16 + s % 2 * 2; };
  // M is upper triangular.
  auto getSteps = [](int tile) { return tile / 2 * 2 + 2; };
  Ptr m = factors.getM(inGroup * 4, group / 2 * 4 + group % 2);
  auto loadM = [&](int tile, int s) {
    return (m + (getOffset(tile) * GramFactors::kStrideOfM + getOffset(s)))
        .loadVector(2);
  };

  SmallVector<Quad> quads = getProductQuads();
  Registers<Real> slab = firstSlab;
  auto multiplySlab = [&](Int first) {
    Reals a = slab.read();
    Matrix h = operands.h.from(first + group, inGroup * 4);
    for (size_t q = 0; q < quads.size(); q += 4) {
      SmallVector<Reals> wide;
      for (size_t i = q; i < q + 4; ++i)
        wide.push_back(widen(ArrayRef(a).slice(4 * i, 4)));
      SmallVector<Reals> v(4);
      for (int tile = 0; tile < kTiles; ++tile) {
        Reals total(4, b.real(b.getF64Type(), 0));
        for (int s = 0; s < getSteps(tile); ++s) {
          const Reals &upper = wide[s / 2], &lower = wide[s / 2 + 2];
          int e = s % 2 * 2;
          total = mmaF64(team.hasWideMma,
                         {upper[e], lower[e], upper[e + 1], lower[e + 1]},
                         loadM(tile, s), total);
        }
        for (int i = 0; i < 4; ++i)
          v[i / 2 * 2 + tile / 2].push_back(total[i].to(b.getF32Type()));
      }
      store(h, ArrayRef(quads).slice(q, 4), v);
      for (size_t i = 0; operands.wy && i < 4; i += 2)
        b.when(h.rows > quads[q + i].row, [&] {
          storeSplit(operands.wy->first + kSplitTile +
                         (first + quads[q + i].row) * kSplitRow,
                     group, inGroup * 8,
                     llvm::to_vector(llvm::concat<Real>(v[i], v[i + 1])));
        });
    }
  };
  forEachSlab([&](Int first) {
    b.when(first > getFirstSlab(), [&] { loadForProduct(slab, first); });
    b.when(first > 0, [&] { multiplySlab(first); });
  });
}

Bool GramPanel::run() {
  Bool on = operands.a.rows == knob("PROWS", -1); // KNOB
  mark(on, 0);                                    // KNOB
  postProducts();
  mark(on, 1); // KNOB
  shareGram();
  mark(on, 2); // KNOB
  // The other warps load during the elimination.
  factors.eliminate();
  Registers<Real> slab(kSlabRows, 1, b.f32(0));
  loadForProduct(slab, getFirstSlab());
  mark(on, 3); // KNOB
  Bool succeeded = factors.finish();
  mark(on, 4); // KNOB
  b.when(succeeded, [&] {
    storeRest(slab);
    mark(on, 5); // KNOB
    Bool isTopThread = thread < kTopThreads;
    b.when((team.rank == 0) & isTopThread, [&] { storeTop(); });
    mark(on, 6); // KNOB
    if (operands.wy)
      b.when((team.rank == team.blocks - 1) & isTopThread, [&] { storeT(); });
  });
  mark(on, 7); // KNOB
  return succeeded;
}

Bool tryGramPanel(const GramTeam &team, const PanelOperands &operands) {
  Builder &b = team.rank.getBuilder();
  Var<Bool> succeeded = b.boolean(false);
  b.when(operands.a.rows >= kMinRows,
         [&] { succeeded = GramPanel(team, operands).run(); });
  return succeeded;
}

} // namespace mlir::kx

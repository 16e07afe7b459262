//===- SharedColumns.cpp - kx.condense in shared memory -------------------===//
//
// The blocks deal out the columns, and every block has all the vectors. A round
// finds one reflector, with one sweep and one meeting of the blocks:
//
//   1. Each column takes the changes of the earlier reflectors, and is
//      multiplied by the last one's v. That product and the column's first
//      entry go to all blocks.
//   2. From those, each block finds the last reflector's change, the first row
//      after that change, and so the next reflector.
//
// A matrix that is not Hermitian is held twice, once as its transpose. The
// rounds alternate between the copies, so that rows are cleared as columns are.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Spectral/SharedColumns.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Crew/DeviceCrew.h"
#include "Reflection.h"

#include <cmath>

namespace mlir::kx {

/// The rows that a lane loads before it waits for any.
static constexpr int kRowsInFlight = 4;

Int ColumnsRoom::countBlocks(Int order) const {
  Int groups = countGroups(order);
  Int free = shared / kGroupBytes - groups * (kOwnVectors + kExchangedVectors);
  return ceilDiv(groups, max(max(free, 0) / max(order * copies, 1), 1));
}

int64_t ColumnsRoom::getMaxOrder() const {
  int64_t order = 0;
  while (countBytes<int64_t>(order + 1, 1) <= shared)
    ++order;
  return order;
}

/// A block has no more groups than the matrix has rows. It exchanges its share
/// of two sets of vectors.
int ColumnsRoom::countPartials() const {
  int groups = static_cast<int>(std::sqrt(shared / kGroupBytes)) + 1;
  return groups * 2 * kExchangedVectors * (kGroupBytes / 8);
}

namespace {

/// A change of rank 2 that the columns have yet to take: entry (i, j) loses
/// `down[0]`(i) `across[0]`(j), and the same for the second pair.
struct Pending {
  std::array<Ptr, 2> down, across;
};

class ColumnsKernel {
public:
  ColumnsKernel(loops::Crew &crew, const Team &block, const Team &team,
                const CondenseOperands &operands);
  void run();

private:
  // Vectors take turns in a few places, by the number of their reflector. They
  // start as zeros, which stand for the reflectors before the first.
  Ptr getV(Int reflector) const { return vs + (reflector + 3) % 3 * length; }
  Ptr getW(Int reflector) const { return ws + (reflector & 1) * length; }
  Pending getPending(Int round) const;
  /// The factors of `across` for the columns from `first` on.
  std::array<Numbers, 2> loadAcross(const Pending &pending, Int first) const;
  /// A warp's groups of one copy that have a column from `firstColumn` on.
  void forEachGroup(Int copy, Int firstColumn,
                    function_ref<void(Ptr group, Int column)> body) const;

  void load() const;
  void sweepColumns(Int round, Int copy, Int firstRow, Int firstColumn) const;
  void finishHermitian(Int round);
  void finishBidiagonal(Int round);
  /// Finds reflector `round`, and stores it as `column` of `target` unless it
  /// is beyond the last.
  void reflect(Int round, Int firstRow, loops::Crew::Entries entries,
               const Matrix &target, Int column, Ptr beta, Ptr tau);
  void storeRest() const;

  loops::Crew &crew;
  Builder &b;
  const Team &block, &team;
  const CondenseOperands &operands;
  bool isHermitian;
  Type element;
  int width;
  /// The rounds that find reflectors, and the elements of a vector.
  Int order, steps, rounds, length, groups;
  Ptr vs, ws, columns;
  /// For each column: its product with v, and its entry in the first row.
  Ptr dots, heads;
  Var<Number> lastTau;
};

} // namespace

ColumnsKernel::ColumnsKernel(loops::Crew &crew, const Team &block,
                             const Team &team, const CondenseOperands &operands)
    : crew(crew), b(crew.getBuilder()), block(block), team(team),
      operands(operands), isHermitian(!operands.rowTau),
      element(crew.getType()),
      width(ColumnsRoom::kGroupBytes / getElementBytes(element)),
      order(operands.h.rows.toI32()), steps(operands.d.columns.toI32()),
      rounds(steps * (isHermitian ? 1 : 2)), length(roundUp(order, width)),
      groups(ceilDiv(length / width, team.getBlocks())),
      vs(block.allocate(element, 0)), ws(vs + length * 3),
      columns(vs + length * (ColumnsRoom::kOwnVectors +
                             ColumnsRoom::kExchangedVectors)),
      lastTau(b.real(getWideType(element), 0)) {}

Pending ColumnsKernel::getPending(Int round) const {
  if (isHermitian)
    return {{getV(round - 2), getW(round - 2)},
            {getW(round - 2), getV(round - 2)}};
  return {{getV(round - 3), getW(round - 2)},
          {getW(round - 3), getV(round - 2)}};
}

std::array<Numbers, 2> ColumnsKernel::loadAcross(const Pending &pending,
                                                 Int first) const {
  std::array<Numbers, 2> factors;
  for (auto [own, vector] : llvm::zip_equal(factors, pending.across))
    for (Number x : (vector + first).loadVector(width))
      own.push_back(-conjIf(isHermitian, x));
  return factors;
}

void ColumnsKernel::forEachGroup(Int copy, Int firstColumn,
                                 function_ref<void(Ptr, Int)> body) const {
  Int blocks = team.getBlocks(), rank = team.getRank();
  auto countBefore = [&](Int group) {
    return (group + (blocks - 1 - rank)) / blocks;
  };
  b.forRange(countBefore(firstColumn / width) + block.getWarp(),
             countBefore(length / width), block.getWarps(), [&](Int own) {
               body(columns + (copy * groups + own) * order * width,
                    (own * blocks + rank) * width);
             });
}

void ColumnsKernel::load() const {
  crew.deal(loops::upTo(length * ColumnsRoom::kOwnVectors),
            [&](Int i) { (vs + i).store(b.real(element, 0)); });
  b.forRange(b.i32(isHermitian ? 1 : 2), [&](Int copy) {
    Matrix source = operands.h.transposedIf(copy == 1);
    forEachGroup(copy, b.i32(0), [&](Ptr group, Int column) {
      b.forRange(getLaneIndex(b), order, b.i32(kWarpSize), [&](Int i) {
        Numbers row;
        for (int c = 0; c < width; ++c)
          row.push_back(source.at(i, column + c).loadIf(column + c < order));
        (group + i * width).storeVector(row);
      });
    });
  });
  block.sync();
}

/// Brings the columns up to date, and posts what the next reflector needs.
void ColumnsKernel::sweepColumns(Int round, Int copy, Int firstRow,
                                 Int firstColumn) const {
  Pending pending = getPending(round);
  Ptr v = getV(round - 1);
  Int lane = getLaneIndex(b);
  forEachGroup(copy, firstColumn, [&](Ptr group, Int column) {
    std::array<Numbers, 2> across = loadAcross(pending, column);
    Registers<Number> sums(width, 1, b.real(element, 0));
    auto update = [&](Int first, int count) {
      SmallVector<Numbers> rows, factors;
      for (int r = 0; r < count; ++r) {
        Int i = first + r * kWarpSize;
        rows.push_back((group + i * width).loadVector(width));
        factors.push_back({(pending.down[0] + i).load(),
                           (pending.down[1] + i).load(), conj((v + i).load())});
      }
      for (int r = 0; r < count; ++r) {
        for (int c = 0; c < width; ++c) {
          Number &x = rows[r][c];
          x = fma(factors[r][1], across[1][c],
                  fma(factors[r][0], across[0][c], x));
          sums(c) = fma(factors[r][2], x, sums(c));
        }
        (group + (first + r * kWarpSize) * width).storeVector(rows[r]);
      }
    };
    constexpr int kTurn = kRowsInFlight * kWarpSize;
    Int rest = order - (order - firstRow) % kTurn;
    b.forRange(firstRow + lane, rest, b.i32(kTurn),
               [&](Int i) { update(i, kRowsInFlight); });
    b.forRange(rest + lane, order, b.i32(kWarpSize),
               [&](Int i) { update(i, 1); });

    Number dot = scatterLanes(sums.read(), kWarpSize, 1, add);
    syncWarp(b);
    int sharers = kWarpSize / width;
    b.when(lane % sharers == 0, [&] {
      Int c = lane / sharers;
      (dots + (column + c)).store(dot);
      (heads + (column + c))
          .store((group + (firstRow * width + c)).loadIf(firstRow < order));
    });
  });
}

void ColumnsKernel::reflect(Int round, Int firstRow,
                            loops::Crew::Entries entries, const Matrix &target,
                            Int column, Ptr beta, Ptr tau) {
  Bool stores = (team.getRank() == 0) & (round < rounds);
  Ptr v = getV(round);
  loops::Reflection found = loops::findReflection(
      crew, {firstRow, order}, entries,
      {[&](Int i) { return (v + i).load(); },
       [&](Int i, Number x) { (v + i).store(x); }},
      [&](Int i, Number x) { target.at(i, column).storeIf(stores, x); });
  b.when(stores & (block.getThread() == 0), [&] {
    beta.store(found.beta.to(getPartType(element)));
    tau.store(found.tau.to(element));
  });
  lastTau = found.tau;
}

/// With x = tau A v and w = x - tau (x^H v) v / 2, a reflector takes
/// v w^H + w v^H from the matrix. The next column is the conjugate of the row.
void ColumnsKernel::finishHermitian(Int round) {
  Ptr v = getV(round - 1);
  loops::Range rows{round, order};
  Var<Number> own = lastTau.constant(0);
  crew.deal(rows, [&](Int i) {
    Number dot = (dots + i).load();
    own = own + getRealPart(dot * (v + i).load()).widen();
  });
  Number shift = abs2(lastTau) * crew.combine(own, add) * -0.5;
  shift = shift.to(getPartType(element));
  Number tau = lastTau.to(element);
  auto findW = [&](Int i) {
    Number x = tau * conj((dots + i).load());
    return fma(shift, (v + i).load(), x);
  };
  crew.deal(rows, [&](Int i) { (getW(round - 1) + i).store(findW(i)); });

  Int top = min(round, order - 1);
  Number across = -conj(findW(top));
  auto getEntry = [&](Int i) {
    Number x = conj((heads + i).load());
    x = fma((v + i).load(), across, x);
    return x - findW(i);
  };
  b.when((team.getRank() == 0) & (round < rounds) & (block.getThread() == 0),
         [&] { operands.d[round].store(getRealPart(getEntry(top))); });
  reflect(round, round + 1, getEntry, operands.h, round, operands.e[round],
          operands.tau[round]);
}

/// A reflector takes v w^T from its copy, with w = conj(tau) A^T conj(v). The
/// row that it leaves is the other copy's next column.
void ColumnsKernel::finishBidiagonal(Int round) {
  Int firstRow = (round + 1) / 2, step = round / 2;
  Number tau = conj(lastTau).to(element);
  auto findW = [&](Int i) { return tau * (dots + i).load(); };
  crew.deal({firstRow, order},
            [&](Int i) { (getW(round - 1) + i).store(findW(i)); });
  Bool isRow = (round & 1) == 1;
  reflect(
      round, firstRow,
      [&](Int i) {
        Number head = (heads + i).load();
        return head - findW(i);
      },
      operands.h.transposedIf(isRow), step,
      select(isRow, operands.e[step], operands.d[step]),
      select(isRow, (*operands.rowTau)[step], operands.tau[step]));
}

void ColumnsKernel::storeRest() const {
  Pending pending = getPending(rounds + 1);
  forEachGroup(b.i32(0), steps, [&](Ptr group, Int column) {
    std::array<Numbers, 2> across = loadAcross(pending, column);
    b.forRange(steps + getLaneIndex(b), order, b.i32(kWarpSize), [&](Int i) {
      Numbers row = (group + i * width).loadVector(width);
      for (int pair = 0; pair < 2; ++pair) {
        Number down = (pending.down[pair] + i).load();
        for (int c = 0; c < width; ++c)
          row[c] = fma(down, across[pair][c], row[c]);
      }
      for (int c = 0; c < width; ++c)
        operands.h.at(i, column + c)
            .storeIf((column + c >= steps) & (column + c < order), row[c]);
    });
  });
  block.sync();
}

void ColumnsKernel::run() {
  load();
  // One more round finds the last reflector's w, unless no column is left.
  b.forRange(select(steps < order, rounds + 1, rounds), [&](Int round) {
    GridShare *share = team.getShare();
    // A block may be one round ahead of another.
    dots = share ? share->partials.as(element) +
                       (share->barriers & 1) * ColumnsRoom::kExchangedVectors *
                           length
                 : vs + length * ColumnsRoom::kOwnVectors;
    heads = dots + length;
    if (isHermitian)
      sweepColumns(round, b.i32(0), round, round);
    else
      sweepColumns(round, (round + 1) & 1, round / 2, (round + 1) / 2);
    share ? team.syncShare() : block.sync();
    isHermitian ? finishHermitian(round) : finishBidiagonal(round);
    block.sync();
  });
  storeRest();
}

void condenseInShared(const Team &block, const Team &team,
                      const CondenseOperands &operands) {
  formCrew(block, operands.h.getElementType(), [&](loops::Crew &crew) {
    ColumnsKernel(crew, block, team, operands).run();
  });
}

} // namespace mlir::kx

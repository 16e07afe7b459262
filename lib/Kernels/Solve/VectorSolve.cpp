//===- VectorSolve.cpp - kx.solve_triangular for one side -----------------===//
//
// A lane has one unknown, and some of its row of A. The unknowns of a diagonal
// block pass from lane to lane by shuffles.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Solve/VectorSolve.h"

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Layouts/TileCopy.h"

namespace mlir::kx {

/// Solves a diagonal block, of which the lane has `row`, and returns its
/// unknown. Beyond the order, `x` and the rows are zero.
static Number substitute(const TriangularSystem &system, ArrayRef<Number> row,
                         ArrayRef<Number> divisor, Number x) {
  int order = static_cast<int>(row.size());
  Int lane = getLaneIndex(x.getBuilder()), mine = lane % order;
  auto divide = [&] {
    return divisor.empty() ? x : x * divisor[0] * divisor[1];
  };
  for (int step = 0; step + 1 < order; ++step) {
    int j = system.forward ? step : order - 1 - step;
    Number known = shuffle(divide(), lane - mine + j);
    x = select(system.forward ? mine > j : mine < j,
               fma(conjIf(system.conjugates, row[j]), -known, x), x);
  }
  return divide();
}

void solveInLanes(int lanes, const TriangularSystem &system, Int side,
                  Bool exists) {
  Builder &b = side.getBuilder();
  Int mine = getLaneIndex(b) % lanes;
  Int order = select(exists, system.a.rows.toI32(), 0);
  Bool hasRow = mine < order;
  Numbers row;
  for (int j = 0; j < lanes; ++j)
    row.push_back(system.a.at(mine, b.i32(j))
                      .loadIf(system.forward ? hasRow & (mine > j)
                                             : (order > j) & (mine < j)));
  Number given = system.b.at(mine, side).loadIf(hasRow);
  system.x.at(mine, side)
      .storeIf(hasRow,
               substitute(system, row, system.getDivisor(mine, hasRow), given));
}

void solveInBlock(const Team &team, const TriangularSystem &system, Int side) {
  constexpr int kOrder = kWarpSize;
  Builder &b = team.getBuilder();
  Type element = system.a.getElementType();
  Int lane = getLaneIndex(b), warp = team.getWarp();
  int perWord = 16 / getElementBytes(element);
  Ptr unknowns = team.allocate(element, team.getMaxWarps() * kOrder);
  Ptr tiles = team.getArena().allocateForWarps(
      team.getMaxWarps(), kOrder * kOrder * getElementBytes(element),
      SharedTile::kLineBytes);
  SharedTile tile =
      SharedTile(tiles.as(element), kOrder, kOrder, perWord)[warp];

  // A warp's turn is the step that solves for its rows.
  auto getFirst = [&](Int step) {
    return (system.forward ? step : team.getWarps() - 1 - step) * kOrder;
  };
  Int top = getFirst(warp);
  // A tile lies as A does, so that it needs no turning.
  Bool isTurned = system.a.isColumnMajor();
  auto fetch = [&](Int step) {
    b.when(step <= warp, [&] {
      loadTileAsync(tile,
                    system.a.from(top, getFirst(step)).transposedIf(isTurned),
                    kWarpSize);
    });
    commitCopies(b);
  };
  fetch(b.i32(0));
  Bool hasRow = top + lane < system.a.rows;
  Var<Number> x = system.b.at(top + lane, side).loadIf(hasRow);
  Numbers divisor = system.getDivisor(top + lane, hasRow);

  b.forRange(team.getWarps(), [&](Int step) {
    Registers<Number> row(kOrder, 1, b.real(element, 0));
    b.when(step <= warp, [&] {
      waitForCopies(b, 0);
      syncWarp(b);
      b.when(
          isTurned,
          [&] {
            for (int j = 0; j < kOrder; ++j)
              row(j) = tile.at(tile.locate(b.i32(0), lane), j, 0).load();
          },
          [&] {
            Numbers entries;
            for (int j = 0; j < kOrder; j += perWord)
              entries.append(tile.at(tile.locate(lane, b.i32(0)), 0, j)
                                 .loadVector(perWord));
            row.assign(entries);
          });
      syncWarp(b);
    });
    fetch(step + 1);
    Ptr solved = unknowns + step * kOrder;
    b.when(step == warp, [&] {
      x = substitute(system, row.read(), divisor, x);
      (solved + lane).store(select(hasRow, x, 0));
      system.x.at(top + lane, side).storeIf(hasRow, x);
    });
    team.sync();
    b.when(step < warp, [&] {
      for (auto [entry, known] :
           llvm::zip_equal(row.read(), solved.loadVector(kOrder)))
        x = fma(conjIf(system.conjugates, entry), -known, x);
    });
  });
}

} // namespace mlir::kx

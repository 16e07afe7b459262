//===- Triangular.cpp - kx.solve_triangular for many sides ----------------===//
//
// Backward substitution is forward substitution on reversed views. A lane has
// one right-hand side, and 32 of its unknowns at a time. The warps of a team
// each take one such block. A passes through shared memory, column by column,
// for all lanes.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Solve/Triangular.h"

#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"

namespace mlir::kx {

static constexpr int kOrder = kWarpSize;
/// A staged column is followed by the two factors that divide by its diagonal
/// entry. The padding also spreads the columns over the banks.
static constexpr int64_t kStride = kOrder + 4, kBuffer = kOrder * kStride;
/// A system of a low order skips the steps that it lacks, so many at a time.
static constexpr int kStepGroup = 8;

namespace {

class Substitution {
public:
  Substitution(const Team &team, const TriangularSystem &system, Int first,
               int64_t maxOrder);
  void run();

private:
  bool isAlone() const { return team.getMaxWarps() == 1; }
  /// One of several warps hands on its unknowns from `top` on in its buffer
  /// `beside`, which it needs no longer.
  Ptr locateUnknown(Int top, Int j) const {
    return buffers + top * (2 * kStride) + (j * kWarpSize + lane);
  }
  /// Stages the part of a block of A that is below the diagonal.
  void stage(Ptr staged, Int top, Int left) const;
  void subtractSolved(Registers<Number> &x, Int left) const;
  void solveDiagonal(Registers<Number> &x, Int top) const;

  Builder &b;
  const Team &team;
  TriangularSystem system;
  bool hasOneBlock;
  /// The unknowns that a lane holds.
  int held;
  Int lane, order, side;
  Bool hasSide;
  /// One of several warps has its diagonal block ready before its turn.
  Ptr buffers, beside, diagonal;
};

} // namespace

Numbers TriangularSystem::getDivisor(Int row, Bool exists) const {
  if (unitDiagonal)
    return {};
  Number entry =
      select(exists, conjIf(conjugates, a.at(row, row).loadIf(exists)), 1);
  Number scale = ColumnScale::of(absParts(entry)).forward;
  return {1 / (entry * scale), scale};
}

Substitution::Substitution(const Team &team, const TriangularSystem &given,
                           Int first, int64_t maxOrder)
    : b(first.getBuilder()), team(team), system(given),
      hasOneBlock(maxOrder <= kOrder),
      held(static_cast<int>(
          llvm::alignTo(std::clamp<int64_t>(maxOrder, 1, kOrder), kStepGroup))),
      lane(getLaneIndex(b)), order(given.a.rows.toI32()), side(first + lane),
      hasSide(side < given.x.columns) {
  int count = isAlone() ? 1 : 2;
  buffers =
      team.allocate(given.x.getElementType(),
                    static_cast<int>(kBuffer) * count * team.getMaxWarps());
  beside = buffers + team.getWarp() * (kBuffer * count);
  diagonal = beside + kBuffer * (count - 1);
  if (system.forward)
    return;
  system.a = system.a.transposed().reversed().transposed().reversed();
  system.b = system.b.reversed();
  system.x = system.x.reversed();
}

/// The lanes lie along the rows of the operand.
void Substitution::stage(Ptr staged, Int top, Int left) const {
  const Matrix &a = system.a;
  bool lanesAreRows = system.isTransposed;
  Ptr first = lanesAreRows ? a.at(top + lane, left) : a.at(top, left + lane);
  Int step = lanesAreRows ? a.columnStride : a.rowStride;
  Numbers entries;
  for (int i = 0; i < held; ++i) {
    Int row = lanesAreRows ? top + lane : top + i;
    Int column = lanesAreRows ? left + i : left + lane;
    entries.push_back(
        conjIf(system.conjugates,
               (first + step * i).loadIf((column < row) & (row < order))));
  }
  syncWarp(b);
  if (!lanesAreRows)
    return (staged + lane * kStride).storeVector(entries);
  for (int i = 0; i < held; ++i)
    (staged + lane + i * kStride).store(entries[i]);
}

void Substitution::subtractSolved(Registers<Number> &x, Int left) const {
  b.forRange(b.i32(0), b.i32(kOrder), b.i32(kStepGroup), [&](Int first) {
    Numbers known;
    for (int j = 0; j < kStepGroup; ++j)
      known.push_back(isAlone()
                          ? system.x.at(left + first + j, side).loadIf(hasSide)
                          : locateUnknown(left, first + j).load());
    for (int j = 0; j < kStepGroup; ++j) {
      Numbers column = (beside + (first + j) * kStride).loadVector(kOrder);
      for (int i = 0; i < kOrder; ++i)
        x(i) = fma(column[i], -known[j], x(i));
    }
  });
}

void Substitution::solveDiagonal(Registers<Number> &x, Int top) const {
  auto solveFor = [&](int j) {
    Ptr column = diagonal + j * kStride;
    if (!system.unitDiagonal) {
      Numbers divisor = (column + kOrder).loadVector(2);
      x(j) = x(j) * divisor[0] * getRealPart(divisor[1]);
    }
    if (!isAlone())
      locateUnknown(top, b.i32(j)).store(x(j));
    for (int first = (j + 1) / 4 * 4; first < held; first += 4) {
      Numbers entries = (column + first).loadVector(4);
      for (int i = std::max(first, j + 1); i < first + 4; ++i)
        x(i) = fma(entries[i - first], -x(j), x(i));
    }
  };
  for (int first = 0; first < held; first += kStepGroup)
    b.when(top + first < order, [&] {
      for (int j = first; j < first + kStepGroup; ++j)
        solveFor(j);
    });
}

void Substitution::run() {
  Int step = b.i32(kOrder), height = team.getWarps() * kOrder;
  b.forRange(b.i32(0), order, height, [&](Int first) {
    Int top = first + team.getWarp() * kOrder;
    Registers<Number> x(held, 1, beside.getZero());
    Ptr given = system.b.at(top, side);
    for (int i = 0; i < held; ++i)
      x(i) =
          (given + system.b.rowStride * i).loadIf(hasSide & (top + i < order));
    auto stageDiagonal = [&] {
      stage(diagonal, top, top);
      if (!system.unitDiagonal)
        (diagonal + lane * kStride + kOrder)
            .storeVector(system.getDivisor(top + lane, top + lane < order));
      syncWarp(b);
    };
    if (!isAlone())
      stageDiagonal();
    b.forRange(b.i32(0), min(first + height, order), step, [&](Int left) {
      Bool subtracts =
          hasOneBlock ? b.boolean(false) : (left < top) & (top < order);
      b.when(subtracts, [&] { stage(beside, top, left); });
      b.when(left == top, [&] {
        if (isAlone())
          stageDiagonal();
        else
          syncWarp(b);
        solveDiagonal(x, top);
      });
      team.sync();
      b.when(subtracts, [&] { subtractSolved(x, left); });
    });
    // No other warp waits for these.
    Ptr target = system.x.at(top, side);
    for (int i = 0; i < held; ++i) {
      target.storeIf(hasSide & (top + i < order), x(i));
      target = target + system.x.rowStride;
    }
  });
}

void solveForSides(const Team &team, const TriangularSystem &system, Int first,
                   int64_t maxOrder) {
  Substitution(team, system, first, maxOrder).run();
}

} // namespace mlir::kx

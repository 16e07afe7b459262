//===- PivotedTile.cpp - Pivoted QR in registers --------------------------===//
//
// A column never leaves its lanes: a swap changes only the *position* at which
// it will be stored. In each step the lanes with the largest column write it as
// a *message*. All threads together make that a reflector, and then apply it to
// their own columns. Norms are summed anew in every step, and never downdated.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Panel/PivotedTile.h"

#include "Kx/Kernels/Collectives/Offers.h"
#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Hardware/Math.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Layouts/TileCopy.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"

#include <bit>
#include <cfloat>

namespace mlir::kx {

/// A key is a column's norm in f64. Its last bits are this, less the column's
/// position, so that keys differ, and of equal columns the first is largest.
static constexpr int64_t kPositionMask = 0xFFFF;
static constexpr int kVectorBytes = 16;
/// So many registers of a column are skipped at a time, once they are done.
static constexpr int kBand = 8;
static constexpr int kLeastStagedColumns = 8;

namespace {

/// What a thread knows of one of its columns.
struct Column {
  Registers<Number> entries;
  Var<Int> position;
  /// The rows from `settled` on are stored over `unit`, a power of two. It is 0
  /// once they are zero.
  Var<Int> settled;
  Var<Number> unit;
  /// Of the rows that are left.
  Var<Number> squares;
  /// Those of its reflector, once it is chosen.
  Var<Number> scale, beta;
};

class PivotedTile {
public:
  PivotedTile(const Team &team, ColumnTileAttr shape,
              const PivotOperands &operands);
  void factor();

private:
  Int getRow(int r) const { return rowLane + int64_t{r} * shape.getLanes(); }
  /// Whether row `r` is `row` or below it. The number folds into the
  /// comparison.
  Bool isFrom(int r, Int row) const {
    return row - rowLane <= int64_t{r} * shape.getLanes();
  }
  Int getIndex(size_t c) const {
    return firstColumn + static_cast<int64_t>(c) * groups;
  }
  Bool isLeft(const Column &column, Int j) const {
    return (column.position >= j) & (column.position < columns);
  }
  Number combineRows(Number value, Combine how = add) const {
    return combineLanes(value, shape.getLanes(), groups, how);
  }
  /// Where a message has a row. A lane's runs of registers are 16 bytes each.
  Int locate(Int lane, Int r) const {
    return (r / run * shape.getLanes() + lane) * run + r % run;
  }
  Int locate(int r) const { return locate(rowLane, b.i32(r)); }
  /// Visits the first register and the count of each band that reaches row j.
  void forEachBand(Int j, function_ref<void(int, int)> visit) const;
  Number sumSquares(const Column &column, Int first) const;
  void rescale(Int j);
  void rescale(Int j, Column &column, Bool isSmall);
  Number findLargestKey(Int j) const;
  Int shareColumn(Int j) const;
  Reflector makeReflector(Int j) const;
  void reflect(Int j, Int chosen, const Reflector &h);
  Number getResult(const Column &column, int r) const;
  void storeByColumns() const;
  void storeThroughShared() const;

  Builder &b;
  const Team &team;
  ColumnTileAttr shape;
  const PivotOperands &operands;
  Type element;
  int groups, run;
  Int lane, rowLane, firstColumn, rows, columns;
  std::vector<Column> mine;
  /// `reflector` has v, in the order of a message.
  Ptr keys, message, reflector;
};

} // namespace

/// A last run has the column's squares.
static int countMessageBytes(ColumnTileAttr shape, Type element) {
  return shape.getMaxRows() * getElementBytes(element) + kVectorBytes;
}

int countPivotPartials(ColumnTileAttr shape, Type element) {
  return countOfferPartials(countMessageBytes(shape, element));
}

PivotedTile::PivotedTile(const Team &team, ColumnTileAttr shape,
                         const PivotOperands &operands)
    : b(team.getBuilder()), team(team), shape(shape), operands(operands),
      element(operands.a.getElementType()),
      groups(kWarpSize / shape.getLanes()),
      run(kVectorBytes / getElementBytes(element)), lane(getLaneIndex(b)),
      rowLane(lane / groups),
      firstColumn((team.getRank() * shape.getWarps() + team.getWarp()) *
                      (int64_t{groups} * shape.getColumnRegisters()) +
                  lane % groups),
      rows(operands.a.rows.toI32()), columns(operands.a.columns.toI32()),
      keys(team.allocate(b.getF64Type(), shape.getWarps())),
      message(team.allocate(element, shape.getMaxRows() + run)),
      reflector(team.allocate(element, shape.getMaxRows())) {
  Number zero = b.real(element, 0), none = zero.constant(0);
  mine.reserve(shape.getColumnRegisters());
  for (int c = 0; c < shape.getColumnRegisters(); ++c) {
    mine.push_back({{shape.getRowRegisters(), 1, zero},
                    getIndex(c),
                    b.i32(0),
                    zero.constant(1),
                    none,
                    zero,
                    none});
    Ptr entry = operands.a.at(rowLane, getIndex(c));
    for (int r = 0; r < shape.getRowRegisters(); ++r) {
      mine[c].entries(r) =
          entry.loadIf(!isFrom(r, rows) & (getIndex(c) < columns));
      entry = entry + operands.a.rowStride * shape.getLanes();
    }
  }
}

void PivotedTile::forEachBand(Int j, function_ref<void(int, int)> visit) const {
  int all = shape.getRowRegisters(), count = std::min(all, kBand);
  for (int first = 0; first < all; first += count) {
    int end = (first + count) * shape.getLanes();
    b.when(first + count == all ? b.boolean(true) : j < end,
           [&] { visit(first, count); });
  }
}

Number PivotedTile::sumSquares(const Column &column, Int first) const {
  Numbers sums(2, column.unit.constant(0));
  for (int r = 0; r < shape.getRowRegisters(); ++r)
    sums[r % 2] =
        select(isFrom(r, first), addSquare(sums[r % 2], column.entries(r)),
               sums[r % 2]);
  return combineRows(sum(sums));
}

/// Brings the rows from j on near 1, in each column whose squares may have
/// underflowed. Before the first step those are all.
void PivotedTile::rescale(Int j) {
  auto isSmall = [&](const Column &column) {
    return isLeft(column, j) & (column.unit != 0) &
           (column.squares < getSafeSquares(element));
  };
  Bool isAnySmall = b.boolean(false);
  for (const Column &column : mine)
    isAnySmall = isAnySmall | isSmall(column);
  b.when(anyLane(isAnySmall), [&] {
    for (Column &column : mine)
      rescale(j, column, isSmall(column));
  });
}

void PivotedTile::rescale(Int j, Column &column, Bool isSmall) {
  Number largest = column.unit.constant(0);
  for (int r = 0; r < shape.getRowRegisters(); ++r)
    largest =
        max(largest, select(isFrom(r, j), getLargerPart(column.entries(r)), 0));
  largest = combineRows(largest, larger);
  ColumnScale scale = ColumnScale::of(largest);
  Number unit = select(largest != 0, column.unit * scale.backward, 0);
  Number forward = select(unit != 0, scale.forward, 0);
  for (int r = 0; r < shape.getRowRegisters(); ++r)
    column.entries(r) = column.entries(r) *
                        select(isSmall & isFrom(r, column.settled),
                               select(isFrom(r, j), forward, column.unit), 1);
  column.settled = select(isSmall, j, column.settled);
  column.unit = select(isSmall, unit, column.unit);
  column.squares = sumSquares(column, j);
}

/// Within the block. A NaN counts as the largest.
Number PivotedTile::findLargestKey(Int j) const {
  Numbers own;
  for (const Column &column : mine) {
    Number norm =
        select(column.squares != 0,
               column.squares * estimateInverseRoot(column.squares), 0);
    norm = norm.widen() * column.unit.widen();
    Int bits = min(abs(norm).getBits(), std::bit_cast<int64_t>(DBL_MAX));
    bits =
        select(isLeft(column, j), (bits | kPositionMask) - column.position, 0);
    own.push_back(Number::fromBits(bits, norm.getType()));
  }
  Number largest = findLargestOfLanes(reduceTree(own, largerByBits));
  if (shape.getWarps() > 1)
    (keys + team.getWarp()).storeIf(lane == 0, largest);
  team.sync();
  return shape.getWarps() > 1
             ? findLargestOfLanes((keys + lane % shape.getWarps()).load())
             : largest;
}

static Int getPosition(Number key) {
  return (kPositionMask - (key.getBits() & kPositionMask)).toI32();
}

/// Leaves the largest column in `message`, and returns its position. Each block
/// offers its own largest, so that the blocks meet only once.
Int PivotedTile::shareColumn(Int j) const {
  Number key = findLargestKey(j);
  Int position = getPosition(key);
  Bool hasIt = b.boolean(false);
  for (const Column &column : mine)
    hasIt = hasIt | (column.position == position);
  b.when(anyLane(hasIt), [&] {
    for (const Column &column : mine)
      b.when(column.position == position, [&] {
        Numbers entries = column.entries.read();
        for (int r = 0; r < shape.getRowRegisters(); r += run)
          (message + locate(r)).storeVector(ArrayRef(entries).slice(r, run));
        (message + shape.getMaxRows()).store(column.squares);
      });
  });
  team.sync();
  if (team.getShare()) {
    int64_t rowsOfRun = int64_t{run} * shape.getLanes();
    Int first = j / rowsOfRun * rowsOfRun * getElementBytes(element);
    key =
        takeBestOffer(team, shape.getBlocks(),
                      {key, message, first, countMessageBytes(shape, element)});
    team.sync();
  }
  return getPosition(key);
}

/// The threads divide the message, and store v. The barrier after that tells
/// whether the column is zero below row j.
Reflector PivotedTile::makeReflector(Int j) const {
  int lanes = shape.getLanes(), runs = shape.getMaxRows() / run;
  Number alpha = (message + locate(j % lanes, j / lanes)).load();
  Number total = getRealPart((message + shape.getMaxRows()).load());
  Reflector h = Reflector::fromTotal(alpha, total, total != 0);

  Var<Bool> isActive = hasImaginaryPart(alpha);
  for (int first = 0; first < runs; first += shape.getWarps() * kWarpSize) {
    Int own = team.getThread() + first;
    b.when(own < runs, [&] {
      Numbers v = (message + own * run).loadVector(run);
      Int row = own / lanes * run * lanes + own % lanes;
      for (Number &entry : v) {
        isActive = isActive | ((row > j) & (entry != 0));
        entry = select(row > j, entry * h.scale,
                       select(row == j, b.real(element, 1), 0));
        row = row + lanes;
      }
      (reflector + own * run).storeVector(v);
    });
  }
  if (shape.getWarps() == 1)
    team.sync();
  Bool isNeeded = team.any(isActive);
  h.tau = select(isNeeded, h.tau, 0);
  h.scale = select(isNeeded, h.scale, 0);
  h.beta = select(isNeeded, h.beta, getRealPart(alpha));
  return h;
}

void PivotedTile::reflect(Int j, Int chosen, const Reflector &h) {
  Numbers v;
  for (int r = 0; r < shape.getRowRegisters(); r += run)
    v.append((reflector + locate(r)).loadVector(run));
  operands.tau[j].storeIf((team.getThread() == 0) & (team.getRank() == 0),
                          h.tau);
  int width = shape.getColumnRegisters();
  auto addUp = [&](const Registers<Number> &terms) {
    Numbers sums;
    for (int c = 0; c < width; ++c)
      sums.push_back(sum(terms.getRow(c)));
    return combineLanes(sums, shape.getLanes(), groups);
  };

  Registers<Number> dots(width, 2, message.getZero());
  forEachBand(j, [&](int first, int count) {
    for (int r = first; r < first + count; ++r)
      for (int c = 0; c < width; ++c)
        dots(c, r % 2) = fma(conj(v[r]), mine[c].entries(r), dots(c, r % 2));
  });
  Numbers weights = addUp(dots);
  for (auto [column, weight] : llvm::zip_equal(mine, weights)) {
    Bool isChosen = column.position == chosen;
    column.scale = select(isChosen, h.scale, column.scale);
    column.beta = select(isChosen, h.beta, column.beta);
    column.position = select(
        isChosen, j, select(column.position == j, chosen, column.position));
    weight = select(isLeft(column, j + 1), -conj(h.tau) * weight, 0);
  }

  Registers<Number> squares(width, 2, mine[0].unit.constant(0));
  forEachBand(j, [&](int first, int count) {
    for (int r = first; r < first + count; ++r)
      for (int c = 0; c < width; ++c) {
        Var<Number> &entry = mine[c].entries(r), &own = squares(c, r % 2);
        entry = fma(weights[c], v[r], entry);
        own = select(isFrom(r, j + 1), addSquare(own, entry), own);
      }
  });
  for (auto [column, total] : llvm::zip_equal(mine, addUp(squares)))
    column.squares = total;
}

Number PivotedTile::getResult(const Column &column, int r) const {
  Number entry = select(getRow(r) == column.position, column.beta.to(element),
                        column.entries(r));
  Number unit = select(isFrom(r, column.settled), column.unit, 1);
  return select(isFrom(r, column.position + 1), entry * column.scale,
                entry * unit);
}

void PivotedTile::storeByColumns() const {
  for (const Column &column : mine)
    b.when(column.position < columns, [&] {
      Ptr target = operands.h.at(rowLane, column.position);
      for (int r = 0; r < shape.getRowRegisters(); ++r) {
        target.storeIf(!isFrom(r, rows), getResult(column, r));
        target = target + operands.h.rowStride * shape.getLanes();
      }
    });
}

/// Some rows at a time, so that neighbours in H are stored together.
void PivotedTile::storeThroughShared() const {
  int count = std::min(shape.getRowRegisters(), 2 * run);
  int height = count * shape.getLanes();
  int width = static_cast<int>(llvm::PowerOf2Ceil(shape.getBlockColumns()));
  SharedTile tile(
      team.allocate(element, height * width, SharedTile::kLineBytes), height,
      width, /*unit=*/run);
  for (int first = 0; first < shape.getRowRegisters(); first += count) {
    for (const Column &column : mine) {
      Int place = tile.locate(rowLane, column.position);
      for (int r = 0; r < count; ++r)
        tile.at(place, r * shape.getLanes())
            .store(getResult(column, first + r));
    }
    team.sync();
    storeTileByElements(
        tile, operands.h.from(b.i32(first * shape.getLanes()), b.i32(0)),
        shape.getWarps() * kWarpSize);
    team.sync();
  }
}

void PivotedTile::factor() {
  b.forRange(min(rows, columns), [&](Int j) {
    rescale(j);
    Int chosen = shareColumn(j);
    reflect(j, chosen, makeReflector(j));
  });
  // The columns of several blocks end up scattered over H.
  if (team.getShare() || shape.getBlockColumns() < kLeastStagedColumns)
    storeByColumns();
  else
    storeThroughShared();
  for (auto [c, column] : llvm::enumerate(mine))
    operands.p[column.position].storeIf(
        (rowLane == 0) & (column.position < columns), getIndex(c));
}

void pivotInRegisters(const Team &team, ColumnTileAttr shape,
                      const PivotOperands &operands) {
  PivotedTile(team, shape, operands).factor();
}

} // namespace mlir::kx

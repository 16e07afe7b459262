//===- PivotedTile.cpp - Pivoted QR in registers --------------------------===//
//
// A column never leaves its lanes: a swap changes only the *position* at which
// it will be stored. In each step the warp with the largest column writes its
// reflector as a *message*, and all apply that to their own columns. Norms are
// summed anew in every step, and never downdated.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Panel/PivotedTile.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Hardware/Math.h"
#include "Kx/Kernels/Hardware/Threads.h"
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

namespace {

/// What follows v in a message.
enum Field : uint8_t { kTau, kScale, kBeta, kFields = 4 };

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
  /// The thread's registers from `r` on in a message, 16 bytes of them.
  Ptr locate(Ptr message, int r) const {
    return message + rowLane * run + int64_t{r} * shape.getLanes();
  }
  Ptr locate(Ptr message, Field field) const {
    return message + (shape.getMaxRows() + field);
  }
  /// Visits the first register and the count of each band that reaches row j.
  void forEachBand(Int j, function_ref<void(int, int)> visit) const;
  Numbers loadReflector(int first, int count) const;
  Number sumSquares(const Column &column, Int first) const;
  void rescale(Int j);
  Number findLargestKey(Int j) const;
  void writeReflector(Int j, Int position, Ptr target) const;
  void writeReflector(Int j, const Column &column, Bool isMine,
                      Ptr target) const;
  Int shareReflector(Int j);
  void reflect(Int j, Int chosen);
  void store() const;

  Builder &b;
  const Team &team;
  ColumnTileAttr shape;
  const PivotOperands &operands;
  Type element;
  int groups, run;
  Int lane, rowLane, firstColumn, rows, columns;
  std::vector<Column> mine;
  Ptr keys, message;
};

} // namespace

static int countMessageBytes(ColumnTileAttr shape, Type element) {
  return (shape.getMaxRows() + kFields) * getElementBytes(element);
}

/// Two keys and two messages, which take turns.
int countPivotPartials(ColumnTileAttr shape, Type element) {
  return 2 + 2 * countMessageBytes(shape, element) / 8;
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
      message(team.allocate(element, shape.getMaxRows() + kFields)) {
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

Numbers PivotedTile::loadReflector(int first, int count) const {
  Numbers v;
  for (int r = first; r < first + count; r += run)
    v.append(locate(message, r).loadVector(run));
  return v;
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
  for (Column &column : mine) {
    Bool isSmall = isLeft(column, j) & (column.unit != 0) &
                   (column.squares < getSafeSquares(element));
    b.when(anyLane(isSmall), [&] {
      Number largest = column.unit.constant(0);
      for (int r = 0; r < shape.getRowRegisters(); ++r)
        largest = max(
            largest, select(isFrom(r, j), getLargerPart(column.entries(r)), 0));
      largest = combineRows(largest, larger);
      ColumnScale scale = ColumnScale::of(largest);
      Number unit = select(largest != 0, column.unit * scale.backward, 0);
      Number forward = select(unit != 0, scale.forward, 0);
      for (int r = 0; r < shape.getRowRegisters(); ++r)
        column.entries(r) =
            column.entries(r) *
            select(isSmall & isFrom(r, column.settled),
                   select(isFrom(r, j), forward, column.unit), 1);
      column.settled = select(isSmall, j, column.settled);
      column.unit = select(isSmall, unit, column.unit);
      column.squares = sumSquares(column, j);
    });
  }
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
  Number largest =
      combineLanes(reduceTree(own, largerByBits), groups, 1, largerByBits);
  if (shape.getWarps() > 1)
    (keys + team.getWarp()).storeIf(lane == 0, largest);
  team.sync();
  return shape.getWarps() > 1
             ? reduceTree(keys.loadVector(shape.getWarps()), largerByBits)
             : largest;
}

static Int getPosition(Number key) {
  return (kPositionMask - (key.getBits() & kPositionMask)).toI32();
}

/// By the warp that has the column at `position`, if the block has it.
void PivotedTile::writeReflector(Int j, Int position, Ptr target) const {
  for (const Column &column : mine) {
    Bool isMine = column.position == position;
    b.when(anyLane(isMine), [&] { writeReflector(j, column, isMine, target); });
  }
}

void PivotedTile::writeReflector(Int j, const Column &column, Bool isMine,
                                 Ptr target) const {
  Registers<Number> below(shape.getRowRegisters(), 1, message.getZero());
  Registers<Number> squares(2, 1, mine[0].unit.constant(0));
  Var<Number> alpha = message.getZero(), floor = squares(0);
  forEachBand(j, [&](int first, int count) {
    for (int r = first; r < first + count; ++r) {
      Number entry = column.entries(r);
      alpha = select(isFrom(r, j + 1), alpha, entry);
      below(r) = select(isFrom(r, j + 1), entry, 0);
      squares(r % 2) = addSquare(squares(r % 2), below(r));
    }
    floor = max(floor, getSquaresFloor(
                           ArrayRef<Number>(below.read()).slice(first, count)));
  });
  alpha = shuffle(alpha, j % shape.getLanes() * groups + lane % groups);
  Number total = combineRows(sum(squares.read()) + floor);
  Reflector h = Reflector::from(alpha, total, needsReflector(alpha, total));
  b.when(isMine, [&] {
    forEachBand(j, [&](int first, int count) {
      Numbers v;
      for (int r = first; r < first + count; ++r)
        v.push_back(select(getRow(r) != j, below(r) * h.scale, 1));
      for (int r = 0; r < count; r += run)
        locate(target, first + r).storeVector(ArrayRef(v).slice(r, run));
    });
    b.when(rowLane == 0, [&] {
      locate(target, kTau)
          .storeVector(convert({h.tau, h.scale, h.beta, h.beta}, element));
    });
  });
}

/// Leaves the reflector of step j in `message`, and returns its column's
/// position. Each block offers that of its own largest column, so that the
/// blocks meet only once.
Int PivotedTile::shareReflector(Int j) {
  Number key = findLargestKey(j);
  GridShare *share = team.getShare();
  if (!share) {
    writeReflector(j, getPosition(key), message);
    team.sync();
    return getPosition(key);
  }

  int length = countMessageBytes(shape, element) / 8;
  Int turn = share->barriers % 2 * share->count;
  Ptr offered = share->partials + turn;
  auto getOffer = [&](Int rank) {
    return share->partials + (2 * share->count + (turn + rank) * length);
  };
  (offered + share->rank).storeIf(team.getThread() == 0, key);
  writeReflector(j, getPosition(key), getOffer(share->rank).as(element));
  team.syncShare();

  Number best = key.constant(0);
  Int winner = b.i32(0);
  for (int first = 0; first < shape.getBlocks(); first += kWarpSize) {
    Number other = (offered + lane + first).loadIf(lane + first < share->count);
    winner = select(other > best, lane + first, winner);
    best = largerByBits(best, other);
  }
  key = combineLanes(best, kWarpSize, 1, largerByBits);
  Number bits =
      Number::fromBits(select(best == key, winner, 0).toI64(), key.getType());
  Ptr source = getOffer(
      combineLanes(bits, kWarpSize, 1, largerByBits).getBits().toI32());
  SmallVector<std::pair<Int, Numbers>> pieces;
  for (int first = 0; first < length;
       first += 2 * shape.getWarps() * kWarpSize) {
    Int at = team.getThread() * 2 + first;
    pieces.emplace_back(at, (source + min(at, length - 2)).loadVector(2));
  }
  for (auto &[at, words] : pieces)
    b.when(at < length,
           [&] { (message.as(key.getType()) + at).storeVector(words); });
  team.sync();
  return getPosition(key);
}

void PivotedTile::reflect(Int j, Int chosen) {
  Numbers fields = locate(message, kTau).loadVector(kFields);
  operands.tau[j].storeIf((team.getThread() == 0) & (team.getRank() == 0),
                          fields[kTau]);
  int width = shape.getColumnRegisters();
  Registers<Number> dots(width, 2, message.getZero());
  forEachBand(j, [&](int first, int count) {
    for (auto [r, v] : llvm::enumerate(loadReflector(first, count)))
      for (int c = 0; c < width; ++c)
        dots(c, r % 2) =
            fma(conj(v), mine[c].entries(first + r), dots(c, r % 2));
  });

  Numbers weights;
  for (auto [c, column] : llvm::enumerate(mine)) {
    Bool isChosen = column.position == chosen;
    column.scale = select(isChosen, fields[kScale], column.scale);
    column.beta = select(isChosen, getRealPart(fields[kBeta]), column.beta);
    column.position = select(
        isChosen, j, select(column.position == j, chosen, column.position));
    Number dot = combineRows(sum(dots.getRow(c)));
    weights.push_back(
        select(isLeft(column, j + 1), -conj(fields[kTau]) * dot, 0));
  }

  Registers<Number> squares(width, 2, mine[0].unit.constant(0));
  forEachBand(j, [&](int first, int count) {
    Numbers v = loadReflector(first, count);
    for (int r = first; r < first + count; ++r)
      for (int c = 0; c < width; ++c) {
        Var<Number> &entry = mine[c].entries(r), &own = squares(c, r % 2);
        entry = fma(weights[c], v[r - first], entry);
        own = select(isFrom(r, j + 1), addSquare(own, entry), own);
      }
  });
  for (auto [c, column] : llvm::enumerate(mine))
    column.squares = combineRows(sum(squares.getRow(c)));
}

void PivotedTile::store() const {
  for (auto [c, column] : llvm::enumerate(mine))
    b.when(column.position < columns, [&] {
      Ptr target = operands.h.at(rowLane, column.position);
      for (int r = 0; r < shape.getRowRegisters(); ++r) {
        Number entry = select(getRow(r) == column.position,
                              column.beta.to(element), column.entries(r));
        Number unit = select(isFrom(r, column.settled), column.unit, 1);
        target.storeIf(!isFrom(r, rows),
                       select(isFrom(r, column.position + 1),
                              entry * column.scale, entry * unit));
        target = target + operands.h.rowStride * shape.getLanes();
      }
      operands.p[column.position].storeIf(rowLane == 0, getIndex(c));
    });
}

void PivotedTile::factor() {
  b.forRange(min(rows, columns), [&](Int j) {
    rescale(j);
    reflect(j, shareReflector(j));
  });
  store();
}

void pivotInRegisters(const Team &team, ColumnTileAttr shape,
                      const PivotOperands &operands) {
  PivotedTile(team, shape, operands).factor();
}

} // namespace mlir::kx

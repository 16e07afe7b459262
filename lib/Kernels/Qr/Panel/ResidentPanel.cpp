//===- ResidentPanel.cpp - Householder QR of a tile in registers ----------===//
//
// A step costs one round of sums: the products of column j, not yet normalized,
// with every column give its norm, the update's coefficients and a column of
// V^H V. Reflectors stay unnormalized in the tile until the end.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Panel/ResidentPanel.h"

#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"
#include "Segments.h"
#include "TileExchange.h"

namespace mlir::kx {

namespace {

/// For each live column register, x^H c and the entry in row j.
struct Products {
  Numbers dots, pivots;
  Number alpha, squares;
};

class Factorization {
public:
  Factorization(Tile &tile, const Overlaps *overlaps);

  void run(Int count);
  TileDiagonal finish();

private:
  /// Returns whether column j was zero from the diagonal down.
  Bool step(const Segment &segment);
  void skipZeroRest(Int count);
  Products multiply(const Segment &segment, MutableArrayRef<Number> x);
  Number pickRow(const Segment &segment, ArrayRef<Number> column) const;

  Tile &tile;
  const TileLayout &layout;
  const Overlaps *overlaps;
  Builder &b;
  Number zero;
  TileExchange exchange;
  SmallVector<ColumnScale> scales;
  /// For each of the thread's columns, once it is a reflector.
  Registers<Number> beta, tau, vScale;
  Var<Int> j;
  /// Undoes the boosts of column j.
  Var<Number> unboost;
};

} // namespace

Factorization::Factorization(Tile &tile, const Overlaps *overlaps)
    : tile(tile), layout(tile.layout), overlaps(overlaps),
      b(layout.getBuilder()), zero(b.real(tile.getElementType(), 0)),
      exchange(layout, tile.getElementType()),
      beta(tile.getColumns(), 1, zero.constant(0)),
      tau(tile.getColumns(), 1, zero), vScale(tau), j(b.i32(0)),
      unboost(zero.constant(1)) {}

/// Of a thread's live `column`, the register that holds row j in some thread.
Number Factorization::pickRow(const Segment &segment,
                              ArrayRef<Number> column) const {
  Number picked = column[segment.firstDiagonal - segment.firstRow];
  for (int r = segment.firstDiagonal + 1; r <= segment.lastDiagonal; ++r)
    picked = select(j >= int64_t{r} * layout.getRowStep(),
                    column[r - segment.firstRow], picked);
  return picked;
}

/// Clears `x`, which is column j, down to the diagonal, and multiplies.
Products Factorization::multiply(const Segment &segment,
                                 MutableArrayRef<Number> x) {
  Number alpha = pickRow(segment, x);
  for (int r = segment.firstRow; r <= segment.lastDiagonal; ++r) {
    Number &entry = x[r - segment.firstRow];
    entry = select(layout.getRow(r) > j, entry, 0);
  }

  int firstColumn = overlaps ? 0 : segment.column;
  Numbers dots(tile.getColumns(), zero), pivots = dots;
  for (int c = firstColumn; c < tile.getColumns(); ++c) {
    Numbers column = tile.getColumn(c, segment.firstRow);
    dots[c] = dot(x, column);
    pivots[c] = pickRow(segment, column);
  }

  Number floor = getSquaresFloor(x);
  if (!layout.splitsRows()) {
    // Column j may be in another warp, so each sums its squares for itself.
    dots.push_back(getRealPart(dot(x, x)) + floor);
    pivots.push_back(alpha);
    exchange.reduce(MutableArrayRef(dots).drop_front(firstColumn), add,
                    MutableArrayRef(pivots).drop_front(firstColumn), j);
    return {dots, pivots, pivots.back(), dots.back()};
  }

  int own = segment.column;
  dots[own] = dots[own] + select(layout.getColumn(own) == j, floor, 0);
  exchange.reduce(dots, add, pivots, j);
  Int owner = layout.getLaneAt(b.i32(0), j % layout.getColumnStep());
  return {dots, pivots, shuffle(pivots[own], owner),
          shuffle(getRealPart(dots[own]), owner)};
}

Bool Factorization::step(const Segment &segment) {
  int own = segment.column;
  Bool isOwner = layout.getColumn(own) == j;
  Numbers x =
      exchange.shareColumn(tile.getColumn(own, segment.firstRow), isOwner);
  Products products = multiply(segment, x);

  // A step that must be repeated runs on as the identity, which keeps the
  // branch off the critical path. The matrices of a warp repeat it together.
  Bool isSmall = needsBoost(products.alpha, products.squares);
  Bool repeats = anyLane(isSmall);
  Reflector h = Reflector::from(
      products.alpha, products.squares,
      needsReflector(products.alpha, products.squares) & !repeats,
      /*matchesV=*/overlaps != nullptr);

  for (int r = segment.firstDiagonal; r <= segment.lastDiagonal; ++r) {
    Number &entry = x[r - segment.firstRow];
    entry = select(layout.getRow(r) == j, h.head, entry);
  }
  for (int c = own; c < tile.getColumns(); ++c) {
    Number coefficient =
        h.getCoefficient(h.project(products.pivots[c], products.dots[c]));
    if (c == own)
      coefficient = select(layout.getColumn(c) > j, coefficient, 0);
    for (int r = segment.firstRow; r < tile.getRows(); ++r)
      tile(r, c) = fma(x[r - segment.firstRow], coefficient, tile(r, c));
  }

  beta(own) = select(isOwner, h.beta * unboost, beta(own));
  tau(own) = select(isOwner, h.tau, tau(own));
  vScale(own) = select(isOwner, h.scale, vScale(own));
  if (overlaps)
    b.when(overlaps->isMine() & (layout.rowLane == 0), [&] {
      for (int c = 0; c <= own; ++c)
        overlaps->at(layout.getColumn(c), j)
            .store(conj(vScale(c) *
                        h.project(products.pivots[c], products.dots[c])));
    });

  b.when(
      repeats,
      [&] {
        double factor = getBoost(zero.getType());
        Number boost = select(isSmall & isOwner, zero.constant(factor), 1);
        for (int r = segment.firstRow; r < tile.getRows(); ++r) {
          Bool isLive = r > segment.lastDiagonal ? b.boolean(true)
                                                 : layout.getRow(r) >= j;
          tile(r, own) = tile(r, own) * select(isLive, boost, 1);
        }
        unboost = unboost * select(isSmall, zero.constant(1 / factor), 1);
      },
      [&] {
        j = j + 1;
        unboost = zero.constant(1);
      });
  return (products.alpha == 0) & (products.squares == 0);
}

/// If only zeros are left, the remaining reflectors are the identity. Finding
/// that out costs one round, and saves a panel of low rank most of its steps.
void Factorization::skipZeroRest(Int count) {
  Numbers totals;
  for (int c = 0; c < tile.getColumns(); ++c) {
    Numbers live;
    for (int r = 0; r < tile.getRows(); ++r)
      live.push_back(select(layout.getRow(r) >= j, absParts(tile(r, c)), 0));
    totals.push_back(select(layout.getColumn(c) >= j, sum(live), 0));
  }
  exchange.reduce(totals);
  b.when(!anyLane(!(sum(totals) == 0)), [&] {
    if (overlaps)
      b.when(overlaps->isMine() & (layout.rowLane == 0), [&] {
        b.forRange(j, count, b.i32(1), [&](Int skipped) {
          for (int c = 0; c < tile.getColumns(); ++c)
            overlaps->at(layout.getColumn(c), skipped).store(zero);
        });
      });
    j = count;
  });
}

void Factorization::run(Int count) {
  scales = equilibrate(tile, exchange);
  for (const Segment &segment : getSegments(layout)) {
    Int end = min(count, segment.end);
    b.when(j < end, [&] {
      Var<Bool> wasZero = b.boolean(false);
      b.doWhile([&] {
        wasZero = step(segment);
        return j < end;
      });
      if (layout.splitsRows() && segment.begin == 0)
        b.when(wasZero & (j < count), [&] { skipZeroRest(count); });
    });
  }
}

TileDiagonal Factorization::finish() {
  for (int c = 0; c < tile.getColumns(); ++c) {
    for (int r = 0; r < tile.getRows(); ++r) {
      Number entry = select(layout.isOnDiagonal(r, c), beta(c), tile(r, c));
      tile(r, c) = entry * select(layout.isBelowDiagonal(r, c), vScale(c),
                                  scales[c].backward);
    }
    if (overlaps)
      overlaps->at(layout.getColumn(c), layout.getColumn(c))
          .storeIf(layout.getRow(0) == 0, tau(c));
  }
  return {tau.read(), beta.read()};
}

TileDiagonal factorTile(Tile &tile, Int count, const Overlaps *overlaps) {
  Factorization factorization(tile, overlaps);
  factorization.run(count);
  return factorization.finish();
}

void TileDiagonal::storeTau(const TileLayout &layout, const Matrix &row) const {
  layout.getBuilder().when((layout.getRow(0) == 0) & (row.rows > 0), [&] {
    for (int c = 0; c < static_cast<int>(tau.size()); ++c)
      row[layout.getColumn(c)].storeIf(layout.getColumn(c) < row.columns,
                                       tau[c]);
  });
}

TileDiagonal TileDiagonal::load(const TileLayout &layout, const Matrix &h,
                                const Matrix &tauRow) {
  TileDiagonal diagonal;
  for (int c = 0; c < layout.shape.getColumnRegisters(); ++c) {
    Int j = layout.getColumn(c);
    Bool exists = (j < tauRow.columns) & (tauRow.rows > 0);
    diagonal.tau.push_back(tauRow[j].loadIf(exists));
    diagonal.signs.push_back(getRealPart(h.at(j, j).loadIf(exists)));
  }
  return diagonal;
}

} // namespace mlir::kx

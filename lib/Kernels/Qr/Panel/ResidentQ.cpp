//===- ResidentQ.cpp - R and Q of an H in registers -----------------------===//
//
// Q is applied one reflector at a time, as in LAPACK's orm2r, and formed in the
// place of V, as in org2r. Either takes one round of sums for each reflector.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Panel/ResidentQ.h"

#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"
#include "Segments.h"
#include "TileExchange.h"

namespace mlir::kx {

TileFactors::TileFactors(Tile &tile, const TileDiagonal &diagonal, Int count)
    : tile(tile), layout(tile.layout), b(layout.getBuilder()),
      diagonal(diagonal), count(count) {}

Ptr TileFactors::publish(ArrayRef<Number> values) const {
  int columns = layout.shape.getMaxColumns();
  Ptr shared =
      layout.team.allocate(tile.getElementType(),
                           TileLayout::countMatrices(layout.shape) * columns) +
      layout.matrix * columns;
  Bool isFirstWarp = layout.splitsRows() ? layout.warp == 0 : b.boolean(true);
  b.when(isFirstWarp & (layout.rowLane == 0), [&] {
    for (int c = 0; c < tile.getColumns(); ++c)
      (shared + layout.getColumn(c)).store(values[c]);
  });
  layout.team.sync();
  return shared;
}

static Number getSign(Number x) { return select(x < 0, x.constant(-1), 1); }

void TileFactors::storeR(const Matrix &r, bool positive) {
  Ptr signs =
      positive ? publish(llvm::map_to_vector(diagonal.signs, getSign)) : Ptr();
  Tile upper = tile;
  for (int i = 0; i < tile.getRows(); ++i) {
    Number sign = tile(i, 0).constant(1);
    if (positive)
      sign = getRealPart(
          (signs + min(layout.getRow(i), layout.shape.getMaxColumns() - 1))
              .load());
    for (int c = 0; c < tile.getColumns(); ++c)
      upper(i, c) = select(!layout.isBelowDiagonal(i, c), tile(i, c) * sign, 0);
  }
  upper.store(r);
}

void TileFactors::turnIntoV() {
  if (taus)
    return;
  taus = publish(diagonal.tau);
  Number one = b.real(tile.getElementType(), 1);
  keepReflectors(tile, [&](int) { return one; });
}

/// Visits each reflector's number, with the thread's live rows of its v.
static void forEachReflector(
    const Tile &tile, TileExchange &exchange, Int count, bool backward,
    function_ref<void(const Segment &, Int, ArrayRef<Number>)> body) {
  const TileLayout &layout = tile.layout;
  Builder &b = layout.getBuilder();
  SmallVector<Segment> segments = getSegments(layout);
  for (const Segment &segment :
       llvm::reverse_conditionally(segments, backward)) {
    Int end = min(count, segment.end);
    b.forRange(b.i32(segment.begin), end, b.i32(1), [&](Int step) {
      Int j = backward ? end + (segment.begin - 1) - step : step;
      body(
          segment, j,
          exchange.shareColumn(tile.getColumn(segment.column, segment.firstRow),
                               layout.getColumn(segment.column) == j));
    });
  }
}

void TileFactors::applyQ(const Matrix &c, const Matrix &d, bool transpose,
                         Int turns) {
  turnIntoV();
  ResidentAttr shape = layout.shape;
  TileLayout narrow(
      layout.team,
      ResidentAttr::get(b.getContext(), shape.getRowLanes(),
                        shape.getColumnLanes(), shape.getRowWarps(),
                        shape.getColumnWarps(), shape.getRowRegisters(),
                        /*columnRegisters=*/1, shape.getBlocks(),
                        /*gram=*/false));
  TileExchange exchange(narrow, tile.getElementType());
  b.forRange(turns, [&](Int turn) {
    Int first = turn * narrow.getColumnStep();
    Tile strip(narrow, c.from(b.i32(0), first));
    ColumnScale scale = equilibrate(strip, exchange).front();
    forEachReflector(
        tile, exchange, count, /*backward=*/!transpose,
        [&](const Segment &segment, Int j, ArrayRef<Number> v) {
          Number tau = conjIf(transpose, (*taus + j).load());
          Number product = dot(v, strip.getColumn(0, segment.firstRow));
          exchange.reduce(product);
          Number coefficient = -tau * product;
          for (int r = segment.firstRow; r < strip.getRows(); ++r)
            strip(r) = fma(v[r - segment.firstRow], coefficient, strip(r));
        });
    for (int r = 0; r < strip.getRows(); ++r)
      strip(r) = strip(r) * scale.backward;
    strip.store(d.from(b.i32(0), first));
  });
}

void TileFactors::formQ(const Matrix &q, bool positive) {
  turnIntoV();
  TileExchange exchange(layout, tile.getElementType());
  Number zero = b.real(tile.getElementType(), 0);
  auto reflect = [&](const Segment &segment, Int j, ArrayRef<Number> v) {
    int own = segment.column;
    Number tau = (*taus + j).load();
    Numbers products(tile.getColumns(), zero);
    for (int c = own; c < tile.getColumns(); ++c)
      products[c] = dot(v, tile.getColumn(c, segment.firstRow));
    exchange.reduce(
        MutableArrayRef(products).drop_front(layout.splitsRows() ? 0 : own));

    // Column j starts as that of the identity. Those on its left are still V.
    Bool isOwner = layout.getColumn(own) == j;
    products[own] = select(layout.getColumn(own) > j, products[own],
                           select(isOwner, zero.constant(1), 0));
    for (int r = segment.firstRow; r < tile.getRows(); ++r) {
      Bool isBelow =
          r > segment.lastDiagonal ? b.boolean(true) : layout.getRow(r) > j;
      tile(r, own) = select(!(isOwner & isBelow), tile(r, own), 0);
    }
    for (int c = own; c < tile.getColumns(); ++c) {
      Number coefficient = -tau * products[c];
      for (int r = segment.firstRow; r < tile.getRows(); ++r)
        tile(r, c) = fma(v[r - segment.firstRow], coefficient, tile(r, c));
    }
  };
  forEachReflector(tile, exchange, count, /*backward=*/true, reflect);

  for (int c = 0; positive && c < tile.getColumns(); ++c)
    for (int r = 0; r < tile.getRows(); ++r)
      tile(r, c) = tile(r, c) * getSign(diagonal.signs[c]);
  tile.store(q);
}

} // namespace mlir::kx

//===- PlainFactors.cpp - V and T in the plain form, used by matmuls ------===//

#include "PlainFactors.h"

#include "Kx/Dialect/Fusion.h"
#include "Products.h"
#include "Regions.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::kx {

/// So many halves are 16 bytes.
static constexpr int kHalvesInWord = 8;

Halves Halves::getWindow(Span rows, Span columns) const {
  return {kx::getWindow(high, {rows, columns}),
          kx::getWindow(low, {rows, columns}), light, schedule, width};
}

HalvesStorage::HalvesStorage(HalvesAttr schedule, Int batch, Int rows,
                             int width)
    : b(batch.getBuilder()) {
  Ints sizes{batch, rows, roundUp(b.index(width), kHalvesInWord)};
  all = {allocate(sizes, b.getF16Type()), allocate(sizes, b.getF16Type()),
         allocate(batch, b.getI32Type()), schedule, width};
}

Int HalvesStorage::countBytes(Int rows, int width) {
  return (rows * roundUp(rows.constant(width), kHalvesInWord) + 1) * 4;
}

Halves HalvesStorage::get(Value v) const {
  return all.getWindow(Span::first(getSize(b, v, 1)),
                       Span::first(getSize(b, v, 2)));
}

static void choose(Builder &b, const std::optional<Halves> &halves,
                   function_ref<void()> byHalves,
                   function_ref<void()> byMatmul) {
  if (!halves)
    return byMatmul();
  emitWhere(b, halves->light, 0, byHalves);
  emitWhere(b, halves->light, 1, byMatmul);
}

/// cuBLASLt may add a column's terms one after another. If they are equal its
/// error grows with their number, in f32 by up to 0.7 eps for each, while QR's
/// gate grows only with the square root.
void PlainFactors::project(Builder &b, Value c, Value w) const {
  int maxLibraryRows = getComputeType(w).isF64() ? 8192 : 1024;
  auto create = [&] {
    MatmulOp op = createMatmul(b, {v, c}, w);
    op.setAdjointA();
    return op;
  };
  if (precision == Precision::Compensated)
    return create().setPrecision(precision);
  auto byHalves = [&] {
    ProjectHalvesOp::create(b, c, halves->high, halves->low, w,
                            halves->schedule);
  };
  choose(b, halves, byHalves, [&] {
    b.when(
        halves || isComplex(w.getType()) ? b.boolean(false)
                                         : getSize(b, v, 1) <= maxLibraryRows,
        [&] { create(); }, [&] { create().setBackend(Backend::Generated); });
  });
}

void PlainFactors::subtract(Builder &b, Value y, Value c, Value d) const {
  auto byHalves = [&] {
    SubtractHalvesOp::create(b, c, halves->high, halves->low, y, d,
                             halves->schedule);
  };
  choose(b, halves, byHalves,
         [&] { createMatmul(b, {v, y, c}, d, getNumber(b, c, -1)); });
}

/// Turns the columns `own` of V^H V into those of T, which has the earlier ones
/// and its diagonal block: T12 = -T11 V1^H V2 T22. The place of T21 holds the
/// transpose of the first product.
void PlainFactors::joinBlock(Builder &b, Span own) const {
  Span earlier = Span::first(own.offset);
  Value above = getWindow(t, {earlier, own});
  Value beside = getWindow(t, {own, earlier});
  MatmulOp first =
      createMatmul(b, {above, getWindow(t, {earlier, earlier})}, beside);
  first.setTransposeB(true);
  MatmulOp second = createMatmul(b, {beside, getWindow(t, {own, own})}, above,
                                 getNumber(b, t, -1));
  for (MatmulOp product : {first, second}) {
    product.setTransposeA(true);
    if (precision == Precision::Compensated)
      product.setPrecision(Precision::Compensated);
  }
  linalg::FillOp::create(b, getNumber(b, t, 0), beside);
}

void PlainFactors::split(Builder &b) const {
  if (halves)
    SplitHalvesOp::create(b, v, halves->high, halves->low, halves->light,
                          precision ? b.getAttr<PrecisionAttr>(*precision)
                                    : PrecisionAttr());
}

void PlainFactors::build(Builder &b, Value h, Value tau, int64_t width) const {
  if (h != v)
    UnpackVOp::create(b, h, v);
  split(b);
  project(b, v, t);
  int most = getMaxOrderOfT(getComputeType(t));
  if (width <= most) {
    BuildTOp::create(b, tau, t);
    return;
  }
  Int k = getSize(b, t, 2);
  BuildDiagonalOp::create(b, tau, t);
  b.forRange(b.index(most), k, b.index(most),
             [&](Int first) { joinBlock(b, {first, min(k - first, most)}); });
}

void PlainFactors::apply(Builder &b, Value c, Value d, bool inverse) const {
  Int k = getSize(b, v, 2);
  Span columns = Span::first(getSize(b, c, 2));
  Value w = getWindow(work, {Span::first(k), columns});
  Value y = getWindow(work, {{k, k}, columns});
  project(b, c, w);
  MatmulOp coefficients = createMatmul(b, {t, w}, y);
  if (!inverse)
    coefficients.setAdjointA();
  if (precision == Precision::Compensated)
    coefficients.setPrecision(Precision::Compensated);
  subtract(b, y, c, d);
}

/// With Q = diag(I, S), V^H Q is V's first rows beside the rest of V times S.
void PlainFactors::expand(Builder &b, Value q, Int order) const {
  Int m = getSize(b, q, 1), n = getSize(b, q, 2), k = getSize(b, v, 2);
  order = min(order, n);
  Span own = Span::first(order), rest = Span::between(order, n);
  Span below = Span::between(order, m), reflectors = Span::first(k);
  auto getY = [&](Span columns) { return getWindow(work, {{k, k}, columns}); };

  linalg::FillOp::create(b, getNumber(b, q, 0),
                         getWindow(q, {Span::first(m), own}));
  linalg::FillOp::create(b, getNumber(b, q, 1), getDiagonal(q, order));
  createMatmul(b, {t, getWindow(v, {own, reflectors})}, getY(own))
      .setAdjointB();
  b.when(rest.size > 0, [&] {
    linalg::FillOp::create(b, getNumber(b, q, 0), getWindow(q, {own, rest}));
    Value w = getWindow(work, {reflectors, rest});
    PlainFactors lower{getWindow(v, {below, reflectors})};
    if (halves)
      lower.halves = halves->getWindow(below, reflectors);
    lower.project(b, getWindow(q, {below, rest}), w);
    createMatmul(b, {t, w}, getY(rest));
  });
  subtract(b, getY(Span::first(n)), q, q);
}

} // namespace mlir::kx

//===- PlainWy.cpp - The plain WY stages as matmuls -----------------------===//

#include "Expansions.h"
#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Tile/Products.h"
#include "Tile/Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

/// D = V^H C. cuBLASLt may add a column's terms one after another. If they are
/// equal its error grows with their number, in f32 by up to 0.7 eps for each,
/// while QR's gate grows only with the square root.
static void createProjection(Builder &b, Value v, Value c, Value d,
                             std::optional<Precision> precision = {}) {
  int maxLibraryRows = getComputeType(d).isF64() ? 8192 : 1024;
  auto create = [&] {
    MatmulOp op = createMatmul(b, {v, c}, d);
    op.setAdjointA();
    return op;
  };
  if (precision == Precision::Compensated)
    return create().setPrecision(precision);
  b.when(
      isComplex(d.getType()) ? b.boolean(false)
                             : getSize(b, v, 1) <= maxLibraryRows,
      [&] { create(); }, [&] { create().setBackend(Backend::Generated); });
}

/// Turns the columns `own` of V^H V into those of T, which has the earlier ones
/// and its diagonal block: T12 = -T11 V1^H V2 T22. The place of T21 holds the
/// transpose of the first product.
static void joinBlock(Builder &b, BuildWyOp op, Span own) {
  Span earlier = Span::first(own.offset);
  Value t = op.getT(), above = getWindow(t, {earlier, own});
  Value beside = getWindow(t, {own, earlier});
  MatmulOp first =
      createMatmul(b, {above, getWindow(t, {earlier, earlier})}, beside);
  first.setTransposeB(true);
  MatmulOp second = createMatmul(b, {beside, getWindow(t, {own, own})}, above,
                                 getNumber(b, t, -1));
  for (MatmulOp product : {first, second}) {
    product.setTransposeA(true);
    if (op.getPrecision() == Precision::Compensated)
      product.setPrecision(Precision::Compensated);
  }
  linalg::FillOp::create(b, getNumber(b, t, 0), beside);
}

bool expand(Builder &b, BuildWyOp op) {
  Operation *previous = getPreviousEffect(op);
  if (!op.isPlain() || (previous && continuesRun(previous, op)))
    return false;
  if (op.getH() != op.getV())
    UnpackVOp::create(b, op.getH(), op.getV());
  createProjection(b, op.getV(), op.getV(), op.getT(), op.getPrecision());
  int most = getMaxOrderOfT(getComputeType(op.getT()));
  if (findSizeBound(op.getT(), 1).value_or(INT64_MAX) <= most) {
    BuildTOp::create(b, op.getTau(), op.getT());
    return true;
  }
  Int k = getSize(b, op.getT(), 2);
  b.forRange(b.index(0), k, b.index(most), [&](Int first) {
    Span own{first, min(k - first, most)};
    BuildTOp::create(b, getWindow(op.getTau(), own),
                     getWindow(op.getT(), {own, own}));
    b.when(first > 0, [&] { joinBlock(b, op, own); });
  });
  return true;
}

bool expand(Builder &b, ApplyWyOp op) {
  if (!op.isPlain())
    return false;
  Int k = getSize(b, op.getV(), 2);
  Span columns = Span::first(getSize(b, op.getC(), 2));
  Value w = getWindow(op.getWork(), {Span::first(k), columns});
  Value y = getWindow(op.getWork(), {{k, k}, columns});
  createProjection(b, op.getV(), op.getC(), w, op.getPrecision());
  MatmulOp coefficients = createMatmul(b, {op.getT(), w}, y);
  if (!op.getInverse())
    coefficients.setAdjointA();
  if (op.getPrecision() == Precision::Compensated)
    coefficients.setPrecision(Precision::Compensated);
  createMatmul(b, {op.getV(), y, op.getC()}, op.getD(),
               getNumber(b, op.getC(), -1));
  return true;
}

/// With Q = diag(I, S), V^H Q is V's first rows beside the rest of V times S.
bool expand(Builder &b, ExpandWyOp op) {
  if (!op.isPlain())
    return false;
  Value v = op.getV(), q = op.getQ();
  Int m = getSize(b, q, 1), n = getSize(b, q, 2), k = getSize(b, v, 2);
  Int order = min(Int(b, op.getOrder()), n);
  Span own = Span::first(order), rest = Span::between(order, n);
  Span below = Span::between(order, m), reflectors = Span::first(k);
  auto getY = [&](Span columns) {
    return getWindow(op.getWork(), {{k, k}, columns});
  };

  linalg::FillOp::create(b, getNumber(b, q, 0),
                         getWindow(q, {Span::first(m), own}));
  linalg::FillOp::create(b, getNumber(b, q, 1), getDiagonal(q, order));
  createMatmul(b, {op.getT(), getWindow(v, {own, reflectors})}, getY(own))
      .setAdjointB();
  b.when(rest.size > 0, [&] {
    linalg::FillOp::create(b, getNumber(b, q, 0), getWindow(q, {own, rest}));
    Value w = getWindow(op.getWork(), {reflectors, rest});
    createProjection(b, getWindow(v, {below, reflectors}),
                     getWindow(q, {below, rest}), w);
    createMatmul(b, {op.getT(), w}, getY(rest));
  });
  createMatmul(b, {v, getY(Span::first(n)), q}, q, getNumber(b, q, -1));
  return true;
}

} // namespace mlir::kx

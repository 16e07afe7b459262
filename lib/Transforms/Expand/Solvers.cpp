//===- Solvers.cpp - Least squares, pivoted QR, and Q from the right ------===//

#include "Expansions.h"
#include "Tile/Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

/// The right-hand sides of the rank's test. With so many, an estimate is within
/// a quarter of the norm 19 times in 20.
static constexpr int kProbes = 32;
/// In eps. With compensated sums, exactly dependent columns leave an R whose
/// smallest singular value, for unit columns, is a few eps at any size.
static constexpr double kDefaultRcond = 8;

namespace {
class LeastSquares {
public:
  LeastSquares(Builder &b, LstsqOp op)
      : op(op), b(b), element(getComputeType(op.getA())),
        batch(getSize(b, op.getA(), 0)), m(getSize(b, op.getA(), 1)),
        n(getSize(b, op.getA(), 2)),
        sides(Span::first(getSize(b, op.getB(), 2))) {}

  void emit() {
    b.when(m >= n, [&] { solveTall(); }, [&] { solveWide(); });
  }

private:
  void solveTall();
  void solveWide();
  Value getRcond();
  void testRank(Value r, Int order);
  void complete(Value r, Value d, bool isWide);

  LstsqOp op;
  Builder &b;
  Type element;
  Int batch, m, n;
  Span sides;
};
} // namespace

/// X = R^-1 (Q^H B), of which only the first n rows count.
void LeastSquares::solveTall() {
  Value r = allocate({batch, n, n}, element);
  Value d = allocate({batch, m, sides.size}, element);
  auto qr = FusedQrOp::create(
      b, TypeRange(), op.getA(), op.getB(), /*h=*/Value(),
      /*tau=*/Value(), /*q=*/Value(), r, d,
      /*positive=*/false, /*transpose=*/true, PrecisionAttr(), ArrayAttr());
  qr.setPrecision(Precision::Compensated);
  SolveTriangularOp::create(b, TypeRange(), r,
                            getWindow(d, {Span::first(n), sides}), op.getX());
  testRank(r, n);
  complete(r, d, /*isWide=*/false);
  deallocate(b, {r, d});
}

/// With A^H = Q R, X is Q times R^-H B and zeros below it.
void LeastSquares::solveWide() {
  Value a = getTranspose(b, op.getA()), x = op.getX();
  Value h = allocate({batch, n, m}, element);
  Value tau = allocate({batch, m}, element);
  if (isComplex(element))
    ConjugateOp::create(b, std::exchange(a, h), h);
  QrOp::create(b, TypeRange(), a, h, tau, PrecisionAttr(), ArrayAttr())
      .setPrecision(Precision::Compensated);
  Span top = Span::first(m);
  Value r = getWindow(h, {top, top});
  auto solve = SolveTriangularOp::create(b, TypeRange(), r, op.getB(),
                                         getWindow(x, {top, sides}));
  solve.setTranspose(true);
  solve.setConjugate(isComplex(element));
  linalg::FillOp::create(b, b.real(element, 0).getValue(),
                         getWindow(x, {Span::between(m, n), sides}));
  ApplyQOp::create(b, TypeRange(), h, tau, x, x, /*right=*/false,
                   /*transpose=*/false, ArrayAttr());
  testRank(r, m);
  Value d = allocate({batch, m, sides.size}, element);
  // The op does not read its R. So H is dead, and its memory is free.
  complete(getWindow(op.getA(), {top, top}), d, /*isWide=*/true);
  deallocate(b, {h, tau, d});
}

Value LeastSquares::getRcond() {
  if (op.getRcond())
    return op.getRcond();
  double eps = getElement(element).getEpsilon();
  return b.real(b.getF64Type(), kDefaultRcond * eps).getValue();
}

void LeastSquares::testRank(Value r, Int order) {
  Value u = allocate({batch, order, order}, element);
  Value z = allocate({batch, order, min(order, kProbes)}, element);
  ProbeRankOp::create(b, r, u, z);
  SolveTriangularOp::create(b, TypeRange(), u, z, z).setTranspose(true);
  ReportRankOp::create(b, r, z, op.getX(), op.getInfo(), getRcond());
  deallocate(b, {u, z});
}

void LeastSquares::complete(Value r, Value d, bool isWide) {
  Value ownRank = op.getRank() ? Value() : allocate(batch, b.getI32Type());
  Value ownResiduals =
      op.getResiduals() ? Value()
                        : allocate({batch, sides.size}, getPartType(element));
  CompleteLstsqOp::create(b, op.getA(), op.getB(), r, d, op.getX(),
                          op.getInfo(), ownRank ? ownRank : op.getRank(),
                          ownResiduals ? ownResiduals : op.getResiduals(),
                          getRcond(), /*room=*/Value(), isWide,
                          op.getSchedulesAttr());
  deallocate(b, {ownRank, ownResiduals});
}

bool expand(Builder &b, PivotedQrOp op) {
  PivotColumnsOp::create(b, op.getA(), op.getH(), op.getTau(), op.getP(),
                         /*room=*/Value(), op.getSchedulesAttr());
  return true;
}

bool expand(Builder &b, LstsqOp op) {
  LeastSquares(b, op).emit();
  return true;
}

/// C op(Q) is the conjugate transpose of op(Q)^H C^H.
bool expand(Builder &b, ApplyQOp op) {
  if (!op.getRight())
    return false;
  Value c = getTranspose(b, op.getC());
  Value d = op.getD() == op.getC() ? c : getTranspose(b, op.getD());
  bool conjugates = isComplex(d.getType());
  if (conjugates)
    ConjugateOp::create(b, std::exchange(c, d), d);
  ApplyQOp::create(b, TypeRange(), op.getH(), op.getTau(), c, d,
                   /*right=*/false, !op.getTranspose(), op.getSchedulesAttr());
  if (conjugates)
    ConjugateOp::create(b, d, d);
  return true;
}

} // namespace mlir::kx

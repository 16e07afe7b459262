//===- LeastSquares.cpp - Least squares as a QR, solves and tests ---------===//

#include "Expansions.h"
#include "Masks.h"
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
struct Operands {
  Value a, b, x, info;
  /// These may be null.
  Value rank, residuals, rcond;
  ArrayAttr schedules;
  /// Null, or the sizes of each matrix, beyond which A and B are zero.
  Value rows, columns;

  template <typename OpTy>
  static Operands of(OpTy op) {
    return {op.getA(),
            op.getB(),
            op.getX(),
            op.getInfo(),
            op.getRank(),
            op.getResiduals(),
            op.getRcond(),
            op.getSchedulesAttr(),
            {},
            {}};
  }
};

class LeastSquares {
public:
  LeastSquares(Builder &b, const Operands &given)
      : given(given), b(b), element(getComputeType(given.a)),
        batch(getSize(b, given.a, 0)), m(getSize(b, given.a, 1)),
        n(getSize(b, given.a, 2)), sides(Span::first(getSize(b, given.b, 2))) {}

  void emit() {
    b.when(m >= n, [&] { solveTall(); }, [&] { solveWide(); });
  }

private:
  void solveTall();
  void solveWide();
  Value getRcond();
  void testRank(Value r, Int order);
  void complete(Value r, Value d, bool isWide);

  const Operands &given;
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
  auto qr = FusedQrOp::create(b, TypeRange(), given.a, given.b, /*h=*/Value(),
                              /*tau=*/Value(), /*q=*/Value(), r, d,
                              /*positive=*/false, /*transpose=*/true,
                              PrecisionAttr(), ArrayAttr());
  qr.setPrecision(Precision::Compensated);
  if (given.columns)
    padDiagonal(b, r, given.columns);
  SolveTriangularOp::create(b, TypeRange(), r,
                            getWindow(d, {Span::first(n), sides}), given.x);
  testRank(r, n);
  complete(r, d, /*isWide=*/false);
  deallocate(b, {r, d});
}

/// With A^H = Q R, X is Q times R^-H B and zeros below it.
void LeastSquares::solveWide() {
  Value a = getTranspose(b, given.a), x = given.x;
  Value h = allocate({batch, n, m}, element);
  Value tau = allocate({batch, m}, element);
  if (isComplex(element))
    ConjugateOp::create(b, std::exchange(a, h), h);
  QrOp::create(b, TypeRange(), a, h, tau, PrecisionAttr(), ArrayAttr())
      .setPrecision(Precision::Compensated);
  Span top = Span::first(m);
  Value r = getWindow(h, {top, top});
  if (given.rows)
    padDiagonal(b, r, given.rows);
  auto solve = SolveTriangularOp::create(b, TypeRange(), r, given.b,
                                         getWindow(x, {top, sides}));
  solve.setTranspose(true);
  solve.setConjugate(isComplex(element));
  linalg::FillOp::create(b, b.real(element, 0).getValue(),
                         getWindow(x, {Span::between(m, n), sides}));
  ApplyQOp::create(b, TypeRange(), h, tau, x, x, /*right=*/false,
                   /*transpose=*/false, ArrayAttr(), PrecisionAttr());
  testRank(r, m);
  Value d = allocate({batch, m, sides.size}, element);
  // The op does not read its R. So H is dead, and its memory is free.
  complete(getWindow(given.a, {top, top}), d, /*isWide=*/true);
  deallocate(b, {h, tau, d});
}

Value LeastSquares::getRcond() {
  if (given.rcond)
    return given.rcond;
  double eps = getElement(element).getEpsilon();
  return b.real(b.getF64Type(), kDefaultRcond * eps).getValue();
}

void LeastSquares::testRank(Value r, Int order) {
  Value u = allocate({batch, order, order}, element);
  Value z = allocate({batch, order, min(order, kProbes)}, element);
  ProbeRankOp::create(b, r, u, z);
  SolveTriangularOp::create(b, TypeRange(), u, z, z).setTranspose(true);
  ReportRankOp::create(b, r, z, given.x, given.info, getRcond());
  deallocate(b, {u, z});
}

void LeastSquares::complete(Value r, Value d, bool isWide) {
  Value ownRank = given.rank ? Value() : allocate(batch, b.getI32Type());
  Value ownResiduals =
      given.residuals ? Value()
                      : allocate({batch, sides.size}, getPartType(element));
  CompleteLstsqOp::create(
      b, given.a, given.b, r, isWide ? given.rows : given.columns, d, given.x,
      given.info, ownRank ? ownRank : given.rank,
      ownResiduals ? ownResiduals : given.residuals, getRcond(),
      /*room=*/Value(), isWide, given.schedules);
  deallocate(b, {ownRank, ownResiduals});
}

bool expand(Builder &b, LstsqOp op) {
  LeastSquares(b, Operands::of(op)).emit();
  return true;
}

/// The padding of R is made an identity, which is sound and apart from the
/// rest.
bool expand(Builder &b, MaskedLstsqOp op) {
  Operands masked = Operands::of(op);
  masked.rows = op.getRows();
  masked.columns = op.getColumns();
  masked.a = allocate(getSizes(b, op.getA()), getComputeType(op.getA()));
  masked.b = allocate(getSizes(b, op.getB()), getComputeType(op.getB()));
  copyMasked(b, op.getA(), masked.rows, masked.columns, masked.a);
  copyMasked(b, op.getB(), masked.rows, /*columns=*/Value(), masked.b);
  LeastSquares(b, masked).emit();
  copyMasked(b, masked.x, masked.columns, /*columns=*/Value(), masked.x);
  deallocate(b, {masked.a, masked.b});
  return true;
}

} // namespace mlir::kx

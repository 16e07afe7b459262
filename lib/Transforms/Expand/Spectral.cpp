//===- Spectral.cpp - Eigenvalues and the SVD, as stages ------------------===//
//
// Reflectors condense a square matrix to a real tridiagonal or bidiagonal one.
// That is diagonalized, and the reflectors turn its vectors into the matrix's.
//
//===----------------------------------------------------------------------===//

#include "Entries.h"
#include "Expansions.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"
#include "Tile/Products.h"
#include "Tile/Views.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <cmath>

namespace mlir::kx {

namespace {

/// Which entries of a square matrix are read.
enum class Triangle { Lower, Upper, Both };

/// The operands of a square problem. V and U may be null.
struct SquareProblem {
  Value a;
  Triangle triangle;
  Value values;
  /// The eigenvectors, or the transpose of VH.
  Value v, u;
  SharedColumnsAttr schedule;
};

} // namespace

/// The entry of `a` that `entry` has first, or 0 if that is not to be read.
static Number read(const Entry &entry, Triangle triangle) {
  Number x = entry.getNumber(0);
  if (triangle == Triangle::Both)
    return x;
  Bool isStored = triangle == Triangle::Upper ? entry.isUpper() : !entry.isUpper();
  return select(entry.isDiagonal(), getRealPart(x).to(x.getType()),
                select(isStored, x, 0));
}

/// The power of two of each matrix's largest entry, or infinity.
static Value findUnits(Builder &b, const SquareProblem &problem) {
  Type real = getComputeType(problem.values);
  Value units = allocate(getSize(b, problem.a, 0), real);
  linalg::FillOp::create(b, getNumber(b, units, 0), units);
  Value a = problem.triangle == Triangle::Both ? getByRows(b, problem.a)
                                               : problem.a;
  forEachEntry(b, a, units, [&](const Entry &entry) {
    Number x = read(entry, problem.triangle), largest = x.constant(0);
    for (Number part : getParts(x))
      largest = select(part > largest, part,
                       select(-part > largest, -part, largest));
    return max(entry.getNumber(1),
               select(isFinite(x), ColumnScale::of(largest).backward, INFINITY));
  });
  return units;
}

/// A column-major copy of the whole matrix, over its unit. One that is not
/// finite becomes all NaN.
static void copyScaled(Builder &b, const SquareProblem &problem, Value units,
                       Value transposed) {
  SmallVector<Value> inputs{getTranspose(b, problem.a), units};
  if (problem.triangle != Triangle::Both)
    inputs.push_back(problem.a);
  forEachEntry(b, inputs, transposed, [&](const Entry &entry) {
    Number x = entry.getNumber(0), unit = entry.getNumber(1);
    if (problem.triangle != Triangle::Both) {
      Number mirrored = conj(entry.getNumber(2));
      x = problem.triangle == Triangle::Lower
              ? select(entry.isUpper(), x, mirrored)
              : select(entry.isUpper(), mirrored, x);
      x = select(entry.isDiagonal(), getRealPart(x).to(x.getType()), x);
    }
    return x * select(isFinite(unit), ColumnScale::of(unit).forward,
                      getNaN(unit));
  });
}

static void applyInPlace(Builder &b, Value h, Value tau, Value vectors) {
  ApplyQOp::create(b, TypeRange(), h, tau, vectors, vectors, /*right=*/false,
                   /*transpose=*/false, ArrayAttr());
}

static void solveSquare(Builder &b, const SquareProblem &problem, Int order) {
  b.when(order > 0, [&] {
    bool isGeneral = problem.triangle == Triangle::Both;
    Type element = getComputeType(problem.a), real = getPartType(element);
    Int batch = getSize(b, problem.a, 0);
    Value units = findUnits(b, problem);
    Value transposed = allocate({batch, order, order}, element);
    copyScaled(b, problem, units, transposed);

    Value h = getTranspose(b, transposed);
    Value d = allocate({batch, order}, real), e = allocate({batch, order}, real);
    Value tau = allocate({batch, order}, element);
    Value rowTau = isGeneral ? allocate({batch, order}, element) : Value();
    CondenseOp::create(b, h, d, e, tau, rowTau, problem.schedule);
    DiagonalizeOp::create(b, d, e, units, problem.values, problem.v, problem.u,
                          isGeneral);
    if (problem.u)
      applyInPlace(b, h, tau, problem.u);
    if (problem.v) {
      // These reflectors leave the first row alone.
      Span below{b.index(1), order - 1}, reflectors = Span::first(below.size);
      applyInPlace(b, getWindow(isGeneral ? transposed : h, {below, reflectors}),
                   getWindow(isGeneral ? rowTau : tau, reflectors),
                   getWindow(problem.v, {below, Span::first(order)}));
    }
    deallocate(b, {units, transposed, d, e, tau, rowTau});
  });
}

/// With A = Q R, the SVD is that of R, with Q in front of its U.
static void solveTall(Builder &b, const SquareProblem &problem) {
  Ints sizes = getSizes(b, problem.a);
  Int batch = sizes[0], order = sizes[2];
  Type element = getComputeType(problem.a);
  Value h = allocate(sizes, element), tau = allocate({batch, order}, element);
  SquareProblem ofR = problem;
  ofR.a = allocate({batch, order, order}, element);
  QrOp::create(b, TypeRange(), problem.a, h, tau, PrecisionAttr(), ArrayAttr())
      .setPrecision(Precision::Full);
  ExtractROp::create(b, TypeRange(), h, ofR.a, /*complete=*/false,
                     /*positive=*/false);
  if (problem.u) {
    forEachEntry(b, {}, problem.u, [&](const Entry &entry) {
      return select(entry.isDiagonal(), entry.b.real(element, 1), 0);
    });
    ofR.u = getWindow(problem.u, {Span::first(order), Span::first(order)});
  }
  solveSquare(b, ofR, order);
  if (problem.u)
    applyInPlace(b, h, tau, problem.u);
  deallocate(b, {h, tau, ofR.a});
}

/// The transpose of U S VH is VH^T S U^T.
static void solveSingular(Builder &b, Value a, Value s, Value u, Value vh,
                          SharedColumnsAttr schedule) {
  Int m = getSize(b, a, 1), n = getSize(b, a, 2);
  SquareProblem problem{
      a, Triangle::Both, s, vh ? getTranspose(b, vh) : Value(), u, schedule};
  auto solveWide = [&] {
    solveTall(b, {getTranspose(b, a), Triangle::Both, s, u, problem.v, schedule});
  };
  b.when(
      m > n, [&] { solveTall(b, problem); },
      [&] { b.when(m < n, solveWide, [&] { solveSquare(b, problem, n); }); });
}

template <typename OpTy>
static void solveHermitian(Builder &b, OpTy op, Value v) {
  solveSquare(b,
              {op.getA(), op.getUpper() ? Triangle::Upper : Triangle::Lower,
               op.getW(), v, /*u=*/Value(), op.getScheduleAttr()},
              getSize(b, op.getA(), 2));
}

bool expand(Builder &b, EighOp op) {
  solveHermitian(b, op, op.getV());
  return true;
}

bool expand(Builder &b, EigvalshOp op) {
  solveHermitian(b, op, /*v=*/Value());
  return true;
}

bool expand(Builder &b, SvdOp op) {
  solveSingular(b, op.getA(), op.getS(), op.getU(), op.getVh(),
                op.getScheduleAttr());
  return true;
}

bool expand(Builder &b, SvdvalsOp op) {
  solveSingular(b, op.getA(), op.getS(), /*u=*/Value(), /*vh=*/Value(),
                op.getScheduleAttr());
  return true;
}

} // namespace mlir::kx

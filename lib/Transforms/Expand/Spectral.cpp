//===- Spectral.cpp - Eigenvalues and the SVD, as stages ------------------===//
//
// Reflectors condense a square matrix to a real tridiagonal or bidiagonal one.
// That is diagonalized, and the reflectors turn its vectors into the matrix's.
//
//===----------------------------------------------------------------------===//

#include "Entries.h"
#include "Expansions.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"
#include "Kx/Planning/PlanQr.h"
#include "Tile/Products.h"
#include "Tile/Slices.h"
#include "Tile/Views.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <cmath>

namespace mlir::kx {

namespace {

/// Which entries of a square matrix are read.
enum class Triangle { Lower, Upper, Both };

/// The operands of a problem that is square, or small and tall. V and U may be
/// null.
struct SpectralProblem {
  Value a;
  Triangle triangle;
  Value values;
  /// The eigenvectors, or the transpose of VH.
  Value v, u;
  SharedColumnsAttr schedule;
};

/// The shape of the matrices of an SVD, as they are solved.
struct Aspect {
  Bool isWide, isSmall, needsQr;
  Int rows, order;
};

} // namespace

/// The entry of `a` that `entry` has first, or 0 if that is not to be read.
static Number read(const Entry &entry, Triangle triangle) {
  Number x = entry.getNumber(0);
  if (triangle == Triangle::Both)
    return x;
  Bool isStored =
      triangle == Triangle::Upper ? entry.isUpper() : !entry.isUpper();
  return select(entry.isDiagonal(), getRealPart(x).to(x.getType()),
                select(isStored, x, 0));
}

/// The power of two of each matrix's largest entry, or infinity.
static Value findUnits(Builder &b, const SpectralProblem &problem) {
  Type real = getComputeType(problem.values);
  Value units = allocate(getSize(b, problem.values, 0), real);
  linalg::FillOp::create(b, getNumber(b, units, 0), units);
  Value a =
      problem.triangle == Triangle::Both ? getByRows(b, problem.a) : problem.a;
  forEachEntry(b, a, units, [&](const Entry &entry) {
    Number x = read(entry, problem.triangle), largest = x.constant(0);
    for (Number part : getParts(x))
      largest =
          select(part > largest, part, select(-part > largest, -part, largest));
    return max(
        entry.getNumber(1),
        select(isFinite(x), ColumnScale::of(largest).backward, INFINITY));
  });
  return units;
}

/// A column-major copy of the whole matrix, over its unit. One that is not
/// finite becomes all NaN.
static void copyScaled(Builder &b, const SpectralProblem &problem, Value units,
                       Value transposed) {
  SmallVector<Value> inputs{getTranspose(b, problem.a), units};
  if (problem.triangle != Triangle::Both)
    inputs.push_back(problem.a);
  forEachEntry(b, inputs, transposed, [&](const Entry &entry) {
    Number x = entry.getNumber(0), unit = entry.getNumber(1);
    if (problem.triangle != Triangle::Both) {
      Number mirrored = conj(entry.getNumber(2));
      x = problem.triangle == Triangle::Lower ? entry.getHermitian(x, mirrored)
                                              : entry.getHermitian(mirrored, x);
    }
    return x *
           select(isFinite(unit), ColumnScale::of(unit).forward, getNaN(unit));
  });
}

/// The vectors of a condensed matrix have entries of every magnitude, of which
/// the small ones do not matter.
static void applyInPlace(Builder &b, Value h, Value tau, Value vectors) {
  ApplyQOp::create(b, TypeRange(), h, tau, vectors, vectors, /*right=*/false,
                   /*transpose=*/false, ArrayAttr(), PrecisionAttr())
      .setPrecision(Precision::Normwise);
}

static void solveInStages(Builder &b, const SpectralProblem &problem,
                          Int order) {
  bool isGeneral = problem.triangle == Triangle::Both;
  Type element = getComputeType(problem.a), real = getPartType(element);
  Int batch = getSize(b, problem.values, 0);
  Value units = findUnits(b, problem);
  Value transposed = allocate({batch, order, order}, element);
  copyScaled(b, problem, units, transposed);

  Value h = getTranspose(b, transposed);
  Value d = allocate({batch, order}, real), e = allocate({batch, order}, real);
  Value tau = allocate({batch, order}, element);
  Value rowTau = isGeneral ? allocate({batch, order}, element) : Value();
  CondenseOp::create(b, h, d, e, tau, rowTau, /*room=*/Value(),
                     problem.schedule);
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
}

static void solveProblem(Builder &b, const SpectralProblem &problem,
                         Int order) {
  b.when(
      order > kMaxSmallSpectrum, [&] { solveInStages(b, problem, order); },
      [&] {
        b.when(order > 0, [&] {
          SolveSpectrumOp::create(
              b, problem.a, problem.values, problem.v, problem.u,
              /*room=*/Value(), problem.triangle == Triangle::Both,
              problem.triangle == Triangle::Upper, ArrayAttr());
        });
      });
}

/// As a constant, if the function's bounds tell it.
static Bool decide(Bool condition) {
  std::optional<bool> known = decideByBounds(condition.getValue());
  return known ? condition.getBuilder().boolean(*known) : condition;
}

static Aspect getAspect(Builder &b, Value a) {
  Int m = getSize(b, a, 1), n = getSize(b, a, 2);
  Bool isWide = decide(m < n);
  Int rows = select(isWide, n, m), order = select(isWide, m, n);
  Bool isSmall = decide(rows <= kMaxSmallSpectrum) & decide(order > 0);
  return {isWide, isSmall, !isSmall & (isWide | decide(m > n)), rows, order};
}

/// A tall matrix is Q R, so its SVD is that of R, with Q in front of U. A wide
/// one is solved as its transpose, which is VH^T S U^T.
static void solveSingular(const Aspect &aspect, Value given, Value givenU,
                          Value s, Value vh, SharedColumnsAttr schedule) {
  auto [isWide, isSmall, needsQr, rows, order] = aspect;
  Builder &b = order.getBuilder();
  Value a = selectMatrices(isWide, getTranspose(b, given), given), u, v;
  if (vh) {
    Value turned = getTranspose(b, vh);
    u = selectMatrices(isWide, turned, givenU);
    v = selectMatrices(isWide, givenU, turned);
  }
  if (needsQr.isNever())
    return solveProblem(b, {a, Triangle::Both, s, v, u, schedule}, order);

  Type element = getComputeType(a);
  Int batch = getSize(b, given, 0), columns = select(needsQr, order, 0);
  Value h = allocate({batch, rows, columns}, element);
  Value tau = allocate({batch, columns}, element);
  // V is not written before R has been read.
  Value r = v ? getTranspose(b, v) : allocate({batch, order, columns}, element);
  b.when(needsQr, [&] {
    QrOp::create(b, TypeRange(), a, h, tau, PrecisionAttr(), ArrayAttr())
        .setPrecision(Precision::Normwise);
    ExtractROp::create(b, TypeRange(), h, r, /*complete=*/false,
                       /*positive=*/false);
    if (u)
      forEachEntry(b, {}, u, [&](const Entry &entry) {
        return select(entry.isDiagonal(), entry.b.real(element, 1), 0);
      });
  });
  auto getLeading = [&](int dimension) {
    return Span::first(select(needsQr, order, getSize(b, u, dimension)));
  };
  solveProblem(b,
               {selectMatrices(needsQr, r, a), Triangle::Both, s, v,
                u ? getWindow(u, {getLeading(1), getLeading(2)}) : Value(),
                schedule},
               order);
  if (u)
    b.when(needsQr, [&] { applyInPlace(b, h, tau, u); });
  deallocate(b, {h, tau, v ? Value() : r});
}

/// How many matrices keep the temporaries of an SVD within four times all of A,
/// and some more.
static Int countAffordable(const Aspect &aspect, Int batch, Type element,
                           bool hasVectors) {
  constexpr int64_t kTimesInput = 4;
  // The real square matrices of the levels, for U and V together and with their
  // padding. Those of a block of reflectors, beside its V. All the vectors.
  constexpr int64_t kSquaresOfLevels = 6, kSquaresOfBlock = 4,
                    kBytesOfColumn = 256;
  Int entries = aspect.rows * aspect.order,
      square = aspect.order * aspect.order;
  // The split form has the most padding. It takes two halves for each entry.
  Int block = (getSplitLength(aspect.rows) + kSplitTile) / 2 *
                  ceilDiv(aspect.order, kSplitWidth) +
              square * kSquaresOfBlock;
  Int levels = square * (kSquaresOfLevels / countParts(element));
  // Without vectors, R needs a place of its own, and only a QR has blocks.
  Int elements = hasVectors
                     ? select(aspect.needsQr, entries, 0) + max(block, levels)
                     : select(aspect.needsQr, entries + square + block, 0);
  Int bytes = (square + elements) * getElementBytes(element) +
              aspect.order * kBytesOfColumn;
  Int allowed =
      batch * entries * (kTimesInput * getElementBytes(element)) + kSpareBytes;
  return max(select(aspect.isSmall, batch, allowed / max(bytes, 1)), 1);
}

template <typename OpTy>
static void solveHermitian(Builder &b, OpTy op, Value v) {
  solveProblem(b,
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

/// Runs `solve` on each slice of an SVD's batch.
template <typename OpTy>
static void solveInSlices(OpTy op, const Aspect &aspect,
                          function_ref<void(OpTy)> solve) {
  if (aspect.isSmall.isAlways())
    return solve(op);
  Int batch = getSize(aspect.rows.getBuilder(), op.getA(), 0);
  forEachSlice(op,
               countAffordable(aspect, batch, getComputeType(op.getA()),
                               /*hasVectors=*/std::is_same_v<OpTy, SvdOp>),
               solve);
}

bool expand(Builder &b, SvdOp op) {
  Aspect aspect = getAspect(b, op.getA());
  solveInSlices<SvdOp>(op, aspect, [&](SvdOp part) {
    solveSingular(aspect, part.getA(), part.getU(), part.getS(), part.getVh(),
                  op.getScheduleAttr());
  });
  return true;
}

bool expand(Builder &b, SvdvalsOp op) {
  Aspect aspect = getAspect(b, op.getA());
  solveInSlices<SvdvalsOp>(op, aspect, [&](SvdvalsOp part) {
    solveSingular(aspect, part.getA(), /*givenU=*/Value(), part.getS(),
                  /*vh=*/Value(), op.getScheduleAttr());
  });
  return true;
}

} // namespace mlir::kx

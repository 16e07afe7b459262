//===- GramFactors.cpp - Reflectors from a Gram matrix --------------------===//
//
// Householder's method gives A - (R; 0) = V K, with K upper triangular, and R
// is the Cholesky factor of A^T A up to the signs of its rows. So an LU
// factorization of A1 - R, which picks each sign as larfg does, gives V1 and K.
// LAPACK's orhr_col rests on the same identity.
//
// Cholesky, LU and the triangular solves each run in a warp of their own, a few
// steps behind the one whose rows they read. A step avoids branches, also at
// the price of equal stores by all lanes: they would keep a whole row in
// registers.
//
//===----------------------------------------------------------------------===//

#include "GramFactors.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/Math.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

static constexpr int kOrder = kGramColumns;
static constexpr int64_t kSquare = int64_t{kOrder} * GramFactors::kStride;
static constexpr int kPadded = kOrder + 1;

/// The warps that run each recurrence. The LU, the slowest, has a scheduler to
/// itself.
static constexpr int64_t kCholesky = 0, kLu = 1, kM = 2, kU = 3, kT = 4;
static constexpr int kRoles = 5;
/// The roles meet at a barrier after so many steps.
static constexpr int kStageSteps = 2;
/// The last role starts three stages after the first.
static constexpr int kStages = kOrder / kStageSteps + 3;
/// Loops get shorter by this many registers at a time.
static constexpr int kLengthStep = 8;

/// Errors of 2^-53 in the Gram matrix grow by the square of the condition
/// number. Below this square they stay under f32's.
static constexpr double kMaxSquaredCondition = 0x1p30;
/// In f64 they must hardly grow. The measure is 32^2 for orthogonal columns.
static constexpr double kMaxSquaredConditionF64 = 32 * 56;
/// Beyond this, A R^-1 would be no better than A.
static constexpr double kMaxToPrecondition = 0x1p56;
/// Of an f64 column, so that no step overflows or underflows.
static constexpr double kMaxSquaredNorm = 0x1p300;
/// With a margin, those errors relative to a column's squared norm.
static constexpr double kGramError = 0x1p-44;

/// Stands in for a zero column's squared norm. No column that passes
/// has so small a one.
static constexpr double kZeroPivot = 0x1p-400;

GramFactors::GramFactors(const Team &team, Ptr work, Type element)
    : b(work.getBuilder()), team(team), element(element), lane(getLaneIndex(b)),
      warp(team.getWarp()), isTriangular(b.boolean(false)),
      hasKeptR(isTriangular),
      gram(team.allocate(b.getF64Type(), kGramElements)),
      top(team.allocate(element, kOrder * kOrder, SharedTile::kLineBytes),
          kOrder, kOrder, /*unit=*/4),
      pivots(team.allocate(b.getF64Type(), kOrder)),
      scales(team.allocate(b.getF64Type(), 2 * kOrder)),
      norms(team.allocate(b.getF64Type(), 2)), schur(work), k(schur + kSquare),
      x(k + kSquare), m(x + kSquare), u(m + kSquare),
      t(team.allocate(b.getF64Type(), kGramElements)),
      keptR(team.allocate(b.getF64Type(),
                          element.isF64() ? kSquare + kOrder : 0)) {}

Ptr GramFactors::getGram(Int row, Int column) const {
  return gram + (row * kPadded + column);
}

Number GramFactors::loadTop(Int row, Int column) const {
  return top.at(top.locate(row, column)).load();
}

Bool GramFactors::isZero(Int column) const {
  return getGram(column, column).load() == kZeroPivot;
}

/// Subtracts a multiple of `row` and drops the first entry, so that a rolled
/// loop finds the next pivot in the same register.
static void eliminate(Registers<Number> &column, ArrayRef<Number> row,
                      Number factor) {
  for (int i = 1; i < static_cast<int>(row.size()); ++i)
    column(i - 1) = fma(row[i], -factor, column(i));
}

/// Lane c has column c of the Schur complement S. Row j of R is that of S over
/// the root of its diagonal entry; `pivots` gets the inverse roots.
void GramFactors::stepCholesky(Column &column, Int j, int length) {
  (getRow(schur, j) + ((lane - j) & (kOrder - 1))).store(column(0));
  syncWarp(b);
  Numbers row = getRow(schur, j).loadVector(length);
  eliminate(column, row, column(0) * estimateReciprocal(row[0]));
  (pivots + j).store(estimateInverseRoot(row[0]));
}

/// Lane c has column c of A1, as the reflectors so far have left it. Row j of K
/// is what reflector j takes from that row, and row j of X is its column j.
/// `scales` gets -1 / beta and 1 / (alpha - beta).
void GramFactors::stepLu(Column &column, Int j, int length) {
  Int place = (lane - j) & (kOrder - 1);
  Number alpha = shuffle(column(0), j);
  Number scale = copySign((pivots + j).load(), alpha);
  Number inverseHead =
      estimateReciprocal(fma(getRow(schur, j).load(), scale, alpha));
  Number taken = fma((getRow(schur, j) + place).load(), scale, column(0));
  b.when(lane == j, [&] {
    getRow(x, j).storeVector(
        ArrayRef<Number>(column.read()).take_front(length));
  });
  syncWarp(b);
  eliminate(column, getRow(x, j).loadVector(length), taken * inverseHead);
  (getRow(k, j) + place).store(taken);
  (scales + 2 * j).storeVector(Numbers{scale, inverseHead});
}

/// Lane i finds entry (i, j) of M = I K^-1, U = K R^-1 or T = -U V1^-T.
Number GramFactors::stepSolve(Column &row, Int j, int length) {
  Bool isM = warp == kM, isU = warp == kU;
  Numbers pair = (scales + 2 * j).loadVector(2);
  Int i = min(lane, j);
  Number given =
      select(warp == kT, getRow(u, j) + i, getRow(k, i) + (j - i)).load();
  Number unit = select(lane == j, given.constant(1), 0);
  Number rest =
      select((lane <= j) & !isM, given, select(isM, unit, 0)) + row(0);
  Ptr triangle = select(isM, k, select(isU, schur, x));
  eliminate(row, getRow(triangle, j).loadVector(length),
            rest * select(isU, pair[0] * pair[0], pair[1]));
  Number entry = rest * select(isM, pair[1], -select(isU, pair[0], 1));
  Int stride = select(warp == kT, b.i32(kPadded), kStride);
  (select(isM, m, select(isU, u, t)) + (j * stride + lane)).store(entry);
  return entry;
}

/// Runs all the steps, `lag` stages after the first role.
void GramFactors::runSteps(int lag, function_ref<void(Int, int)> step) {
  for (int stage = 0; stage < lag; ++stage)
    endStage();
  for (int begin = 0; begin < kOrder; begin += kLengthStep)
    b.forRange(b.i32(begin), b.i32(begin + kLengthStep), b.i32(kStageSteps),
               [&](Int j) {
                 for (int i = 0; i < kStageSteps; ++i)
                   step(j + i, kOrder - begin - i);
                 endStage();
               });
}

/// The warps with no role attend too. That takes no time, and without them
/// racecheck reports hazards across the block barriers that follow.
void GramFactors::endStage() { syncWarps(b.i32(2), kGramWarps); }

void GramFactors::runCholesky() {
  Ptr diagonal = getGram(lane, lane);
  diagonal.storeIf(diagonal.load() == 0, b.real(b.getF64Type(), kZeroPivot));
  Column column(kOrder, 1, b.real(b.getF64Type(), 0));
  for (int i = 0; i < kOrder; ++i)
    column(i) = getGram(b.i32(i), lane).load();
  runSteps(0, [&](Int j, int length) { stepCholesky(column, j, length); });
  for (int stage = 0; stage < 3; ++stage)
    endStage();
}

void GramFactors::runLu() {
  Column column(kOrder, 1, b.real(b.getF64Type(), 0));
  for (int i = 0; i < kOrder; ++i)
    column(i) = loadTop(b.i32(i), lane).to(b.getF64Type());
  runSteps(1, [&](Int j, int length) { stepLu(column, j, length); });
  for (int stage = 0; stage < 2; ++stage)
    endStage();
}

void GramFactors::runSolve() {
  Var<Number> squares = b.real(b.getF64Type(), 0);
  Column row(kOrder, 1, squares);
  // T is one more stage behind, and has its last one after the others.
  Bool isT = warp == kT;
  b.when(isT, [&] { endStage(); });
  runSteps(2, [&](Int j, int length) {
    Number entry = stepSolve(row, j, length);
    squares = fma(entry, entry, squares);
  });
  b.when(!isT, [&] {
    // The squared norms of D M and U.
    Number total = squares * select(warp == kM, getGram(lane, lane).load(), 1);
    total = combineLanes(total, kWarpSize);
    (norms + (warp - kM)).storeIf(lane == 0, total);
    endStage();
  });
}

/// R^-1 = M U bounds the condition number of A with unit columns.
Number GramFactors::getCondition() const {
  Numbers squares = norms.loadVector(2);
  return squares[0] * squares[1];
}

/// Of the lane's column. Underflow could make one look zero.
Bool GramFactors::isInRange(Int columns) const {
  if (!element.isF64())
    return b.boolean(true);
  Number squares = getGram(lane, lane).load();
  return (lane >= columns) |
         ((squares > 1 / kMaxSquaredNorm) & (squares < kMaxSquaredNorm));
}

Bool GramFactors::isAccurate(Int columns) const {
  Number condition = getCondition();
  // tau must be 0 if nothing is below the diagonal, which rounding would hide.
  Number cosine = getRow(x, lane).load() * (pivots + lane).load();
  Bool isClear =
      fma(-cosine, cosine, cosine.constant(1)) > condition * kGramError;
  // A zero column leaves its row of R to the others, so they must be zero too.
  Bool hasGap = isZero(max(lane - 1, 0)) & !isZero(lane);
  double limit =
      element.isF64() ? kMaxSquaredConditionF64 : kMaxSquaredCondition;
  return !anyLane((!(isClear & (condition < limit) & isInRange(columns))) |
                  hasGap);
}

Bool GramFactors::solve(Int columns) {
  isTriangular = (!anyLane(getBelowFlag().load() != 0)) & !hasKeptR;
  Var<Bool> succeeded = isTriangular;
  b.when(!isTriangular, [&] {
    b.when(warp == kCholesky, [&] { runCholesky(); });
    b.when(warp == kLu, [&] { runLu(); });
    b.when((warp == kM) | (warp == kU) | (warp == kT), [&] { runSolve(); });
    b.when(warp >= kRoles,
           [&] { b.forRange(b.i32(kStages), [&](Int) { endStage(); }); });
    team.sync();
    succeeded = isAccurate(columns);
  });
  return succeeded;
}

Bool GramFactors::tryToPrecondition(Bool isWanted, Int columns) {
  Var<Bool> helps = b.boolean(false);
  b.when(isWanted & !hasKeptR, [&] {
    helps =
        !anyLane(!(isInRange(columns) & (getCondition() < kMaxToPrecondition)));
  });
  b.when(helps, [&] {
    b.forRange(warp, b.i32(kOrder), team.getWarps(), [&](Int j) {
      Number entry = (getRow(schur, j) + lane).load() * (pivots + j).load();
      (getRow(keptR, j) + lane).store(entry);
      (keptR + kSquare + j).storeIf(lane == 0, 1 / entry);
    });
    team.sync();
    b.when(warp == kGramWarps - 1, [&] { precondition(top); });
    hasKeptR = b.boolean(true);
  });
  return helps;
}

/// By substitution, a row to a lane: a product with the inverse would leave a
/// residual that grows with the condition number.
void GramFactors::precondition(const SharedTile &rows) const {
  Column row(kOrder, 1, keptR.getZero());
  Numbers entries;
  for (int j = 0; j < kOrder; j += 4)
    entries.append(rows.at(rows.locate(lane, b.i32(0)), 0, j).loadVector(4));
  row.assign(entries);
  for (int begin = 0; begin < kOrder; begin += kLengthStep)
    b.forRange(b.i32(begin), b.i32(begin + kLengthStep), b.i32(1), [&](Int j) {
      Number entry = row(0) * (keptR + kSquare + j).load();
      rows.at(rows.locate(lane, j)).store(entry);
      eliminate(row, getRow(keptR, j).loadVector(kOrder - begin), entry);
    });
  syncWarp(b);
}

/// An entry of R on or above its diagonal, short of its row's scale.
Number GramFactors::loadR(Int row, Int column) const {
  Var<Number> entry = keptR.getZero();
  b.when(
      hasKeptR,
      [&] {
        b.forRange(row, column + 1, b.i32(1), [&](Int j) {
          entry = fma((getRow(schur, row) + (j - row)).load(),
                      (getRow(keptR, j) + (column - j)).load(), entry);
        });
      },
      [&] { entry = (getRow(schur, row) + (column - row)).load(); });
  return entry;
}

/// Zero if reflector `column` is the identity.
Number GramFactors::maskReflector(Int column, Number value) const {
  return select(!(isTriangular | isZero(column)), value, 0);
}

Number GramFactors::getH(Int row, Int column) const {
  Bool isR = row <= column;
  Int j = min(row, column);
  Number entry =
      select(isR, -loadR(j, column), (getRow(x, j) + (row - j)).load()) *
      (scales + 2 * j + select(!isR, b.i32(1), 0)).load();
  return select(isTriangular, loadTop(row, column),
                maskReflector(column, entry).to(element));
}

Number GramFactors::getT(Int row, Int column) const {
  return maskReflector(column, (t + (column * kPadded + row)).load())
      .to(element);
}

} // namespace mlir::kx

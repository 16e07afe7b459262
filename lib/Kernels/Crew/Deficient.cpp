//===- Deficient.cpp - Least squares where the rank's test fails ----------===//
//
// S is A, or A^H if A is wide. Pivoting picks as many of its columns
// as its rank. Scaled to norm 1 they are the *basis* F, and the *dependence* G
// says how each column of S is made of them: S = F G^H. Both have full rank, so
// the shortest solution takes one ordinary least-squares problem and one that
// has exact solutions:
//
//   A = F G^H:  w minimises F w - b, and x is the shortest with G^H x = w.
//   A = G F^H:  the same, with F and G exchanged.
//
// If A is tall and lacks few columns, its *null space* is smaller than G, and
// takes G's place: x is any solution, less its projection on that space.
//
//===----------------------------------------------------------------------===//

#include "Deficient.h"

#include "HeavyRows.h"
#include "SetAside.h"

namespace mlir::kx::loops {

/// In eps. A smaller part of a dependence is rounding, and is dropped. If it
/// stayed, a large dependent column could take over the work of a small sound
/// one, which it cannot do.
static constexpr double kNoise = 32;
/// In eps. A blocked QR of a low rank leaves more in R than the rank's test
/// allows, as its later reflectors are nearly parallel. So R cannot vouch for a
/// column of which less than this is left.
static constexpr double kNoiseOfR = 512;
/// The columns may keep their order only if the rank is beyond doubt: each one
/// of the basis passes the test by this factor.
static constexpr double kGap = 64;
/// The others' coefficients also have at most this norm. Pivoting would find a
/// better basis, if they were larger.
static constexpr double kMostCoefficients = 16;

namespace {

/// The factorizations, in their order.
enum Pass : uint8_t {
  /// Of S with its heavy rows scaled down, if it has any, and with no pivots.
  /// It finds the first dependent column.
  kSecondLook,
  /// Of R, with no pivots but with the columns that seem dependent set aside.
  /// It takes few steps, and often finds the rank and the basis.
  kInOrder,
  /// Otherwise these are found with pivots: on the first matrix, or else on S.
  kRanking,
  /// The same on S itself, if R has stood for it and has left a doubt.
  kRankingAgain,
  /// Of G, or of the null space.
  kDependence,
  /// Of the basis with its heavy rows as they are, if it has any.
  kWeightedBasis,
  kPasses
};

/// Where things are in the room, in bytes. F comes first.
struct RoomLayout {
  RoomLayout(Int length, Int order, int elementBytes)
      : dependence(Pivoted::countBytes(length, order, elementBytes)),
        chosen(dependence + Pivoted::countBytes(order, order, elementBytes)),
        norms(chosen + roundUp(order * CrewMemory::kIndexBytes, elementBytes)),
        weights(norms + order * elementBytes),
        end(weights + length * elementBytes) {}

  Int dependence, chosen, norms, weights, end;
};

/// One problem's matrices, without what pads the columns of S.
struct Problem {
  Problem(CrewMemory &memory, CompleteLstsqOp op);

  Matrix s, b, r, d, x;
};

class Deficient {
public:
  Deficient(Crew &crew, CrewMemory &memory, CompleteLstsqOp op,
            const Problem &problem);

  /// Rewrites X, `info` and D. Returns the rank, or -1 if A is not finite.
  Int solve();

private:
  Pivoted getFactors(Bool isDependence, Int columns) const;
  Bool prefersNullSpace();
  void load(Int pass, const Pivoted &factors);
  void loadDependence(const Pivoted &factors);
  Int findDependent(const Pivoted &f, Int count, Number clear);
  void takeBasis(const Pivoted &f);
  void judge(Int pass, const Pivoted &f, Int steps);
  void factor(Int pass);
  void solveSide(Crew &part, Int side);

  Crew &crew;
  CrewMemory &memory;
  CompleteLstsqOp op;
  Builder &b;
  const KxElement &element;
  const Problem &problem;
  const Matrix &s;
  RoomLayout layout;
  /// The columns of S in the order of their choice, and their norms.
  Indices chosen;
  Vector norms;
  HeavyRows heavy;
  /// Otherwise R and Q^H B stand for A and B.
  Var<Bool> readsA;
  Var<Bool> isInDoubt, isInOrder, hasNullSpace;
  Number rcond;
  /// The last one is the number of steps in the factors of the dependence.
  Var<Int> info, rank, dependenceSteps;
  Var<Bool> isFinite;
};

} // namespace

Problem::Problem(CrewMemory &memory, CompleteLstsqOp op)
    : s(memory.getMatrix(op.getA())), b(memory.getMatrix(op.getB())),
      r(memory.getMatrix(op.getR())), d(memory.getMatrix(op.getD())),
      x(memory.getMatrix(op.getX())) {
  if (op.getWide())
    s = s.adjoint();
  if (!op.getOrder())
    return;
  Int order = memory.getIndices(op.getOrder())(s.columns.constant(0));
  s.columns = max(min(order, s.columns), 0);
  if (op.getWide())
    b.rows = d.rows = s.columns;
  else
    x.rows = s.columns;
}

Deficient::Deficient(Crew &crew, CrewMemory &memory, CompleteLstsqOp op,
                     const Problem &problem)
    : crew(crew), memory(memory), op(op), b(crew.getBuilder()),
      element(getElement(op.getA().getType())), problem(problem), s(problem.s),
      layout(s.rows, s.columns, element.bytes),
      chosen(memory.getIndexRoom(layout.chosen)),
      norms(memory.getRoomForReals(layout.norms)),
      heavy(HeavyRows::find(crew, s, memory.getRoomForReals(layout.weights))),
      readsA(heavy.exist | b.boolean(op.getWide())),
      isInDoubt(b.boolean(false)), isInOrder(isInDoubt),
      hasNullSpace(isInDoubt), rcond(memory.getScalar(op.getRcond())),
      info(memory.getIndices(op.getInfo())(s.rows.constant(0))),
      rank(s.columns), dependenceSteps(rank), isFinite(b.boolean(true)) {}

Pivoted Deficient::getFactors(Bool isDependence, Int columns) const {
  return {memory,
          select(isDependence, layout.dependence, 0),
          element.bytes,
          s.columns,
          select(readsA & !isDependence, s.rows, s.columns),
          columns};
}

static Number findLargest(Crew &crew, const Matrix &x) {
  return crew.findLargest(upTo(x.rows * x.columns), [&](Int i) {
    return x(i / x.columns, i % x.columns);
  });
}

void Deficient::load(Int pass, const Pivoted &factors) {
  b.when((pass <= kRankingAgain) & !readsA, [&] {
    factors.load(
        crew, [&](Int i, Int j) { return select(i <= j, problem.r(i, j), 0); });
  });
  b.when((pass <= kRankingAgain) & readsA,
         [&] { factors.load(crew, heavy.lightened); });
  b.when(pass == kWeightedBasis, [&] {
    factors.load(crew, [&](Int i, Int j) { return s(i, chosen(j)); });
  });
  b.when(pass == kDependence, [&] { loadDependence(factors); });
}

/// Its entries are ratios of the columns' norms, and the solution that it
/// shortens has B over such a norm. Those must be far from overflow.
Bool Deficient::prefersNullSpace() {
  if (op.getWide())
    return b.boolean(false);
  Number largest = crew.findLargest(upTo(s.columns), norms);
  largest = max(largest, findLargest(crew, problem.b));
  Number inverse =
      crew.findLargest(upTo(rank), [&](Int j) { return 1 / norms(j); });
  return (s.columns - rank < rank) &
         (largest * inverse < std::ldexp(1.0, element.bias / 2));
}

/// A column of zeros gives the null space nothing, as its unknown is 0 anyway.
void Deficient::loadDependence(const Pivoted &factors) {
  Pivoted f = getFactors(b.boolean(false), s.columns);
  Number one = crew.getReal(1);
  auto getShare = [&](Int j, Int c) {
    return conj(select(c >= rank, f[c](j), select(c == j, one, 0))) * norms(c);
  };
  auto getNull = [&](Int j, Int c) {
    Number norm = norms(rank + j), share = f[rank + j](c);
    return select(c < rank, share * (norm / norms(c)),
                  select((c == rank + j) & (norm != 0), -one, 0));
  };
  crew.divide(upTo(factors.columns), s.columns, [&](Crew &part, Int j) {
    part.forEach(upTo(s.columns), [&](Int c) {
      Var<Number> entry = b.real(crew.getType(), 0);
      b.when(
          hasNullSpace, [&] { entry = getNull(j, c); },
          [&] { entry = getShare(j, c); });
      return [&, value = Number(entry), row = chosen(c)] {
        factors[j].store(row, value);
      };
    });
  });
}

/// Turns the top of `column` into its coefficients on the first `count` columns
/// of `f`. Returns their norm, with a 1 for the column itself.
static Number express(Crew &part, const Pivoted &f, Int count,
                      const Vector &column) {
  f.solve(part, count, column);
  return sqrt(1 + part.sumSquares(upTo(count), column));
}

/// The rule of `kx.lstsq`, with exact norms: column j of R^-1 is the column's
/// coefficients and a 1, over its diagonal entry. Returns the number of columns
/// before the first dependent one, of the first `count`. Those that would fail
/// with `clear` for rcond leave a doubt.
Int Deficient::findDependent(const Pivoted &f, Int count, Number clear) {
  constexpr double kDoubtful = 1, kDependent = 2;
  Pivoted spare = getFactors(b.boolean(true), s.columns);
  crew.divide(upTo(count), s.columns, [&](Crew &part, Int j) {
    part.assign(upTo(j), spare[j], f[j]);
    part.sync();
    Number size = select(rcond > 0, express(part, f, j, spare[j]), 0);
    part.once([&] {
      Number left = abs(f.diagonal(j));
      f.keys.store(
          j, select(left > size * rcond,
                    select(!(left > size * clear), crew.getReal(kDoubtful), 0),
                    kDependent));
    });
  });
  Int first = crew.findPlaceOfLargest(upTo(max(count, 1)), f.keys);
  Int sound = select(f.keys(first) == kDependent, first, count);
  isInDoubt = !readsA & (crew.findLargest(upTo(sound), f.keys) > 0);
  return sound;
}

/// Leaves `f` as the factorization of F, with the coefficients of the other
/// columns beside it. Their `keys` are 0 if they allow the order to be kept.
void Deficient::takeBasis(const Pivoted &f) {
  crew.forEach(upTo(s.columns), [&](Int j) {
    Int column = f.order(j);
    return [&, j, column, norm = f.units(j)] {
      chosen.store(j, column);
      norms.store(j, norm);
      f.order.store(j, j);
    };
  });
  isFinite = crew.findLargest(upTo(s.columns), norms) < INFINITY;
  crew.divide({rank, s.columns}, rank, [&](Crew &part, Int j) {
    Vector column = f[j];
    Number left = sqrt(part.sumSquares({rank, s.columns}, column));
    Number size = express(part, f, rank, column);
    Number noise = size * (kNoise * element.getEpsilon());
    Bool isPlain = (left < size * rcond) & (size <= kMostCoefficients);
    part.once([&] { f.keys.store(j, select(!isPlain, crew.getReal(1), 0)); });
    part.assign(upTo(rank), column, [&](Int i) {
      Number coefficient = column(i);
      return select(abs(coefficient) > noise, coefficient, 0);
    });
  });
}

void Deficient::judge(Int pass, const Pivoted &f, Int steps) {
  Number clear = max(select(pass == kInOrder, rcond * kGap, 0),
                     kNoiseOfR * element.getEpsilon());
  Int sound = findDependent(f, steps, clear);
  info = select(pass != kSecondLook, info, (sound + 1) % (s.columns + 1));
  // A matrix that is reported lacks a column, even if it is on the border.
  rank = select(info > 0, min(sound, s.columns - 1), sound);
  takeBasis(f);
  b.when((pass == kInOrder) & (rank == steps) & !isInDoubt,
         [&] { isInOrder = crew.findLargest({rank, s.columns}, f.keys) == 0; });
}

void Deficient::factor(Int pass) {
  Bool judges = pass <= kRankingAgain, keepsOrder = pass == kInOrder;
  b.when(pass == kDependence, [&] { hasNullSpace = prefersNullSpace(); });
  Bool isNullSpace = (pass == kDependence) & hasNullSpace;
  Pivoted factors = getFactors(
      (pass == kDependence) | keepsOrder,
      select(judges, s.columns, select(isNullSpace, s.columns - rank, rank)));
  load(pass, factors);
  factors.scale(crew, /*normalizes=*/judges);

  Pivoted basis = getFactors(b.boolean(false), s.columns);
  Var<Int> steps = rank;
  b.when(
      keepsOrder & b.boolean(!op.getWide()),
      [&] {
        Number limit = max(rcond, element.getEpsilon()) * kMostCoefficients;
        steps = setAside(crew, {factors, problem.d}, limit, basis, problem.x);
      },
      [&] {
        Number floor = select(!isNullSpace, crew.getReal(-1), 0);
        steps = factors.factor(crew, {.normalizes = judges,
                                      .pivotsColumns = pass != kSecondLook,
                                      .pivotsRows = !judges,
                                      .floor = select(judges, rcond, floor)});
      });
  dependenceSteps = select(pass == kDependence, steps, dependenceSteps);
  b.when(judges, [&] { judge(pass, basis, steps); });
}

/// The rows of D from the rank on end up as the residual, rotated.
void Deficient::solveSide(Crew &part, Int side) {
  const Matrix &sides = problem.b, &all = problem.x;
  Vector d = problem.d.getColumn(side);
  Vector x = all.getColumn(side);
  b.when(readsA,
         [&] { part.assign(upTo(sides.rows), d, sides.getColumn(side)); });
  b.when(isInOrder, [&] { part.assign(upTo(all.rows), d, x); });
  part.sync();

  Pivoted first = getFactors(b.boolean(op.getWide()), rank);
  Pivoted second = getFactors(b.boolean(!op.getWide()), rank);
  auto getUnit = [&](const Pivoted &f, Int j) {
    Number unit = f.units(j);
    bool isBasis = (&f == &first) != op.getWide();
    return isBasis ? unit / norms(f.order(j)) : unit;
  };
  // Moves w between the orders of the columns.
  auto scatter = [&](const Vector &target, function_ref<Int(Int)> place,
                     Crew::Entries value) {
    part.forEach(upTo(rank), [&](Int j) {
      Int i = place(j);
      return [&, i, entry = value(j)] { target.store(i, entry); };
    });
    part.sync();
  };
  auto clear = [&](Int count) {
    part.assign(upTo(count), x, [&](Int) { return part.getReal(0); });
    part.sync();
  };
  auto project = [&] {
    clear(all.rows);
    scatter(
        x, [&](Int j) { return chosen(first.order(j)); },
        [&](Int j) {
          Number entry = d(j);
          return entry / first.units(j);
        });
    second.applySteps(part, dependenceSteps, x);
    clear(dependenceSteps);
  };
  auto solveExactly = [&] {
    scatter(x, first.order, [&](Int j) {
      Number entry = d(j);
      return entry / getUnit(first, j);
    });
    scatter(d, std::identity(), [&](Int j) {
      Number entry = x(second.order(j));
      return entry / getUnit(second, j);
    });
    second.solveTransposed(part, rank, d);
    part.assign(upTo(all.rows), x, [&](Int i) {
      return select(i < rank, d(min(i, s.columns - 1)), 0);
    });
    part.sync();
  };

  first.applySteps(part, select(!isInOrder, rank, 0), d);
  first.solve(part, rank, d);
  b.when(hasNullSpace, project, solveExactly);
  second.undoSteps(part, select(hasNullSpace, dependenceSteps, rank), x);
}

Int Deficient::solve() {
  // A loop, so that the code has only one factorization.
  b.forRange(b.i32(kPasses), [&](Int pass) {
    Bool isRepeated = (pass == kRankingAgain) & isInDoubt;
    Bool isWanted =
        ((pass == kInOrder) & !readsA) | (pass == kDependence) |
        ((pass == kRanking) & (info > 0) & !isInOrder) | isRepeated |
        (((pass == kSecondLook) | (pass == kWeightedBasis)) & heavy.exist);
    // The R of a nearly square matrix saves too little to risk a repeat.
    Bool skipsR = (pass == kRanking) & (2 * s.rows <= 3 * s.columns);
    readsA = readsA | isRepeated | (skipsR & isWanted);
    b.when(isWanted & isFinite, [&] { factor(pass); });
  });
  const Matrix &x = problem.x;
  // X may have served as room.
  b.when(!isFinite, [&] {
    crew.deal(upTo(x.rows * x.columns), [&](Int i) {
      x.store(i / x.columns, i % x.columns, b.real(crew.getType(), 0) * NAN);
    });
  });
  b.when(isFinite, [&] {
    crew.divide(upTo(x.columns), select(readsA, s.rows, s.columns),
                [&](Crew &part, Int side) { solveSide(part, side); });
    Number largest = findLargest(crew, x);
    crew.once([&] {
      memory.getIndices(op.getInfo())
          .store(info.constant(0),
                 select((info > 0) | (largest < INFINITY), info, -1));
    });
  });
  return select(isFinite, rank, -1);
}

Int countDeficientBytes(Int length, Int order, int elementBytes) {
  return RoomLayout(length, order, elementBytes).end;
}

void completeLstsq(Crew &crew, CrewMemory &memory, CompleteLstsqOp op) {
  Problem problem(memory, op);
  const Matrix &d = problem.d;
  Int zero = d.rows.constant(0);
  Var<Int> found = problem.s.columns;
  crew.getBuilder().when(memory.getIndices(op.getInfo())(zero) > 0, [&] {
    found = Deficient(crew, memory, op, problem).solve();
  });

  Int rank = max(found, 0);
  Range rest{select(found < 0, d.rows, rank), d.rows};
  crew.once([&] { memory.getIndices(op.getRank()).store(zero, rank); });
  crew.divide(upTo(d.columns), rest.end - rest.begin, [&](Crew &part, Int j) {
    Number squares = part.sumSquares(rest, d.getColumn(j));
    part.once([&] {
      memory.getVector(op.getResiduals())
          .store(j, select(found >= 0, squares, NAN));
    });
  });
}

} // namespace mlir::kx::loops

//===- FactorGram.cpp - Reflectors from a wide Gram matrix ----------------===//
//
// As in GramFactors.cpp, R is the Cholesky factor of G, and A1 - R = V1 K. Both
// factorizations here subtract multiples of one column from the later ones. The
// same steps turn the identity into the inverse of R, or of K, which grows in
// the rows that are done.
//
// The matrix is in the registers of a grid of 16 x 16 threads, which repeats
// over it. Each repeat is a *patch*.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Gram/WideGram.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Hardware/Math.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Qr/Gram/Limits.h"

namespace mlir::kx {

/// The side of the threads' grid.
static constexpr int kSide = kWideGramStep;
static_assert(kSide * kSide == kWideGramWarps * kWarpSize);

namespace {

class GramFactorization {
public:
  GramFactorization(const Team &team, const WideGramOptions &options,
                    const GramFactorOperands &operands);
  void run();

private:
  /// Is given a thread's columns of row j, from the patch with the diagonal on,
  /// and the pivot. Returns the multiples of column j that those columns lose.
  using Lead = function_ref<Numbers(Numbers row, Number pivot, Int j)>;
  using Visit = function_ref<void(Int row, Int column, Var<Number> &)>;

  Int getRow(int i) const { return down + int64_t{i} * kSide; }
  Int getColumn(int c) const { return across + int64_t{c} * kSide; }
  /// The first patch column that a patch row of a Hermitian matrix has.
  static int getFirst(int i, bool isHermitian) { return isHermitian ? i : 0; }
  /// The thread's columns of a row in memory, from a patch on.
  Numbers loadRow(Ptr row, int phase) const;
  void forEach(bool isHermitian, Visit visit);

  Int findOrder() const;
  void publish(int phase, Int step, bool isHermitian, Ptr row, Ptr column);
  void eliminate(bool isHermitian, Lead lead);
  Bool invertCholesky();
  Bool factorTop();
  void storeResults();

  Builder &b;
  const Team &team;
  const GramFactorOperands &operands;
  Type element, wide;
  int width, patches;
  Int down, across, n;
  /// The columns before the zero ones at the end.
  Int order;
  Registers<Number> x;
  /// Each step's row of G. Times `rowScales` these are R.
  Ptr u, rowScales;
  /// K's diagonal, and its inverse.
  Ptr heads, inverseHeads;
  /// What a step tells all threads. Two of each take turns.
  Ptr pivotRows, pivotColumns;
};

} // namespace

GramFactorization::GramFactorization(const Team &team,
                                     const WideGramOptions &options,
                                     const GramFactorOperands &operands)
    : b(team.getBuilder()), team(team), operands(operands),
      element(operands.a.getElementType()), wide(getWideType(element)),
      width(options.columns), patches(width / kSide),
      down(team.getThread() / kSide), across(team.getThread() % kSide),
      n(operands.g.columns.toI32()), order(findOrder()),
      x(patches, patches, b.real(wide, 0)),
      u(team.allocate(wide, width * width)),
      rowScales(team.allocate(b.getF64Type(), width)),
      heads(team.allocate(wide, width)),
      inverseHeads(team.allocate(wide, width)),
      pivotRows(team.allocate(wide, 2 * width)),
      pivotColumns(team.allocate(wide, 2 * width)) {}

/// Zero columns have no Q of their own, and in f64 underflow can feign them.
Int GramFactorization::findOrder() const {
  if (!operands.tau || getPartType(element).isF64())
    return n;
  Int last = b.i32(0);
  for (int first = 0; first < width; first += kWarpSize) {
    Int j = getLaneIndex(b) + first;
    last = select(operands.g.at(j, j).loadIf(j < n) != 0, j + 1, last);
  }
  Number bits = Number::fromBits(last.toI64(), b.getF64Type());
  return combineLanes(bits, kWarpSize, 1, largerByBits).getBits().toI32();
}

void GramFactorization::forEach(bool isHermitian, Visit visit) {
  for (int i = 0; i < patches; ++i)
    for (int c = getFirst(i, isHermitian); c < patches; ++c)
      visit(getRow(i), getColumn(c), x(i, c));
}

Numbers GramFactorization::loadRow(Ptr row, int phase) const {
  Numbers entries;
  for (int c = phase; c < patches; ++c)
    entries.push_back((row + getColumn(c)).load());
  return entries;
}

/// All threads wait for this, so it only stores. Row j then becomes that of the
/// identity, from where the inverse grows.
void GramFactorization::publish(int phase, Int step, bool isHermitian, Ptr row,
                                Ptr column) {
  b.when(down == step, [&] {
    for (int c = phase; c < patches; ++c) {
      (row + getColumn(c)).store(x(phase, c));
      Bool isEarlier = c > phase ? b.boolean(false) : across < step;
      x(phase, c) = select(isEarlier, x(phase, c), 0);
    }
    x(phase, phase) = select(across != step, x(phase, phase), 1);
  });
  b.when(across == step, [&] {
    for (int i = 0; i < (isHermitian ? phase + 1 : patches); ++i)
      (column + getRow(i)).store(x(i, phase));
  });
}

/// A phase has the steps of one patch, so that registers have fixed indices.
/// Below the diagonal, a Hermitian matrix has its column j in row j.
void GramFactorization::eliminate(bool isHermitian, Lead lead) {
  for (int phase = 0; phase < patches; ++phase)
    b.forRange(min(order - int64_t{phase} * kSide, kSide), [&](Int step) {
      Int j = step + int64_t{phase} * kSide, turn = step % 2 * width;
      Ptr row = isHermitian ? u + j * width : pivotRows + turn;
      Ptr column = pivotColumns + turn;
      publish(phase, step, isHermitian, row, column);
      team.sync();

      Number pivot = (row + j).load();
      Numbers entries;
      for (int i = 0; i < patches; ++i) {
        Bool isInRow = b.boolean(isHermitian && i >= phase) &
                       (i > phase ? b.boolean(true) : down > step);
        entries.push_back(select(isInRow, conj((row + getRow(i)).load()),
                                 (column + getRow(i)).load()));
      }
      Numbers taken = lead(loadRow(row, phase), pivot, j);
      taken[0] = select(across > step, taken[0], 0);
      for (int i = 0; i < patches; ++i)
        for (int c = std::max(getFirst(i, isHermitian), phase); c < patches;
             ++c)
          x(i, c) = fma(entries[i], -taken[c - phase], x(i, c));
    });
}

/// Leaves R^-1 in the registers, for an R with a positive diagonal. Returns
/// whether the matrix passes.
Bool GramFactorization::invertCholesky() {
  forEach(true, [&](Int row, Int column, Var<Number> &entry) {
    entry = operands.g.at(row, column).loadIf((row <= column) & (column < n));
  });
  eliminate(true, [&](Numbers row, Number pivot, Int) {
    Number inverse = estimateReciprocal(getRealPart(pivot));
    for (Number &entry : row)
      entry = entry * inverse;
    return row;
  });
  team.sync();
  Int j = team.getThread();
  b.when(j < width, [&] {
    Ptr diagonal = u + j * (width + 1);
    Number pivot = getRealPart(diagonal.loadIf(j < order));
    if (isComplex(wide))
      diagonal.store(pivot.to(wide));
    (rowScales + j).store(select(j < order, estimateInverseRoot(pivot), 0));
  });
  team.sync();

  Bool fails = b.boolean(false);
  for (int i = 0; i < patches; ++i) {
    Int row = getRow(i);
    Number squares = b.real(b.getF64Type(), 0);
    for (int c = i; c < patches; ++c) {
      x(i, c) = select(row <= getColumn(c),
                       x(i, c) * (rowScales + getColumn(c)).load(), 0);
      squares = addSquare(squares, x(i, c));
    }
    squares = combineLanes(squares, kSide);
    Number own = getRealPart(operands.g.at(row, row).loadIf(row < order));
    fails = fails | ((row < order) & !isWellConditioned(own, squares, element));
  }
  return !team.any(fails);
}

/// The LU factorization of A1 - R, in which each row of R gets the sign that
/// larfg would give it. Leaves K^-1 and V1 in the registers, short of the
/// `inverseHeads` of their columns.
Bool GramFactorization::factorTop() {
  forEach(false, [&](Int row, Int column, Var<Number> &entry) {
    entry = operands.a.at(row, column).loadIf(max(row, column) < n).widen();
  });
  Var<Bool> fails = b.boolean(false);
  eliminate(false, [&](Numbers row, Number alpha, Int j) {
    Number scale = copySign((rowScales + j).load(), getRealPart(alpha));
    Number head = fma(scale, (u + j * (width + 1)).load(), alpha);
    Number inverse = head.isComplex()
                         ? conj(head) * estimateReciprocal(abs2(head))
                         : estimateReciprocal(head);
    Numbers ofR =
        loadRow(u + j * width, patches - static_cast<int>(row.size()));
    for (auto [entry, other] : llvm::zip_equal(row, ofR))
      entry = fma(scale, other, entry) * inverse;
    b.when(team.getThread() == 0, [&] {
      (heads + j).store(head);
      (inverseHeads + j).store(inverse);
    });
    fails = fails | !isClearOfDiagonal(getRealPart(alpha) * scale);
    return row;
  });
  team.sync();
  Int j = team.getThread();
  b.when(j < order, [&] {
    (rowScales + j)
        .store(
            -copySign((rowScales + j).load(), getRealPart((heads + j).load())));
  });
  return !team.any(fails);
}

void GramFactorization::storeResults() {
  forEach(false, [&](Int row, Int column, Var<Number> &entry) {
    b.when(max(row, column) < n, [&] {
      Bool isUpper = row <= column;
      Number r = (u + (row * width + column)).loadIf(isUpper & (row < order)) *
                 (rowScales + row).load();
      Ptr m = operands.g.at(row, column);
      if (!operands.tau) {
        operands.h.at(row, column).store(select(isUpper, r, 0).to(element));
        b.when(isUpper & ((rowScales + column).load() < 0),
               [&] { m.store(-m.load()); });
        return;
      }
      Number scaled = entry * (inverseHeads + column).loadIf(column < order);
      operands.h.at(row, column).store(select(isUpper, r, scaled).to(element));
      m.storeIf(isUpper, scaled);
    });
  });
  if (Int j = team.getThread(); operands.tau)
    b.when(j < n, [&] {
      Number tau = (heads + j).loadIf(j < order) * -(rowScales + j).load();
      (*operands.tau)[j].store(select(j < order, tau, 0).to(element));
    });
}

void GramFactorization::run() {
  Var<Bool> passes = invertCholesky();
  b.when(passes, [&] {
    if (!operands.tau)
      forEach(true, [&](Int row, Int column, Var<Number> &entry) {
        operands.g.at(row, column)
            .storeIf((row <= column) & (column < n), entry);
      });
    if (!operands.positive)
      passes = factorTop();
    b.when(passes, [&] { storeResults(); });
  });
  operands.failed.storeIf(team.getThread() == 0, select(!passes, b.i32(1), 0));
}

void factorGram(const Team &team, const WideGramOptions &options,
                const GramFactorOperands &operands) {
  GramFactorization(team, options, operands).run();
}

} // namespace mlir::kx

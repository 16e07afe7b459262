//===- FactorGram.cpp - Reflectors from a wide Gram matrix ----------------===//
//
// As in GramFactors.cpp, R is the Cholesky factor of G, and A1 - R = V1 K. Both
// factorizations here subtract multiples of columns from the later ones. The
// same steps turn the identity into the inverse of R, or of K, which grows in
// the rows that are done.
//
// A warp holds 16 rows, as sums of the tensor cores. A *turn* eliminates eight
// columns. Their rows pass through shared memory, where each lane takes one
// column through the eight steps, with no barrier. That gives eight rows of R
// or K, and one product takes those from all the other rows.
//
// For a second try, P is the inverse of the factor of a shifted G. The next G
// is that of A P, and R is the product of both factors.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/Gram/WideGram.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Hardware/Math.h"
#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Qr/Gram/Limits.h"

namespace mlir::kx {

/// The columns of a turn, and of a *tile*, of which a lane has four entries.
static constexpr int kTurn = 8, kEntries = 4;
/// So many tiles are skipped at a time, if they are done or beyond the matrix.
static constexpr int kGroup = 4;
/// Keeps the rows of an operand in different banks of shared memory.
static constexpr int kPadding = 2;

namespace {

enum class Factorization : uint8_t { Cholesky, Lu };

/// An entry whose parts are `apart`, and so move one at a time. The tensor
/// cores want all the real parts in neighbouring registers.
struct Entry {
  Ptr real;
  int parts, apart;

  Entry operator+(int offset) const { return {real + offset, parts, apart}; }
  Number load() const { return loadIf(real.getBuilder().boolean(true)); }
  Number loadIf(Bool valid) const {
    Numbers loaded;
    for (int i = 0; i < parts; ++i)
      loaded.push_back((real + i * apart).loadIf(valid));
    return fromParts(loaded);
  }
  void store(Number x) const {
    for (auto [i, part] : llvm::enumerate(getParts(x)))
      (real + static_cast<int>(i) * apart).store(part);
  }
  void storeIf(Bool valid, Number x) const {
    real.getBuilder().when(valid, [&] { store(x); });
  }
};

/// A matrix in shared memory.
struct Rows {
  Entry first;
  int stride;

  Entry at(Int row, Int column) const {
    return {first.real + (row * stride + column), first.parts, first.apart};
  }
  Entry at(int row, Int column) const {
    return at(column.constant(0), column) + row * stride;
  }
};

class GramFactorization {
public:
  GramFactorization(const Team &team, const WideGramOptions &options,
                    const GramFactorOperands &operands);
  void run();

private:
  /// Of entry `e` of a tile.
  Int getRow(int e) const { return firstRow + e / 2 * kTurn; }
  Int getColumn(int e) const { return pair + e % 2; }
  Rows allocateRows(int rows, int columns) const {
    int stride = columns + kPadding, parts = countParts(wide);
    return {{team.allocate(b.getF64Type(), parts * rows * stride), parts,
             rows * stride},
            stride};
  }
  /// Visits the tiles from column `first` on, and perhaps some before them.
  void forEachTile(Int first, function_ref<void(int)> visit) const;
  Numbers multiply(ArrayRef<Number> tile, const Rows &rows, int firstColumn,
                   ArrayRef<Number> addend) const;

  Int findOrder() const;
  void load(const Matrix &source, bool isUpper);
  void publish(Int first);
  void eliminate(Factorization kind, Int first);
  Numbers update(Factorization kind, Int first);
  /// `finish` is given a thread's entries of each turn's columns, and their
  /// places.
  void factor(Factorization kind,
              function_ref<void(int e, Int row, Int column, Number)> finish);
  void changeDiagonal(function_ref<Number(Int row, Number)> change);
  Bool invertCholesky(Bool isShifted);
  Bool mayTryAgain() const;
  Bool tryFirst();
  void multiplyByFirst(bool isOfR);
  void joinFirstTry();
  Bool factorTop();
  /// Visits the thread's places in an n x n matrix.
  void forEachEntry(
      function_ref<void(Int row, Int column, Bool exists)> visit) const;
  Number loadInverse(Int row, Int column) const;
  void storeResults() const;

  Builder &b;
  const Team &team;
  const WideGramOptions &options;
  const GramFactorOperands &operands;
  bool isSecond = operands.first && !operands.again;
  Type element, wide;
  Int lane, warp, firstRow, pair, n;
  /// The columns before the zero ones at the end.
  Int order;
  Registers<Number> tiles;
  /// R, with a positive diagonal. Below it grows V1, or where that is wanted
  /// the transpose of R^-1.
  Rows r;
  /// The turn's rows before and after its steps, and the inverse of their
  /// leading triangle.
  Rows given, taken, inverse;
  /// 1 over R's diagonal, and the diagonal entry that each reflector meets.
  Ptr scales, alphas;
};

} // namespace

GramFactorization::GramFactorization(const Team &team,
                                     const WideGramOptions &options,
                                     const GramFactorOperands &operands)
    : b(team.getBuilder()), team(team), options(options), operands(operands),
      element(operands.a.getElementType()), wide(getWideType(element)),
      lane(getLaneIndex(b)), warp(team.getWarp()),
      firstRow(warp * kWideGramStep + lane / 4), pair(lane % 4 * 2),
      n(operands.g.columns.toI32()), order(findOrder()),
      tiles(options.columns / kTurn, kEntries, b.real(wide, 0)),
      r(allocateRows(options.columns, options.columns)),
      given(allocateRows(kTurn, options.columns)),
      taken(allocateRows(kTurn, options.columns)),
      inverse(allocateRows(kTurn, kTurn)),
      scales(team.allocate(b.getF64Type(), options.columns)),
      alphas(team.allocate(wide, options.columns)) {}

/// Zero columns have no Q of their own, and in f64 underflow can feign them.
Int GramFactorization::findOrder() const {
  if (!operands.tau || getPartType(element).isF64())
    return n;
  Int last = b.i32(0);
  for (int first = 0; first < options.columns; first += kWarpSize) {
    Int j = getLaneIndex(b) + first;
    last = select(operands.g.at(j, j).loadIf(j < n) != 0, j + 1, last);
  }
  return findLargestOfLanes(last);
}

void GramFactorization::forEachTile(Int first,
                                    function_ref<void(int)> visit) const {
  for (int begin = 0; begin < tiles.getRows(); begin += kGroup)
    b.when((first < (begin + kGroup) * kTurn) & (begin * kTurn < n), [&] {
      for (int c = begin; c < std::min(begin + kGroup, tiles.getRows()); ++c)
        visit(c);
    });
}

/// A tile serves as the left operand as it is, if the rows of the right one are
/// taken in the order of its columns.
Numbers GramFactorization::multiply(ArrayRef<Number> tile, const Rows &rows,
                                    int firstColumn,
                                    ArrayRef<Number> addend) const {
  Entry even = rows.at(pair, lane / 4) + firstColumn;
  return mmaF64(options.hasWideMma, {tile[0], tile[2], tile[1], tile[3]},
                {even.load(), (even + rows.stride).load()}, addend);
}

void GramFactorization::load(const Matrix &source, bool isUpper) {
  for (int e = 0; e < kEntries; ++e) {
    Int column = getColumn(e), row = getRow(e);
    Int begin = isUpper ? row - column : b.i32(0);
    Int end = select(row < n, n - column, 0);
    Ptr entry = source.at(row, column);
    for (int c = 0; c < tiles.getRows(); ++c) {
      Entry parts{entry.as(getPartType(entry.getElementType())),
                  countParts(wide), 1};
      tiles(c, e) =
          parts.loadIf((begin <= c * kTurn) & (end > c * kTurn)).widen();
      entry = entry + source.columnStride * kTurn;
    }
  }
}

/// The inverse then grows in the turn's rows.
void GramFactorization::publish(Int first) {
  for (int e = 0; e < kEntries; e += 2)
    b.when(warp * kWideGramStep + e / 2 * kTurn == first, [&] {
      forEachTile(first, [&](int c) {
        for (int k : {e, e + 1}) {
          (given.at(lane / 4, getColumn(k)) + c * kTurn).store(tiles(c, k));
          tiles(c, k) = b.real(wide, 0);
        }
      });
    });
}

/// The first lanes of every warp repeat the turn's own columns, and tell the
/// other lanes what to subtract. Row j of K is that of A1, less the row of R
/// with the sign that larfg would give it.
void GramFactorization::eliminate(Factorization kind, Int first) {
  Bool isOwn = lane < kTurn;
  Int column = first + select(isOwn, lane, lane + warp * (kWarpSize - kTurn));
  Bool isInside = column < roundUp(n, kTurn);
  Bool stores = isInside & ((!isOwn) | (warp == 0));
  column = select(isInside, column, first + lane % kTurn);
  bool isCholesky = kind == Factorization::Cholesky;
  Numbers x;
  for (int i = 0; i < kTurn; ++i) {
    x.push_back(given.at(i, column).load());
    // A column of zeros gets a pivot, which changes nothing else.
    if (isCholesky)
      x[i] = select((lane != i) | (column < order), x[i], 1);
  }
  auto loadR = [&](int i) -> std::pair<Number, Number> {
    if (isCholesky || i == kTurn)
      return {};
    Int j = first + i;
    return {getRealPart(r.at(j, j).load()), r.at(j, max(column, j)).load()};
  };

  Number ownAlpha = b.real(wide, 0), ownScale = ownAlpha;
  auto next = loadR(0);
  for (int i = 0; i < kTurn; ++i) {
    auto [diagonal, ofR] = std::exchange(next, loadR(i + 1));
    Number alpha = shuffle(x[i], b.i32(i)), row = x[i], scale, inversePivot;
    if (isCholesky) {
      scale = estimateInverseRoot(getRealPart(alpha));
      inversePivot = scale * scale;
    } else {
      Number sign = copySign(alpha.constant(1), getRealPart(alpha));
      Number head = alpha + copySign(diagonal, sign);
      scale = inversePivot = head.isComplex()
                                 ? conj(head) * estimateReciprocal(abs2(head))
                                 : estimateReciprocal(head);
      row = fma(sign, ofR, row);
    }
    Number later = select(lane > i, -row, 0), multiple = later * inversePivot;
    for (int step = 1; step < kTurn; ++step) {
      int l = (i + step) % kTurn;
      // Below the diagonal, a Hermitian matrix has its column in its row.
      Number entry = isCholesky && l > i ? conj(shuffle(x[i], b.i32(l)))
                                         : shuffle(x[l], b.i32(i));
      // The next step waits for the first of these.
      x[l] = step == 1 ? fma(entry * later, inversePivot, x[l])
                       : fma(entry, multiple, x[l]);
    }
    x[i] = select(lane > i, multiple, select(lane != i, x[i], 1));
    ownAlpha = select(lane == i, alpha, ownAlpha);
    ownScale = select(lane == i, scale.to(wide), ownScale);
    if (isCholesky) {
      row = select(lane == i, getRealPart(row).to(wide), row) * scale;
      r.at(first + i, column).storeIf(stores, row);
    }
    taken.at(i, column).storeIf(stores, row);
  }

  b.when(stores & isOwn, [&] {
    for (int i = 0; i < kTurn; ++i) {
      Number entry = x[i] * ownScale;
      inverse.at(i, lane).store(select(lane >= i, entry, 0));
      if (!isCholesky && operands.tau)
        r.at(first + i, first + lane).storeIf(lane < i, entry);
    }
    if (isCholesky)
      (scales + first + lane).store(getRealPart(ownScale));
    else
      (alphas + first + lane).store(ownAlpha);
  });
}

/// Returns the turn's own tile, which is final.
Numbers GramFactorization::update(Factorization kind, Int first) {
  Registers<Number> current(kEntries, 1, b.real(wide, 0));
  b.switchOn(first / kTurn, tiles.getRows(),
             [&](int c) { current.assign(tiles.getRow(c)); });
  for (int e = 0; e < kEntries; ++e)
    current(e) = select(getRow(e) != first + getColumn(e), current(e), 1);
  Numbers own =
      multiply(current.read(), inverse, 0, Numbers(kEntries, b.real(wide, 0)));
  Numbers negated;
  for (int e = 0; e < kEntries; ++e) {
    Number entry = own[e];
    if (kind == Factorization::Cholesky)
      entry = select(getRow(e) >= first + kTurn,
                     conj(taken.at(getColumn(e), getRow(e)).load()), entry);
    // A plain negation would leave ptxas to reorder these for every product.
    negated.push_back(b.real(wide, 0) - entry);
  }
  forEachTile(first + kTurn, [&](int c) {
    Numbers sums = multiply(negated, taken, c * kTurn, tiles.getRow(c));
    for (int e = 0; e < kEntries; ++e)
      tiles(c, e) = sums[e];
  });
  return own;
}

void GramFactorization::factor(
    Factorization kind, function_ref<void(int, Int, Int, Number)> finish) {
  b.forRange(b.i32(0), n, b.i32(kTurn), [&](Int first) {
    publish(first);
    team.sync();
    b.when((warp == 0) | (first + kTurn + warp * (kWarpSize - kTurn) < n),
           [&] { eliminate(kind, first); });
    team.sync();
    b.when(warp * kWideGramStep < n, [&] {
      for (auto [e, entry] : llvm::enumerate(update(kind, first)))
        finish(e, getRow(e), first + getColumn(e), entry);
    });
  });
}

void GramFactorization::changeDiagonal(
    function_ref<Number(Int, Number)> change) {
  for (int e = 0; e < kEntries; ++e)
    b.when((getRow(e) % kTurn == getColumn(e)) & (getRow(e) < n), [&] {
      auto isOwn = [&](int c) { return getRow(e) / kTurn == c; };
      Number entry = tiles(e / 2, e);
      for (int c = e / 2; c < tiles.getRows(); c += 2)
        entry = select(isOwn(c), tiles(c, e), entry);
      entry = change(getRow(e), entry);
      for (int c = e / 2; c < tiles.getRows(); c += 2)
        tiles(c, e) = select(isOwn(c), entry, tiles(c, e));
    });
}

/// Returns whether the matrix passes.
Bool GramFactorization::invertCholesky(Bool isShifted) {
  const Matrix &g = operands.g;
  load(g, /*isUpper=*/true);
  b.when(isShifted, [&] {
    changeDiagonal([](Int, Number entry) { return entry * kGramShift; });
  });
  Numbers norms;
  for (Int row : {getRow(0), getRow(2)})
    norms.push_back(getRealPart(g.at(row, row).loadIf(row < order)));

  Registers<Number> squares(2, 1, b.real(b.getF64Type(), 0));
  factor(Factorization::Cholesky, [&](int e, Int row, Int column, Number x) {
    squares(e / 2) = addSquare(squares(e / 2), select(row <= column, x, 0));
    r.at(column, row)
        .storeIf((b.boolean(!operands.tau) | isShifted) & (row < column), x);
  });
  Bool fails = b.boolean(false);
  for (auto [i, total] : llvm::enumerate(combineLanes(squares.read(), 4)))
    fails = fails | ((getRow(2 * i) < order) &
                     !(isSecond ? passesSecondTry(total)
                                : isWellConditioned(norms[i], total, element)));
  return !team.any(fails);
}

Bool GramFactorization::mayTryAgain() const {
  constexpr int kAtOnce = 16;
  Int j = team.getThread();
  Var<Number> top = b.real(b.getF64Type(), 0);
  b.forRange(b.i32(0), select(j < order, n, 0), b.i32(kAtOnce), [&](Int first) {
    Numbers entries;
    for (int i = 0; i < kAtOnce; ++i)
      entries.push_back(operands.a.at(min(first + i, n - 1), j).load());
    for (int i = 0; i < kAtOnce; ++i)
      top = addSquare(top, select(first + i < n, entries[i], 0).widen());
  });
  Number all = getRealPart(operands.g.at(j, j).loadIf(j < order));
  return !team.any((j < order) & !allowsSecondTry(all, top));
}

/// Where the matrix fails, it prepares the second try.
Bool GramFactorization::tryFirst() {
  Var<Bool> passes = b.boolean(false), isShifted = passes;
  b.doWhile([&] {
    passes = invertCholesky(isShifted);
    Var<Bool> repeats = b.boolean(false);
    b.when(!(passes | isShifted), [&] { isShifted = repeats = mayTryAgain(); });
    return repeats;
  });
  const FirstTry &first = *operands.first;
  b.when(isShifted, [&] {
    forEachEntry([&](Int row, Int column, Bool exists) {
      first.p.at(row, column)
          .storeIf(exists, select(row <= column, loadInverse(row, column), 0));
      first.inverse.at(row, column)
          .storeIf(exists, select(row <= column, r.at(row, column).load(), 0));
    });
  });
  Int j = team.getThread();
  Number squares = getRealPart(operands.g.at(j, j).loadIf(isShifted & (j < n)));
  first.nudges[j].storeIf(j < n, getNudge(squares));
  operands.again->storeIf(j == 0, select(isShifted, b.i32(1), 0));
  return passes & !isShifted;
}

/// Multiplies the warp's rows of R by the first try's, or else its rows of the
/// transposed inverse by P's transpose.
void GramFactorization::multiplyByFirst(bool isOfR) {
  Matrix right =
      isOfR ? operands.first->inverse : operands.first->p.transposed();
  auto isStored = [&](Int row, Int column) {
    return (max(row, column) < n) & (isOfR ? row <= column : row > column);
  };
  Number zero = b.real(wide, 0);
  tiles.assign(Numbers(tiles.read().size(), zero));
  Int top = warp * kWideGramStep;
  Int end = isOfR ? n : min(top + kWideGramStep, n);
  b.forRange(isOfR ? top : b.i32(0), end, b.i32(kTurn), [&](Int first) {
    Numbers left;
    for (int e : {0, 2, 1, 3}) {
      Int row = getRow(e), column = first + getColumn(e);
      Number diagonal =
          isOfR ? zero
                : (scales + row).loadIf((row == column) & (row < n)).to(wide);
      left.push_back(r.at(row, column).loadIf(isStored(row, column)) +
                     diagonal);
    }
    Matrix mine = right.from(first + pair, lane / 4);
    for (int c = 0; c < tiles.getRows(); ++c) {
      Numbers operand;
      for (int k = 0; k < 2; ++k)
        operand.push_back(mine.at(b.i32(k), b.i32(int64_t{c} * kTurn))
                              .loadIf((first + pair + k < n) &
                                      (mine.columns > int64_t{c} * kTurn)));
      Numbers sums = mmaF64(options.hasWideMma, left, operand, tiles.getRow(c));
      for (int e = 0; e < kEntries; ++e)
        tiles(c, e) = sums[e];
    }
  });
  syncWarp(b);
  for (int c = 0; c < tiles.getRows(); ++c)
    for (int e = 0; e < kEntries; ++e) {
      Int row = getRow(e), column = getColumn(e) + int64_t{c} * kTurn;
      r.at(row, column).storeIf(isStored(row, column), tiles(c, e));
    }
}

void GramFactorization::joinFirstTry() {
  multiplyByFirst(/*isOfR=*/true);
  if (!operands.tau)
    multiplyByFirst(/*isOfR=*/false);
  team.sync();
  Int j = team.getThread();
  b.when(j < n, [&] {
    Number ofFirst = getRealPart(operands.first->p.at(j, j).load());
    (scales + j).store((scales + j).load() * ofFirst);
  });
}

/// The LU factorization of A1 - R. With `tau`, it writes K^-1 into G.
Bool GramFactorization::factorTop() {
  load(operands.a, /*isUpper=*/false);
  if (isSecond)
    changeDiagonal([&](Int row, Number entry) {
      return addNudge(entry, operands.first->nudges[row].load(), element)
          .widen();
    });
  factor(Factorization::Lu, [&](int, Int row, Int column, Number x) {
    if (!operands.tau)
      return;
    operands.g.at(row, column).storeIf((row <= column) & (column < n), x);
    r.at(row, column).storeIf(row / kTurn > column / kTurn, x);
  });
  Int j = team.getThread();
  Number cosine = getRealPart((alphas + j).loadIf(j < order));
  return !team.any(!isClearOfDiagonal(cosine * (scales + j).loadIf(j < order)));
}

void GramFactorization::forEachEntry(
    function_ref<void(Int, Int, Bool)> visit) const {
  b.forRange(warp, n, team.getWarps(), [&](Int row) {
    for (int first = 0; first < options.columns; first += kWarpSize)
      visit(row, min(lane + first, n - 1), lane + first < n);
  });
}

/// On or above the diagonal of R^-1.
Number GramFactorization::loadInverse(Int row, Int column) const {
  return select(row == column, (scales + row).load().to(wide),
                r.at(column, row).load());
}

void GramFactorization::storeResults() const {
  auto getSign = [&](Int j) {
    Number one = b.real(b.getF64Type(), 1);
    return operands.positive ? one
                             : -copySign(one, getRealPart((alphas + j).load()));
  };
  forEachEntry([&](Int row, Int column, Bool isInside) {
    Number entry = r.at(row, column).load();
    Number ofR = select(row < order, entry * getSign(row), 0);
    Number ofV = operands.tau ? entry : b.real(wide, 0);
    operands.h.at(row, column)
        .storeIf(isInside, select(row <= column, ofR, ofV).to(element));
    if (!operands.tau)
      operands.g.at(row, column)
          .storeIf(isInside & (row <= column),
                   loadInverse(row, column) * getSign(column));
  });
  if (Int j = team.getThread(); operands.tau)
    b.when(j < n, [&] {
      Number tau = 1 - (alphas + j).load() * ((scales + j).load() * getSign(j));
      (*operands.tau)[j].store(select(j < order, tau, 0).to(element));
    });
}

void GramFactorization::run() {
  Var<Bool> passes =
      operands.again ? tryFirst() : invertCholesky(b.boolean(false));
  if (isSecond) {
    b.when(passes, [&] { joinFirstTry(); });
    team.sync();
  }
  if (!operands.positive)
    b.when(passes, [&] { passes = factorTop(); });
  b.when(passes, [&] { storeResults(); });
  operands.failed.storeIf(team.getThread() == 0, select(!passes, b.i32(1), 0));
}

void factorGram(const Team &team, const WideGramOptions &options,
                const GramFactorOperands &operands) {
  GramFactorization(team, options, operands).run();
}

} // namespace mlir::kx

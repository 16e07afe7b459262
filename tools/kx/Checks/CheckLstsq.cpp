//===- CheckLstsq.cpp - Holds a least-squares solution to its gates -------===//

#include "Check.h"
#include "ForwardError.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/Parallel.h"

using namespace llvm;

namespace kx {
namespace {

struct Outcome {
  double residualNorm, backwardError;
};

} // namespace

template <typename T>
static double getNorm(std::span<T> x) {
  return std::sqrt(sumSquares(x));
}

/// For one right-hand side, with A already divided by 2^`exponent`.
template <typename T>
static Outcome measure(Matrix<T> &a, int exponent, int64_t rank, std::span<T> b,
                       std::span<T> x) {
  int unit = getExponent(b);
  scale(b, -unit);
  scale(x, exponent - unit);
  std::vector<T> residual(b.begin(), b.end()), gradient(a.columns);
  for (int64_t j = 0; j < a.columns; ++j)
    for (int64_t i = 0; i < a.rows; ++i)
      residual[i] -= a.column(j)[i] * x[j];
  for (int64_t j = 0; j < a.columns; ++j)
    gradient[j] = dot<T>(a.column(j), residual);

  double size = getNorm<T>(a.entries);
  double error =
      rank < a.rows ? ratio(getNorm<T>(gradient), size) : getNorm<T>(residual);
  return {std::ldexp(getNorm<T>(residual), unit),
          ratio(error, size * getNorm(x) + getNorm(b))};
}

template <typename T>
static Matrix<T> selectColumns(Matrix<T> all, ArrayRef<int64_t> kept) {
  Matrix<T> some(all.rows, std::ssize(kept));
  for (auto [j, original] : enumerate(kept))
    copy(all.column(original), some.column(j).begin());
  return some;
}

/// How much of each solution lies outside the span of A's conjugated rows,
/// which the shortest one has nothing of. The span is that of `rank` rows, by
/// Gram-Schmidt with pivots, and its condition multiplies the gate `limit`.
template <typename T>
static Reading measureExcess(Matrix<T> &a, const Matrix<T> &x, int64_t rank,
                             double limit) {
  using Long = Like<T, Wide>;
  Matrix<Long> rows(a.columns, a.rows), rest = x.template to<Long>();
  for (int64_t j : seq(a.columns))
    for (int64_t i : seq(a.rows))
      rows.column(i)[j] = conjugate(a.column(j)[i]);
  Wide first = 1, last = 1;
  for (int64_t step : seq(rank)) {
    auto squares = map_to_vector(
        seq(a.rows), [&](int64_t i) { return sumSquares(rows.column(i)); });
    std::span<Long> row = rows.column(max_element(squares) - squares.begin());
    std::vector<Long> pivot(row.begin(), row.end());
    last = sumSquares<Long>(pivot);
    first = step == 0 ? last : first;
    for (Matrix<Long> *others : {&rows, &rest})
      parallelFor(0, others->columns, [&](int64_t j) {
        Long share = ratio(dot<Long>(pivot, others->column(j)), last);
        for (auto [entry, own] : zip_equal(others->column(j), pivot))
          entry -= share * own;
      });
  }
  Matrix<Long> whole = x.template to<Long>();
  double excess = 0;
  for (int64_t j : seq(x.columns))
    excess = worst(excess, std::sqrt(ratio(sumSquares(rest.column(j)),
                                           sumSquares(whole.column(j)))));
  limit *= static_cast<double>(std::sqrt(first / last));
  return {"excess length", excess, limit < 1 ? limit : kNotGated};
}

/// Also raises `residualNorm` to that of each right-hand side.
template <typename T>
static Readings judge(Matrix<T> a, Matrix<T> b, Matrix<T> x, KxType type,
                      bool fast, int64_t rank, double rcond,
                      double &residualNorm) {
  bool isFull = rank == std::min(a.rows, a.columns);
  Readings others =
      isFull ? readForwardErrors(a, b, x, type, fast) : Readings();
  int exponent = getExponent<T>(a.entries);
  scale<T>(a.entries, -exponent);
  double unit = std::sqrt(getCappedSize(a.rows, a.columns)) * getEpsilon(type);
  // What a larger rcond drops is an error that was asked for.
  double limit =
      15 * (isFull ? 1 : std::max(1.0, rcond / getEpsilon(type) / 8));
  if (!isFull)
    others.push_back(measureExcess(a, x, rank, limit * unit));
  double error = 0;
  for (int64_t j = 0; j < b.columns; ++j) {
    Outcome outcome = measure(a, exponent, rank, b.column(j), x.column(j));
    residualNorm = worst(residualNorm, outcome.residualNorm);
    error = worst(error, outcome.backwardError);
  }
  Readings readings{{"backward error", ratio(error, unit), limit}};
  readings.append(others);
  return readings;
}

Error checkLstsq(const Array &a, const Array &b, const Array &x,
                 Members members, bool fast, const Array *ranks, double rcond) {
  std::vector<double> norms(product_of(a.getBatchShape()));
  Readings readings = readEach(members, [&](int64_t member) {
    SmallVector<int64_t> solved(
        make_filter_range(seq(x.getColumns()), [&](int64_t j) {
          return isSolved(b, x, member, j);
        }));
    int64_t rank = ranks ? ranks->getInteger(member)
                         : std::min(a.getRows(), a.getColumns());
    return withEntryType(a.getType(), [&]<typename T> {
      return judge<T>({a, member}, selectColumns<T>({b, member}, solved),
                      selectColumns<T>({x, member}, solved), x.getType(), fast,
                      rank, rcond, norms[member]);
    });
  });
  outs() << format("residual norm  %.10g\n",
                   std::accumulate(norms.begin(), norms.end(), 0.0, worst));
  return report(readings);
}

} // namespace kx

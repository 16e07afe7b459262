//===- CheckQr.cpp - Holds a factorization to its three gates -------------===//

#include "Check.h"
#include "Errors.h"

#include "llvm/Support/Parallel.h"

using namespace llvm;

namespace kx {
namespace {

/// The column error is in units of eps.
struct Measures {
  double residual = 0, orthogonality = 0, columnError = 0;
};

struct Outcome {
  Measures values, limits;
};

} // namespace

/// Multiplies x by I - tau v v^T, with v taken from column j of H.
template <typename T>
static void reflect(Matrix<T> &h, int64_t j, T tau, std::span<T> x) {
  std::span<T> v = h.column(j).subspan(j + 1), below = x.subspan(j + 1);
  T weight = tau * (x[j] + dot(v, below));
  x[j] -= weight;
  for (size_t i = 0; i < v.size(); ++i)
    below[i] -= weight * v[i];
}

/// The exponent of the largest entry. A zero column gets the smallest, so that
/// anything but zeros in its place shows.
template <typename T>
static int getExponent(std::span<T> x) {
  double largest = 0x1p-1020;
  for (T entry : x)
    largest = std::fmax(largest, std::abs(entry));
  return std::ilogb(std::fmin(largest, 0x1p1020));
}

template <typename T>
static void scale(std::span<T> x, int exponent) {
  for (T &entry : x)
    entry = std::ldexp(entry, exponent);
}

/// Takes A and H with each column divided by 2^exponent, R's part of H only.
static Measures measure(Matrix<double> &a, Matrix<double> &h,
                        ArrayRef<double> tau, ArrayRef<int> exponents,
                        double eps) {
  int64_t count = std::ssize(tau);
  Matrix<double> q(a.rows, count);
  parallelFor(0, count, [&](int64_t j) {
    q.column(j)[j] = 1;
    for (int64_t p = j; p >= 0; --p)
      reflect(h, p, tau[p], q.column(j));
  });

  int largest = *max_element(exponents);
  std::vector<Measures> columns(a.columns);
  std::vector<double> sums(a.columns);
  parallelFor(0, a.columns, [&](int64_t j) {
    std::span<double> column = a.column(j);
    std::vector<double> rest(column.begin(), column.end());
    double weight = std::ldexp(1.0, exponents[j] - largest);
    for (double entry : column)
      sums[j] += weight * std::abs(entry);
    for (int64_t p = 0; p < count; ++p) {
      std::span<double> basis = q.column(p);
      double r = p <= j ? h.column(j)[p] : 0;
      columns[j].residual += weight * std::abs(r - dot(basis, column));
      if (j < count)
        columns[j].orthogonality +=
            std::abs(dot(basis, q.column(j)) - (p == j ? 1 : 0));
      if (p <= j)
        for (int64_t i = 0; i < a.rows; ++i)
          rest[i] -= r * basis[i];
    }
    columns[j].columnError =
        std::sqrt(ratio(dot<double>(rest, rest), dot(column, column)));
  });

  Measures all;
  for (const Measures &column : columns)
    all = {worst(all.residual, column.residual),
           worst(all.orthogonality, column.orthogonality),
           worst(all.columnError, column.columnError)};
  double norm = std::accumulate(sums.begin(), sums.end(), 0.0, worst);
  double size = std::min<double>(std::max(a.rows, a.columns), 4096);
  return {ratio(all.residual, norm) / (size * eps),
          all.orthogonality / (size * eps), all.columnError / eps};
}

/// The column error of LAPACK's unblocked algorithm in the precision T.
template <typename T>
static double getReferenceError(Matrix<double> &a, ArrayRef<int> exponents) {
  Matrix<T> h(a.rows, a.columns);
  h.entries.assign(a.entries.begin(), a.entries.end());
  std::vector<double> taus(std::min(a.rows, a.columns));
  for (int64_t j = 0; j < std::ssize(taus); ++j) {
    std::span<T> x = h.column(j).subspan(j), below = x.subspan(1);
    if (all_of(below, [](T entry) { return entry == 0; }))
      continue;
    int exponent = getExponent(x);
    scale(x, -exponent);
    T alpha = x[0], beta = -std::copysign(std::sqrt(dot(x, x)), alpha);
    T tau = (beta - alpha) / beta;
    taus[j] = tau;
    x[0] = std::ldexp(beta, exponent);
    for (T &entry : below)
      entry /= alpha - beta;
    parallelFor(j + 1, a.columns,
                [&](int64_t right) { reflect(h, j, tau, h.column(right)); });
  }
  Matrix<double> wide(a.rows, a.columns);
  wide.entries.assign(h.entries.begin(), h.entries.end());
  return measure(a, wide, taus, exponents, std::numeric_limits<T>::epsilon())
      .columnError;
}

/// Their rounding errors all point one way.
static bool hasEqualNeighbours(Matrix<double> &a) {
  for (int64_t j = 1; j < a.columns; ++j)
    if (equal(a.column(j - 1), a.column(j)) &&
        dot(a.column(j), a.column(j)) != 0)
      return true;
  return false;
}

static Outcome judge(Matrix<double> a, Matrix<double> h, ArrayRef<double> tau,
                     KxType type, bool fast) {
  std::vector<int> exponents(a.columns);
  for (int64_t j = 0; j < a.columns; ++j) {
    exponents[j] = getExponent(a.column(j));
    scale(a.column(j), -exponents[j]);
    scale(h.column(j).first(std::min(j + 1, a.rows)), -exponents[j]);
  }
  double eps = getEpsilon(type);
  Measures values = measure(a, h, tau, exponents, eps);
  if (fast && type == KX_F32)
    return {values, {20, 100, 4e-3 / eps}};

  double limit = 32;
  if (values.columnError > limit && hasEqualNeighbours(a))
    limit *= std::sqrt(std::min<double>(std::max(a.rows, a.columns), 4096));
  if (values.columnError > limit)
    limit = std::fmax(
        limit, 8 * (type == KX_F32 ? getReferenceError<float>(a, exponents)
                                   : getReferenceError<double>(a, exponents)));
  return {values, {15, 15, limit}};
}

/// Prints one measure, of the matrix that is nearest to its limit.
static Error report(ArrayRef<Outcome> outcomes, double Measures::*measure,
                    const char *name, const char *unit) {
  auto getShare = [&](const Outcome &outcome) {
    return outcome.values.*measure / outcome.limits.*measure;
  };
  const Outcome *nearest =
      max_element(outcomes, [&](const Outcome &x, const Outcome &y) {
        return isWorse(getShare(y), getShare(x));
      });
  double value = nearest->values.*measure, limit = nearest->limits.*measure;
  outs() << format("%-14s %.3g%s, at most %.4g\n", name, value, unit, limit);
  if (value <= limit)
    return Error::success();
  return failure(
      "check failed: the {0} of matrix {1} is {2:f2}{3}, over {4:f2}", name,
      nearest - outcomes.begin(), value, unit, limit);
}

Error checkQr(const Array &a, const Array &h, const Array &tau, bool fast) {
  if (a.getSize() == 0) {
    outs() << "check passed: the input is empty\n";
    return Error::success();
  }
  int64_t count = tau.getShape().back();
  std::vector<Outcome> outcomes(tau.getSize() / count);
  auto judgeMember = [&](int64_t member) {
    std::vector<double> taus(count);
    for (int64_t j = 0; j < count; ++j)
      taus[j] = tau.get(member * count + j);
    outcomes[member] = judge({a, member}, {h, member}, taus, a.getType(), fast);
  };
  // Only the outermost parallelFor uses threads: one matrix shares its columns.
  if (outcomes.size() == 1)
    judgeMember(0);
  else
    parallelFor(0, outcomes.size(), judgeMember);

  Error failed = report(outcomes, &Measures::residual, "residual", "");
  failed =
      joinErrors(std::move(failed), report(outcomes, &Measures::orthogonality,
                                           "orthogonality", ""));
  failed =
      joinErrors(std::move(failed), report(outcomes, &Measures::columnError,
                                           "column error", " eps"));
  if (!failed)
    outs() << "check passed\n";
  return failed;
}

} // namespace kx

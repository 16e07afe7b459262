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

static Matrix<double> formQ(Matrix<double> &h, ArrayRef<double> tau) {
  Matrix<double> q(h.rows, std::ssize(tau));
  parallelFor(0, q.columns, [&](int64_t j) {
    q.column(j)[j] = 1;
    for (int64_t p = j; p >= 0; --p)
      reflect(h, p, tau[p], q.column(j));
  });
  return q;
}

static Matrix<double> extractR(Matrix<double> &h) {
  Matrix<double> r(std::min(h.rows, h.columns), h.columns);
  for (int64_t j = 0; j < r.columns; ++j)
    copy(h.column(j).first(std::min(j + 1, r.rows)), r.column(j).begin());
  return r;
}

/// Divides each column of A and R by a power of two, and returns the exponents.
static std::vector<int> equilibrate(Matrix<double> &a, Matrix<double> &r) {
  std::vector<int> exponents(a.columns);
  for (int64_t j = 0; j < a.columns; ++j) {
    exponents[j] = getExponent(a.column(j));
    scale(a.column(j), -exponents[j]);
    scale(r.column(j), -exponents[j]);
  }
  return exponents;
}

static double measureOrthogonality(Matrix<double> &q) {
  std::vector<double> sums(q.columns);
  parallelFor(0, q.columns, [&](int64_t j) {
    for (int64_t p = 0; p < q.columns; ++p)
      sums[j] += std::abs(dot(q.column(p), q.column(j)) - (p == j ? 1 : 0));
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0, worst);
}

/// Takes A and R after `equilibrate`.
static Measures measure(Matrix<double> &a, Matrix<double> &q, Matrix<double> &r,
                        ArrayRef<int> exponents, double eps) {
  int largest = *max_element(exponents);
  std::vector<Measures> columns(a.columns);
  std::vector<double> sums(a.columns);
  parallelFor(0, a.columns, [&](int64_t j) {
    std::span<double> column = a.column(j);
    std::vector<double> rest(column.begin(), column.end());
    double weight = std::ldexp(1.0, exponents[j] - largest);
    for (double entry : column)
      sums[j] += weight * std::abs(entry);
    for (int64_t p = 0; p < q.columns; ++p) {
      std::span<double> basis = q.column(p);
      double entry = r.column(j)[p];
      columns[j].residual += weight * std::abs(entry - dot(basis, column));
      if (entry != 0)
        for (int64_t i = 0; i < a.rows; ++i)
          rest[i] -= entry * basis[i];
    }
    columns[j].columnError =
        std::sqrt(ratio(dot<double>(rest, rest), dot(column, column)));
  });

  Measures all;
  for (const Measures &column : columns)
    all = {worst(all.residual, column.residual), 0,
           worst(all.columnError, column.columnError)};
  double norm = std::accumulate(sums.begin(), sums.end(), 0.0, worst);
  double size = getCappedSize(a.rows, a.columns);
  return {ratio(all.residual, norm) / (size * eps),
          measureOrthogonality(q) / (size * eps), all.columnError / eps};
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
  Matrix<double> q = formQ(wide, taus), r = extractR(wide);
  return measure(a, q, r, exponents, std::numeric_limits<T>::epsilon())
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

static Outcome judge(Matrix<double> a, Matrix<double> q, Matrix<double> r,
                     KxType type, bool fast) {
  std::vector<int> exponents = equilibrate(a, r);
  double eps = getEpsilon(type);
  Measures values = measure(a, q, r, exponents, eps);
  if (fast && type == KX_F32)
    return {values, {20, 100, 4e-3 / eps}};

  double limit = 32;
  if (values.columnError > limit && hasEqualNeighbours(a))
    limit *= std::sqrt(getCappedSize(a.rows, a.columns));
  if (values.columnError > limit)
    limit = std::fmax(
        limit, 8 * (type != KX_F64 ? getReferenceError<float>(a, exponents)
                                   : getReferenceError<double>(a, exponents)));
  return {values, {15, 15, limit}};
}

Error report(const char *name, int64_t member, double value, double limit,
             const char *unit) {
  outs() << format("%-14s %.3g%s, at most %.4g\n", name, value, unit, limit);
  if (value <= limit)
    return Error::success();
  return failure(
      "check failed: the {0} of matrix {1} is {2:f2}{3}, over {4:f2}", name,
      member, value, unit, limit);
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
  return report(name, nearest - outcomes.begin(), nearest->values.*measure,
                nearest->limits.*measure, unit);
}

static Error checkEach(const Array &a,
                       function_ref<Outcome(int64_t)> judgeOne) {
  if (a.getSize() == 0) {
    outs() << "check passed: the input is empty\n";
    return Error::success();
  }
  std::vector<Outcome> outcomes(a.getSize() / (a.getRows() * a.getColumns()));
  auto judgeMember = [&](int64_t member) {
    outcomes[member] = judgeOne(member);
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

Error checkGeqrf(const Array &a, const Array &h, const Array &tau, bool fast) {
  return checkEach(a, [&](int64_t member) {
    std::vector<double> taus(tau.getShape().back());
    for (int64_t j = 0; j < std::ssize(taus); ++j)
      taus[j] = tau.get(member * std::ssize(taus) + j);
    Matrix<double> packed(h, member);
    return judge({a, member}, formQ(packed, taus), extractR(packed),
                 h.getType(), fast);
  });
}

Error checkQr(const Array &a, const Array &q, const Array &r, bool fast) {
  return checkEach(a, [&](int64_t member) {
    return judge({a, member}, {q, member}, {r, member}, r.getType(), fast);
  });
}

/// The largest entry of R^T R - A^T A, for A with unit columns.
static double measureGram(Matrix<double> a, Matrix<double> r) {
  equilibrate(a, r);
  std::vector<double> norms(a.columns), errors(a.columns);
  for (int64_t j = 0; j < a.columns; ++j)
    norms[j] = std::sqrt(dot(a.column(j), a.column(j)));
  parallelFor(0, a.columns, [&](int64_t j) {
    for (int64_t i = 0; i <= j; ++i) {
      double error =
          dot(r.column(i), r.column(j)) - dot(a.column(i), a.column(j));
      errors[j] = worst(errors[j], ratio(std::abs(error), norms[i] * norms[j]));
    }
  });
  return std::accumulate(errors.begin(), errors.end(), 0.0, worst);
}

Error checkR(const Array &a, const Array &r, bool fast) {
  int64_t size = std::max<int64_t>(a.getRows() * a.getColumns(), 1),
          nearest = 0;
  double largest = 0, eps = getEpsilon(r.getType());
  for (int64_t member = 0; member < a.getSize() / size; ++member)
    if (double error = measureGram({a, member}, {r, member});
        isWorse(error, largest))
      std::tie(largest, nearest) = std::pair(error, member);
  // Twice the widest gate of the column error, as each of two columns may be
  // off.
  double limit =
      fast && r.getType() == KX_F32
          ? 8e-3 / eps
          : 64 * std::sqrt(getCappedSize(a.getRows(), a.getColumns()));
  if (Error error = report("Gram error", nearest, largest / eps, limit, " eps"))
    return error;
  outs() << "check passed\n";
  return Error::success();
}

} // namespace kx

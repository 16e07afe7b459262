//===- CheckQr.cpp - Holds a factorization to its four gates --------------===//

#include "Check.h"
#include "Gates.h"
#include "Householder.h"
#include "RowWeights.h"

using namespace llvm;

namespace kx {
namespace {

/// The largest relative errors in A - Q R, in units of eps.
struct Errors {
  double column, row;
};

/// One matrix A, equilibrated, and what its factors are held to.
template <typename T>
class QrJudge {
public:
  /// `type` is that of the factors.
  QrJudge(Matrix<T> matrix, KxType type)
      : a(std::move(matrix)), exponents(equilibrate(a)),
        weights(a.getMagnitudes(), exponents, type), type(type) {}

  Readings judge(Matrix<T> q, Matrix<T> r, bool fast);

private:
  double measureResidual(Matrix<T> &q, Matrix<T> &r);
  Errors measureErrors(Matrix<T> &q, Matrix<T> &r, double eps);
  Errors getLimits(const Errors &errors);

  Matrix<T> a;
  std::vector<int> exponents;
  RowWeights weights;
  KxType type;
};

} // namespace

template <typename T>
static double measureOrthogonality(Matrix<T> &q) {
  std::vector<double> sums(q.columns);
  parallelFor(0, q.columns, [&](int64_t j) {
    for (int64_t p = 0; p < q.columns; ++p)
      sums[j] += std::abs(dot(q.column(p), q.column(j)) - T(p == j ? 1 : 0));
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0, worst);
}

template <typename T>
double QrJudge<T>::measureResidual(Matrix<T> &q, Matrix<T> &r) {
  int largest = *max_element(exponents);
  std::vector<double> errors(a.columns), norms(a.columns);
  parallelFor(0, a.columns, [&](int64_t j) {
    double weight = std::ldexp(1.0, exponents[j] - largest);
    for (T entry : a.column(j))
      norms[j] += weight * std::abs(entry);
    for (int64_t p = 0; p < q.columns; ++p)
      errors[j] +=
          weight * std::abs(r.column(j)[p] - dot(q.column(p), a.column(j)));
  });
  return ratio(std::accumulate(errors.begin(), errors.end(), 0.0, worst),
               std::accumulate(norms.begin(), norms.end(), 0.0, worst));
}

template <typename T>
Errors QrJudge<T>::measureErrors(Matrix<T> &q, Matrix<T> &r, double eps) {
  Matrix<T> difference = a;
  std::vector<double> errors(a.columns);
  parallelFor(0, a.columns, [&](int64_t j) {
    std::span<T> rest = difference.column(j);
    for (int64_t p = 0; p < q.columns; ++p) {
      std::span<T> basis = q.column(p);
      if (T entry = r.column(j)[p]; entry != 0.0)
        for (int64_t i = 0; i < a.rows; ++i)
          rest[i] -= entry * basis[i];
    }
    errors[j] = std::sqrt(ratio(sumSquares(rest), sumSquares(a.column(j))));
  });
  return {std::accumulate(errors.begin(), errors.end(), 0.0, worst) / eps,
          weights.measure(difference.getMagnitudes()) / eps};
}

/// Their rounding errors all point one way.
template <typename T>
static bool hasEqualNeighbours(Matrix<T> &a) {
  for (int64_t j = 1; j < a.columns; ++j)
    if (equal(a.column(j - 1), a.column(j)) && sumSquares(a.column(j)) != 0)
      return true;
  return false;
}

/// The unblocked QR is slow, so it only runs if `errors` need its allowance.
template <typename T>
Errors QrJudge<T>::getLimits(const Errors &errors) {
  Errors limits{.column = 32, .row = 64};
  if (errors.column > limits.column && hasEqualNeighbours(a))
    limits.column *= std::sqrt(getCappedSize(a.rows, a.columns));
  if (!(errors.column > limits.column || errors.row > limits.row))
    return limits;

  double eps = getEpsilon(kElements[type].computed);
  Householder<T> own = getPartType(type) == KX_F64
                           ? Householder<T>::factor(a)
                           : Householder<Like<T, float>>::factor(a).widen();
  Matrix<T> q = own.formQ(), r = extractR(own.h);
  Errors reference = measureErrors(q, r, eps);
  limits.column = std::fmax(limits.column, 8 * reference.column);
  if (errors.row <= limits.row)
    return limits;
  Matrix<double> sizes = own.h.getMagnitudes();
  if (hasCancelledPivot(sizes, eps))
    return {limits.column, kNotGated};
  // All of an error that the columns' gate lets through may lie in one row.
  double roundings = std::clamp(errors.column, 8.0, limits.column);
  limits.row = std::fmax(
      limits.row, std::fmax(8 * reference.row,
                            roundings * weights.getGrowth(std::move(sizes))));
  return limits;
}

template <typename T>
Readings QrJudge<T>::judge(Matrix<T> q, Matrix<T> r, bool fast) {
  divideColumns(r, exponents);
  fast &= getPartType(type) == KX_F32;
  double eps = getEpsilon(type), unit = getCappedSize(a.rows, a.columns) * eps;
  Errors errors = measureErrors(q, r, eps);
  Errors limits = fast ? Errors{4e-3 / eps, kNotGated} : getLimits(errors);
  return {
      {"residual", measureResidual(q, r) / unit, fast ? 20.0 : 15.0},
      {"orthogonality", measureOrthogonality(q) / unit, fast ? 100.0 : 15.0},
      {"column error", errors.column, limits.column, " eps"},
      {"row error", errors.row, limits.row, " eps"}};
}

Error checkGeqrf(const Array &a, const Array &h, const Array &tau,
                 Members members, bool fast) {
  return report(readEach(members, [&](int64_t member) {
    return withEntryType(a.getType(), [&]<typename T> {
      Householder<T> qr{{h, member}, std::vector<T>(tau.getColumns())};
      for (int64_t j = 0; j < qr.size(); ++j)
        qr.tau[j] = getEntry<T>(tau, member * qr.size() + j);
      return QrJudge<T>({a, member}, h.getType())
          .judge(qr.formQ(), extractR(qr.h), fast);
    });
  }));
}

Error checkQr(const Array &a, const Array &q, const Array &r, Members members,
              bool fast) {
  return report(readEach(members, [&](int64_t member) {
    return withEntryType(a.getType(), [&]<typename T> {
      return QrJudge<T>({a, member}, r.getType())
          .judge({q, member}, {r, member}, fast);
    });
  }));
}

} // namespace kx

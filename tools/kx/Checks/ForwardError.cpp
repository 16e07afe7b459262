//===- ForwardError.cpp - The gate of least squares on weighted rows ------===//

#include "ForwardError.h"
#include "Householder.h"
#include "RowWeights.h"

#include <random>

using namespace llvm;

namespace kx {

/// From this ratio of weights on, the backward error's gate is not enough.
static constexpr double kMinWeightRatio = 16;
/// The multiple of the unblocked solve's error that is allowed.
static constexpr double kAllowance = 30;
/// That error may be small by luck, so a solution fails only against the worst
/// of this many solves. All but the first are perturbed in their last bits.
static constexpr int kMaxSolves = 8;

namespace {

/// A X = B, with the columns of A and B equilibrated.
template <typename T>
struct Problem {
  Problem(Matrix<T> matrix, Matrix<T> sides)
      : a(std::move(matrix)), b(std::move(sides)),
        columnExponents(equilibrate(a)), sideExponents(equilibrate(b)) {}

  /// Solves in the precision `Part`, and gives X in the units of the input.
  template <typename Part>
  Matrix<Like<T, Wide>> solve() const {
    Matrix<Like<T, Wide>> x = Householder<Like<T, Part>>::factor(a, tauErrors)
                                  .solve(b.template to<Like<T, Part>>())
                                  .template to<Like<T, Wide>>();
    for (int64_t side = 0; side < x.columns; ++side)
      for (auto [entry, exponent] : zip_equal(x.column(side), columnExponents))
        entry = shift(entry, sideExponents[side] - exponent);
    return x;
  }

  /// Changes each entry by up to `eps` of itself, and each tau too: a
  /// reflection that swaps two rows would stay exact for any entries.
  void perturb(double eps, int seed) {
    std::mt19937_64 generator(seed);
    std::uniform_real_distribution<double> change(-eps, eps);
    for (T &entry : concat<T>(a.entries, b.entries))
      entry += entry * change(generator);
    for (int64_t j = 0; j < a.columns; ++j)
      tauErrors.push_back(2 * change(generator));
  }

  Matrix<T> a, b;
  std::vector<int> columnExponents, sideExponents;
  std::vector<double> tauErrors;
};

} // namespace

/// In units of the eps of `type`, below whose normal range errors are absolute.
template <typename T>
static double measure(std::span<T> x, std::span<T> exact, KxType type) {
  Wide errors = 0, sizes = x.size() * square(getSmallestNormal(type));
  for (auto [entry, wanted] : zip_equal(x, exact)) {
    errors += square(entry - wanted);
    sizes += square(wanted);
  }
  return std::sqrt(errors / sizes) / getEpsilon(type);
}

template <typename T>
Readings readForwardErrors(Matrix<T> a, Matrix<T> b, const Matrix<T> &x,
                           KxType type, bool fast) {
  if (a.rows < a.columns || a.columns == 0)
    return {};
  bool isF64 = getPartType(type) == KX_F64;
  KxType sumType = kElements[type].computed;
  Problem problem(std::move(a), std::move(b));
  RowWeights weights(problem.a.getMagnitudes(), problem.columnExponents,
                     sumType);
  if (weights[0] < kMinWeightRatio * weights[problem.a.columns - 1])
    return {};

  Matrix<Like<T, Wide>> exact =
      isF64 ? problem.template solve<Wide>() : problem.template solve<double>();
  if (!all_of(exact.entries,
              [](auto entry) { return std::isfinite(std::abs(entry)); }))
    return {};
  Matrix<Like<T, Wide>> given = x.template to<Like<T, Wide>>();
  Readings readings;
  for (int64_t side = 0; side < x.columns; ++side)
    readings.push_back({"forward error",
                        measure(given.column(side), exact.column(side), type),
                        fast && !isF64 ? kNotGated : kAllowance, " eps"});

  auto isOver = [](const Reading &each) { return each.value > each.limit; };
  if (any_of(readings, isOver)) {
    auto qr = Householder<T>::factor(problem.a);
    if (hasCancelledPivot(qr.h.getMagnitudes(), getEpsilon(sumType)))
      for (Reading &reading : readings)
        reading.limit = kNotGated;
  }
  for (int count = 0; count < kMaxSolves && any_of(readings, isOver); ++count) {
    Problem nearby = problem;
    if (count > 0)
      nearby.perturb(getEpsilon(sumType), count);
    Matrix<Like<T, Wide>> own = isF64 ? nearby.template solve<double>()
                                      : nearby.template solve<float>();
    for (auto [side, reading] : enumerate(readings)) {
      double limit =
          kAllowance * measure(own.column(side), exact.column(side), type);
      // A problem that leaves no digit of X has no gate.
      reading.limit = limit * getEpsilon(type) < 1
                          ? std::max(reading.limit, limit)
                          : kNotGated;
    }
  }
  return readings;
}

template Readings readForwardErrors(Matrix<double>, Matrix<double>,
                                    const Matrix<double> &, KxType, bool);
template Readings readForwardErrors(Matrix<Complex>, Matrix<Complex>,
                                    const Matrix<Complex> &, KxType, bool);

} // namespace kx

//===- CheckLstsq.cpp - Holds a least-squares solution to its gate --------===//

#include "Check.h"
#include "Errors.h"

using namespace llvm;

namespace kx {
namespace {

struct Outcome {
  double residualNorm, backwardError;
};

} // namespace

static double norm(std::span<double> x) { return std::sqrt(dot(x, x)); }

/// For one right-hand side, with A already divided by 2^`exponent`.
static Outcome measure(Matrix<double> &a, int exponent, std::span<double> b,
                       std::span<double> x) {
  int unit = getExponent(b);
  scale(b, -unit);
  scale(x, exponent - unit);
  std::vector<double> residual(b.begin(), b.end()), gradient(a.columns);
  for (int64_t j = 0; j < a.columns; ++j)
    for (int64_t i = 0; i < a.rows; ++i)
      residual[i] -= a.column(j)[i] * x[j];
  for (int64_t j = 0; j < a.columns; ++j)
    gradient[j] = dot<double>(a.column(j), residual);

  double size = norm(a.entries);
  double error =
      a.rows > a.columns ? ratio(norm(gradient), size) : norm(residual);
  return {std::ldexp(norm(residual), unit),
          ratio(error, size * norm(x) + norm(b))};
}

Error checkLstsq(const Array &a, const Array &b, const Array &x) {
  Outcome largest{};
  int64_t nearest = 0;
  for (int64_t member = 0; member < product_of(a.getBatchShape()); ++member) {
    Matrix<double> matrix(a, member), sides(b, member), solutions(x, member);
    int exponent = getExponent<double>(matrix.entries);
    scale<double>(matrix.entries, -exponent);
    for (int64_t j = 0; j < sides.columns; ++j) {
      Outcome outcome =
          measure(matrix, exponent, sides.column(j), solutions.column(j));
      largest.residualNorm = worst(largest.residualNorm, outcome.residualNorm);
      if (isWorse(outcome.backwardError, largest.backwardError))
        std::tie(largest.backwardError, nearest) =
            std::pair(outcome.backwardError, member);
    }
  }
  outs() << format("residual norm  %.10g\n", largest.residualNorm);
  double unit = std::sqrt(getCappedSize(a.getRows(), a.getColumns())) *
                getEpsilon(x.getType());
  if (Error error = report("backward error", nearest,
                           ratio(largest.backwardError, unit), 15))
    return error;
  outs() << "check passed\n";
  return Error::success();
}

} // namespace kx

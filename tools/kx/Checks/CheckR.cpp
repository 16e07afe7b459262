//===- CheckR.cpp - Holds an R that has no Q to its gate ------------------===//

#include "Check.h"
#include "Gates.h"
#include "Matrix.h"

#include "llvm/Support/Parallel.h"

using namespace llvm;

namespace kx {

/// The largest entry of R^H R - A^H A, for A with unit columns.
template <typename T>
static double measureGram(Matrix<T> a, Matrix<T> r) {
  divideColumns(r, equilibrate(a));
  std::vector<double> norms(a.columns), errors(a.columns);
  for (int64_t j = 0; j < a.columns; ++j)
    norms[j] = std::sqrt(sumSquares(a.column(j)));
  parallelFor(0, a.columns, [&](int64_t j) {
    for (int64_t i = 0; i <= j; ++i) {
      T error = dot(r.column(i), r.column(j)) - dot(a.column(i), a.column(j));
      errors[j] = worst(errors[j], ratio(std::abs(error), norms[i] * norms[j]));
    }
  });
  return std::accumulate(errors.begin(), errors.end(), 0.0, worst);
}

Error checkR(const Array &a, const Array &r, Members members, bool fast) {
  double eps = getEpsilon(r.getType());
  // Twice the widest gate of the column error, as each of two columns may be
  // off.
  double limit =
      fast && getPartType(r.getType()) == KX_F32
          ? 8e-3 / eps
          : 64 * std::sqrt(getCappedSize(a.getRows(), a.getColumns()));
  return report(readEach(members, [&](int64_t member) {
    double error = withEntryType(a.getType(), [&]<typename T> {
      return measureGram<T>({a, member}, {r, member});
    });
    return Readings{{"Gram error", error / eps, limit, " eps"}};
  }));
}

} // namespace kx

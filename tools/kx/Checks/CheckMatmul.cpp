//===- CheckMatmul.cpp - Holds a product to its error bound ---------------===//

#include "Check.h"
#include "Errors.h"
#include "Gates.h"
#include "Matrix.h"

#include "llvm/Support/Parallel.h"

using namespace llvm;

namespace kx {

/// The worst entry's error, as a fraction of its bound.
template <typename T>
static double measure(Matrix<T> a, Matrix<T> b, Matrix<T> c, KxType input,
                      KxType type, bool fast) {
  double eps = getEpsilon(kElements[type].computed);
  double summation = (8 + std::sqrt(a.columns)) * eps;
  if ((fast && getPartType(input) == KX_F32) || getElementBytes(input) == 1)
    summation += 2 * getEpsilon(KX_F16);
  double rounding = getEpsilon(type) / 2;
  // Below the smallest normal number, rounding errors are absolute.
  double smallest = getSmallestNormal(type);

  Matrix<double> sizes = a.getMagnitudes();
  std::vector<double> errors(c.columns);
  parallelFor(0, c.columns, [&](int64_t j) {
    std::vector<T> exact(c.rows);
    std::vector<double> magnitude(c.rows);
    for (int64_t p = 0; p < a.columns; ++p) {
      std::span<T> left = a.column(p);
      std::span<double> leftSizes = sizes.column(p);
      T right = b.column(j)[p];
      double rightSize = std::abs(right);
      for (int64_t i = 0; i < c.rows; ++i) {
        exact[i] += left[i] * right;
        magnitude[i] += leftSizes[i] * rightSize;
      }
    }
    for (int64_t i = 0; i < c.rows; ++i) {
      double bound =
          summation * magnitude[i] + rounding * (std::abs(exact[i]) + smallest);
      errors[j] =
          worst(errors[j], ratio(std::abs(c.column(j)[i] - exact[i]), bound));
    }
  });
  return std::accumulate(errors.begin(), errors.end(), 0.0, worst);
}

Error checkMatmul(const Array &a, const Array &b, const Array &c,
                  Members members, bool fast) {
  double error = 0;
  for (int64_t member : members)
    error = worst(error, withEntryType(a.getType(), [&]<typename T> {
                    return measure<T>({a, member}, {b, member}, {c, member},
                                      a.getType(), c.getType(), fast);
                  }));
  outs() << "error          " << format("%.3g", error) << " of its bound\n";
  if (!(error <= 1))
    return failure("check failed: an entry's error is {0:f2} times its bound",
                   error);
  outs() << "check passed\n";
  return Error::success();
}

} // namespace kx

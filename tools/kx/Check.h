//===- Check.h - The measures and gates of docs/accuracy.md -----*- C++ -*-===//

#ifndef KX_TOOLS_KX_CHECK_H
#define KX_TOOLS_KX_CHECK_H

#include "Array.h"

#include <cmath>
#include <numeric>
#include <span>

namespace kx {

/// Both print their measures, and fail if a gate does. They work in f64, and
/// share no code with the kernels.
llvm::Error checkQr(const Array &a, const Array &h, const Array &tau,
                    bool fast);
llvm::Error checkMatmul(const Array &a, const Array &b, const Array &c,
                        bool fast);

/// 0 / 0 counts as 0.
inline double ratio(double numerator, double denominator) {
  return numerator == 0 ? 0 : numerator / denominator;
}

/// A NaN is worse than any number.
inline bool isWorse(double x, double y) { return !std::isnan(y) && !(x <= y); }
inline double worst(double x, double y) { return isWorse(x, y) ? x : y; }

/// Sums pairwise, so that the error hardly grows with the length.
template <typename T>
T dot(std::span<T> x, std::span<T> y) {
  if (x.size() <= 64)
    return std::transform_reduce(x.begin(), x.end(), y.begin(), T(0));
  size_t half = x.size() / 2;
  return dot(x.first(half), y.first(half)) +
         dot(x.subspan(half), y.subspan(half));
}

/// A column-major matrix.
template <typename T>
struct Matrix {
  Matrix(int64_t rows, int64_t columns)
      : rows(rows), columns(columns), entries(rows * columns) {}

  /// One matrix of a batch. An array of rank 2 is shared by all members.
  Matrix(const Array &array, int64_t member)
      : Matrix(array.getRows(), array.getColumns()) {
    int64_t index = array.getRank() == 2 ? 0 : member * rows * columns;
    for (int64_t i = 0; i < rows; ++i)
      for (int64_t j = 0; j < columns; ++j)
        column(j)[i] = static_cast<T>(array.get(index++));
  }

  std::span<T> column(int64_t j) {
    return std::span(entries).subspan(j * rows, rows);
  }

  int64_t rows, columns;
  std::vector<T> entries;
};

} // namespace kx

#endif // KX_TOOLS_KX_CHECK_H

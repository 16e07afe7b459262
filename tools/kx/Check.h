//===- Check.h - The measures and gates of docs/accuracy.md -----*- C++ -*-===//

#ifndef KX_TOOLS_KX_CHECK_H
#define KX_TOOLS_KX_CHECK_H

#include "Array.h"

#include <cmath>
#include <numeric>
#include <span>

namespace kx {

/// These print their measures, and fail if a gate does. They work in f64, and
/// share no code with the kernels.
llvm::Error checkGeqrf(const Array &a, const Array &h, const Array &tau,
                       bool fast);
llvm::Error checkQr(const Array &a, const Array &q, const Array &r, bool fast);
llvm::Error checkR(const Array &a, const Array &r, bool fast);
llvm::Error checkLstsq(const Array &a, const Array &b, const Array &x);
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

/// The exponent of the largest entry. A zero column gets the smallest, so that
/// anything but zeros in its place shows.
template <typename T>
int getExponent(std::span<T> x) {
  double largest = 0x1p-1020;
  for (T entry : x)
    largest = std::fmax(largest, std::abs(entry));
  return std::ilogb(std::fmin(largest, 0x1p1020));
}

template <typename T>
void scale(std::span<T> x, int exponent) {
  for (T &entry : x)
    entry = std::ldexp(entry, exponent);
}

/// The s of the gates.
inline double getCappedSize(int64_t rows, int64_t columns) {
  return std::min<double>(std::max(rows, columns), 4096);
}

/// Prints a measure of matrix `member`, and fails if it is over its limit.
llvm::Error report(const char *name, int64_t member, double value, double limit,
                   const char *unit = "");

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

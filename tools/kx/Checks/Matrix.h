//===- Matrix.h - One matrix of a batch, for the checks ---------*- C++ -*-===//

#ifndef KX_TOOLS_KX_CHECKS_MATRIX_H
#define KX_TOOLS_KX_CHECKS_MATRIX_H

#include "Array.h"

#include <cmath>
#include <numeric>
#include <span>

namespace kx {

/// Holds the square of any f64, so that sums of them need no scaling.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::max_exponent >
              4 * std::numeric_limits<double>::max_exponent);

template <typename T>
inline constexpr bool kIsComplex = !std::is_floating_point_v<T>;
/// The real type `Part`, or the complex type on it if T is complex.
template <typename T, typename Part>
using Like = std::conditional_t<kIsComplex<T>, std::complex<Part>, Part>;

/// Calls `body` with the type in which entries of `type` are judged.
template <typename Body>
auto withEntryType(KxType type, Body body) {
  return isComplex(type) ? body.template operator()<Complex>()
                         : body.template operator()<double>();
}

template <typename T>
T conjugate(T x) {
  if constexpr (kIsComplex<T>)
    return std::conj(x);
  return x;
}

/// The squared magnitude.
template <typename T>
Wide square(T x) {
  Wide real = std::real(x), imaginary = std::imag(x);
  return real * real + imaginary * imaginary;
}

/// x 2^exponent.
template <typename T>
T shift(T x, int exponent) {
  if constexpr (kIsComplex<T>)
    return {std::ldexp(x.real(), exponent), std::ldexp(x.imag(), exponent)};
  else
    return std::ldexp(x, exponent);
}

template <typename T>
T getEntry(const Array &array, int64_t index) {
  if constexpr (kIsComplex<T>)
    return array.get(index);
  else
    return array.get(index).real();
}

/// Column-major.
template <typename T>
struct Matrix {
  Matrix(int64_t rows, int64_t columns)
      : rows(rows), columns(columns), entries(rows * columns) {}

  /// One matrix of a batch.
  Matrix(const Array &array, int64_t member)
      : Matrix(array.getRows(), array.getColumns()) {
    int64_t index = array.locate(member, 0, 0);
    for (int64_t i = 0; i < rows; ++i)
      for (int64_t j = 0; j < columns; ++j)
        column(j)[i] = getEntry<T>(array, index++);
  }

  template <typename U>
  Matrix<U> to() const {
    Matrix<U> converted(rows, columns);
    llvm::transform(entries, converted.entries.begin(),
                    [](T x) { return static_cast<U>(x); });
    return converted;
  }

  Matrix<double> getMagnitudes() const {
    Matrix<double> magnitudes(rows, columns);
    llvm::transform(entries, magnitudes.entries.begin(),
                    [](T x) { return std::abs(x); });
    return magnitudes;
  }

  std::span<T> column(int64_t j) {
    return std::span(entries).subspan(j * rows, rows);
  }

  int64_t rows, columns;
  std::vector<T> entries;
};

/// x^H y. It sums pairwise, so that the error hardly grows with the length.
template <typename T>
T dot(std::span<T> x, std::span<T> y) {
  if (x.size() <= 64)
    return std::transform_reduce(
        x.begin(), x.end(), y.begin(), T(0), std::plus(),
        [](T left, T right) { return conjugate(left) * right; });
  size_t half = x.size() / 2;
  return dot(x.first(half), y.first(half)) +
         dot(x.subspan(half), y.subspan(half));
}

template <typename T>
auto sumSquares(std::span<T> x) {
  return std::real(dot(x, x));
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
    entry = shift(entry, exponent);
}

/// Divides each column by 2 to the power of its exponent.
template <typename T>
void divideColumns(Matrix<T> &a, llvm::ArrayRef<int> exponents) {
  for (int64_t j = 0; j < a.columns; ++j)
    scale(a.column(j), -exponents[j]);
}

/// Brings each column's largest entry near 1, and returns the exponents.
template <typename T>
std::vector<int> equilibrate(Matrix<T> &a) {
  std::vector<int> exponents(a.columns);
  for (int64_t j = 0; j < a.columns; ++j)
    exponents[j] = getExponent(a.column(j));
  divideColumns(a, exponents);
  return exponents;
}

} // namespace kx

#endif // KX_TOOLS_KX_CHECKS_MATRIX_H

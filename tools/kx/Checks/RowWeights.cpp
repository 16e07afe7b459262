//===- RowWeights.cpp - What an error in each row is measured against -----===//

#include "RowWeights.h"
#include "Gates.h"
#include "Householder.h"

using namespace llvm;

namespace kx {

std::vector<Wide> RowWeights::sumRowSquares(Matrix<double> &matrix) const {
  std::vector<Wide> sums(matrix.rows);
  for (int64_t j = 0; j < matrix.columns; ++j) {
    Wide unit = std::ldexp(Wide(1), 2 * exponents[j]);
    for (auto [sum, entry] : zip_equal(sums, matrix.column(j)))
      sum += unit * square(entry);
  }
  return sums;
}

RowWeights::RowWeights(Matrix<double> a, ArrayRef<int> exponents, KxType type)
    : exponents(exponents), weights(sumRowSquares(a)) {
  // No row is held to less than what underflow in Q and in R can cost it.
  Wide heaviest = getSmallestNormal(type) *
                  std::sqrt(sum_of(weights) + Wide(a.entries.size()));
  for (Wide &weight : reverse(weights))
    weight = heaviest = std::fmax(heaviest, std::sqrt(weight));
}

double RowWeights::measure(Matrix<double> error) const {
  double largest = 0;
  std::vector<Wide> squares = sumRowSquares(error);
  for (auto [sum, weight] : zip_equal(squares, weights))
    largest = worst(largest, std::sqrt(sum) / weight);
  return largest;
}

/// Reflection p acts on a matrix that has the norm of R from row p down, and
/// adds up to about v[i] times that norm to row i. A heavy row counts even if
/// it has cancelled exactly, as other roundings would have left some of it.
double RowWeights::getGrowth(Matrix<double> h) const {
  int64_t count = std::min(h.rows, h.columns);
  Matrix<double> r = extractR(h);
  std::vector<Wide> squares = sumRowSquares(r);
  Wide rest = 0, growth = 0;
  for (int64_t p = count - 1; p >= 0; --p) {
    rest += squares[p];
    Wide share = 1 / weights[p];
    for (int64_t i = p + 1; i < h.rows; ++i)
      share = std::max(share, h.column(p)[i] / weights[i]);
    growth = std::max(growth, share * std::max(std::sqrt(rest), weights[p]));
  }
  return growth;
}

bool hasCancelledPivot(Matrix<double> h, double eps) {
  int64_t count = std::min(h.rows, h.columns);
  // For each earlier reflection, the sum of the squares of v from row j down.
  std::vector<Wide> tails(count);
  for (int64_t j = h.rows - 1; j > 0; --j) {
    for (int64_t p = 0; p < std::min(j, count); ++p)
      tails[p] += square(h.column(p)[j]);
    // No reflection follows the last row.
    if (j >= count || j == h.rows - 1)
      continue;
    Wide pivot = square(h.column(j)[j]), rest = pivot;
    for (int64_t p = j - 1; p >= 0; --p) {
      rest += square(h.column(j)[p]);
      if (pivot < eps * tails[p] * rest)
        return true;
    }
  }
  return false;
}

} // namespace kx

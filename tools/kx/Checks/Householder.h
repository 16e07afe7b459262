//===- Householder.h - LAPACK's unblocked QR, in any precision --*- C++ -*-===//

#ifndef KX_TOOLS_KX_CHECKS_HOUSEHOLDER_H
#define KX_TOOLS_KX_CHECKS_HOUSEHOLDER_H

#include "Matrix.h"

#include "llvm/Support/Parallel.h"

namespace kx {

template <typename T>
Matrix<T> extractR(Matrix<T> &h) {
  Matrix<T> r(std::min(h.rows, h.columns), h.columns);
  for (int64_t j = 0; j < r.columns; ++j)
    llvm::copy(h.column(j).first(std::min(j + 1, r.rows)), r.column(j).begin());
  return r;
}

/// A factorization as `geqrf` leaves it.
template <typename T>
struct Householder {
  /// The columns of `a` have been equilibrated. Each tau gets its relative
  /// error from `tauErrors`, if there are any.
  static Householder factor(const Matrix<Like<T, double>> &a,
                            llvm::ArrayRef<double> tauErrors = {}) {
    Householder qr{a.template to<T>(),
                   std::vector<T>(std::min(a.rows, a.columns))};
    for (int64_t j = 0; j < qr.size(); ++j) {
      std::span<T> x = qr.h.column(j).subspan(j), below = x.subspan(1);
      if (std::imag(x[0]) == 0 &&
          llvm::all_of(below, [](T entry) { return entry == T(0); }))
        continue;
      int exponent = getExponent(x);
      scale(x, -exponent);
      T alpha = x[0],
        beta = -std::copysign(std::sqrt(sumSquares(x)), std::real(alpha));
      qr.tau[j] = (beta - alpha) / beta;
      if (!tauErrors.empty())
        qr.tau[j] += qr.tau[j] * T(tauErrors[j]);
      x[0] = shift(beta, exponent);
      for (T &entry : below)
        entry /= alpha - beta;
      llvm::parallelFor(j + 1, a.columns, [&](int64_t right) {
        qr.reflect(j, conjugate(qr.tau[j]), qr.h.column(right));
      });
    }
    return qr;
  }

  int64_t size() const { return std::ssize(tau); }

  Householder<Like<T, double>> widen() const {
    return {h.template to<Like<T, double>>(), {tau.begin(), tau.end()}};
  }

  /// Multiplies x by I - `factor` v v^H, with v taken from column j of H.
  void reflect(int64_t j, T factor, std::span<T> x) {
    std::span<T> v = h.column(j).subspan(j + 1), below = x.subspan(j + 1);
    T weight = factor * (x[j] + dot(v, below));
    x[j] -= weight;
    for (size_t i = 0; i < v.size(); ++i)
      below[i] -= weight * v[i];
  }

  Matrix<T> formQ() {
    Matrix<T> q(h.rows, size());
    llvm::parallelFor(0, q.columns, [&](int64_t j) {
      q.column(j)[j] = 1;
      for (int64_t p = j; p >= 0; --p)
        reflect(p, tau[p], q.column(j));
    });
    return q;
  }

  /// Least squares, as in `gels`, for a matrix that is not wide.
  Matrix<T> solve(Matrix<T> b) {
    Matrix<T> x(h.columns, b.columns);
    llvm::parallelFor(0, b.columns, [&](int64_t side) {
      std::span<T> y = b.column(side);
      for (int64_t j = 0; j < size(); ++j)
        reflect(j, conjugate(tau[j]), y);
      for (int64_t j = size() - 1; j >= 0; --j) {
        T unknown = x.column(side)[j] = y[j] / h.column(j)[j];
        for (int64_t i = 0; i < j; ++i)
          y[i] -= unknown * h.column(j)[i];
      }
    });
    return x;
  }

  Matrix<T> h;
  std::vector<T> tau;
};

} // namespace kx

#endif // KX_TOOLS_KX_CHECKS_HOUSEHOLDER_H

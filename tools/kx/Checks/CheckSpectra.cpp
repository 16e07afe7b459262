//===- CheckSpectra.cpp - The gates of eigh and svd -----------------------===//

#include "Checks/Check.h"
#include "Checks/Gates.h"
#include "Checks/Matrix.h"

#include "llvm/Support/Parallel.h"

using namespace llvm;

namespace kx {

/// The gates allow several times LAPACK's error, which no longer shrinks with
/// the order below this one.
static constexpr double kLeastOrder = 16;

namespace {

/// Of some matrix: its 1-norm, and its largest entry.
struct Sizes {
  double norm = 0, entry = 0;

  void add(const Sizes &other) {
    *this = {worst(norm, other.norm), worst(entry, other.entry)};
  }
};

} // namespace

/// Of the matrix whose column j `getColumn` gives.
template <typename T>
static Sizes measure(int64_t columns,
                     function_ref<std::vector<T>(int64_t)> getColumn) {
  std::vector<Sizes> all(columns);
  parallelFor(0, columns, [&](int64_t j) {
    for (T entry : getColumn(j))
      all[j] = {all[j].norm + std::abs(entry),
                worst(all[j].entry, std::abs(entry))};
  });
  Sizes sizes;
  for (const Sizes &own : all)
    sizes.add(own);
  return sizes;
}

/// Of Q^H Q - I.
template <typename T>
static Sizes measureOverlaps(Matrix<T> &q) {
  return measure<T>(q.columns, [&](int64_t j) {
    std::vector<T> column(q.columns);
    for (int64_t i = 0; i < q.columns; ++i)
      column[i] = dot(q.column(i), q.column(j)) - T(i == j ? 1 : 0);
    return column;
  });
}

template <typename T>
static Matrix<T> getAdjoint(Matrix<T> a) {
  Matrix<T> adjoint(a.columns, a.rows);
  for (int64_t j = 0; j < a.columns; ++j)
    for (auto [i, entry] : enumerate(a.column(j)))
      adjoint.column(static_cast<int64_t>(i))[j] = conjugate(entry);
  return adjoint;
}

/// Judges A = U diag(values) V^H. An eigenvalue problem has the same U and V.
template <typename T>
static Readings judgeFactors(Matrix<T> a, Matrix<T> u, Matrix<T> v,
                             const Array &values, int64_t member, KxType type) {
  int exponent = getExponent(std::span(a.entries));
  scale(std::span(a.entries), -exponent);
  int64_t count = values.getColumns();
  auto getColumn = [&](int64_t j) {
    return std::vector<T>(a.column(j).begin(), a.column(j).end());
  };
  Sizes residual = measure<T>(a.columns, [&](int64_t j) {
    std::vector<T> rest = getColumn(j);
    for (int64_t p = 0; p < count; ++p) {
      T weight = conjugate(v.column(p)[j]) *
                 shift(values.get(member * count + p).real(), -exponent);
      for (auto [entry, basis] : zip_equal(rest, u.column(p)))
        entry -= weight * basis;
    }
    return rest;
  });
  Sizes overlaps = measureOverlaps(u);
  overlaps.add(measureOverlaps(v));

  double eps = getEpsilon(type);
  double size = std::max(getCappedSize(a.rows, a.columns), kLeastOrder);
  // Subnormal values have fewer digits than the matrix's entries together.
  double rounding =
      shift(getSmallestNormal(values.getType()), -exponent) * std::sqrt(size);
  double norm = measure<T>(a.columns, getColumn).norm + rounding;
  return {{"residual", ratio(residual.norm, norm) / (size * eps), 2.0},
          {"orthogonality", overlaps.norm / (size * eps), 4.0},
          {"largest entry", overlaps.entry / eps,
           std::max(32.0, 4 * std::sqrt(size)), " eps"}};
}

/// The Hermitian matrix that has one triangle of `a`.
template <typename T>
static Matrix<T> mirror(Matrix<T> a, bool upper) {
  for (int64_t j = 0; j < a.columns; ++j) {
    a.column(j)[j] = std::real(a.column(j)[j]);
    for (int64_t i = 0; i < j; ++i) {
      T &above = a.column(j)[i], &below = a.column(i)[j];
      (upper ? below : above) = conjugate(upper ? above : below);
    }
  }
  return a;
}

Error checkEigh(const Array &a, const Array &w, const Array &v, Members members,
                bool upper) {
  return report(readEach(members, [&](int64_t member) {
    return withEntryType(a.getType(), [&]<typename T> {
      Matrix<T> vectors(v, member);
      return judgeFactors(mirror(Matrix<T>(a, member), upper), vectors, vectors,
                          w, member, v.getType());
    });
  }));
}

Error checkSvd(const Array &a, const Array &u, const Array &s, const Array &vh,
               Members members) {
  return report(readEach(members, [&](int64_t member) {
    return withEntryType(a.getType(), [&]<typename T> {
      return judgeFactors<T>({a, member}, {u, member},
                             getAdjoint(Matrix<T>(vh, member)), s, member,
                             u.getType());
    });
  }));
}

} // namespace kx

//===- CheckPivots.cpp - Holds an order of columns to its gate ------------===//

#include "Check.h"
#include "Errors.h"
#include "Gates.h"
#include "Matrix.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace kx {

/// The largest norm of what is left of a later column, over the pivot that was
/// taken in its place. What is only rounding error does not count.
static double measureGrowth(Matrix<Complex> r, KxType type) {
  constexpr double kNoise = 16;
  double growth = 0;
  for (int64_t j = 0; j < r.columns; ++j) {
    std::span<Complex> column = r.column(j).first(std::min(j + 1, r.rows));
    Wide left = 0, whole = 0;
    for (Complex entry : column)
      whole += square(entry);
    // Below the normal range, errors are absolute.
    Wide noise = square(kNoise * getEpsilon(type)) * whole +
                 square(getSmallestNormal(type));
    for (int64_t k : reverse(seq(std::ssize(column)))) {
      left += square(column[k]);
      if (!(left <= noise))
        growth = worst(growth, std::sqrt(left / square(r.column(k)[k])));
    }
  }
  return growth;
}

Expected<Array> checkPivots(const Array &a, const Array &r, const Array &p,
                            Members members) {
  Expected<Array> permuted = Array::zeros(a.getShape(), a.getType());
  if (!permuted)
    return permuted;
  int64_t n = a.getColumns();
  for (int64_t member : members) {
    auto order = map_to_vector(
        seq(n), [&](int64_t j) { return p.getInteger(member * n + j); });
    SmallVector<int64_t> sorted(order);
    sort(sorted);
    if (!equal(sorted, seq(n)))
      return failure("check failed: P of matrix {0} is no permutation", member);
    for (int64_t i : seq(a.getRows()))
      for (auto [j, column] : enumerate(order))
        permuted->set(a.locate(member, i, j),
                      a.get(a.locate(member, i, column)));
  }
  // An R of 16 bits has rounded both norms.
  double limit = 1 / 0.99 + 2 * getEpsilon(r.getType());
  if (Error error = print(readEach(members, [&](int64_t member) {
        return Readings{
            {"pivot growth", measureGrowth({r, member}, r.getType()), limit}};
      })))
    return error;
  return permuted;
}

} // namespace kx

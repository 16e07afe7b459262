//===- Gates.h - Holds measures to their limits -----------------*- C++ -*-===//

#ifndef KX_TOOLS_KX_CHECKS_GATES_H
#define KX_TOOLS_KX_CHECKS_GATES_H

#include "Array.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cmath>

namespace kx {

/// 0 / 0 counts as 0.
template <typename T, typename U>
T ratio(T numerator, U denominator) {
  return numerator == T(0) ? T(0) : numerator / denominator;
}

/// A NaN is worse than any number.
inline bool isWorse(double x, double y) { return !std::isnan(y) && !(x <= y); }
inline double worst(double x, double y) { return isWorse(x, y) ? x : y; }

/// The s of the gates.
inline double getCappedSize(int64_t rows, int64_t columns) {
  return std::min<double>(std::max(rows, columns), 4096);
}

/// The limit of a measure of which nothing is promised. A NaN still fails.
inline constexpr double kNotGated = INFINITY;

/// The value of one measure for one matrix.
struct Reading {
  llvm::StringRef name;
  double value, limit;
  llvm::StringRef unit = "";
  /// Set by `readEach`.
  int64_t member = 0;
};
using Readings = llvm::SmallVector<Reading, 4>;

/// Reads `members` in parallel, and keeps for each name the reading that is
/// nearest to its limit.
Readings readEach(Members members, llvm::function_ref<Readings(int64_t)> read);

/// Prints them, and fails for each that is over its limit.
llvm::Error print(llvm::ArrayRef<Reading> readings);
/// The same for the last of a check, which says so if it has passed.
llvm::Error report(llvm::ArrayRef<Reading> readings);

} // namespace kx

#endif // KX_TOOLS_KX_CHECKS_GATES_H

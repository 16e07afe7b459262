//===- Faults.h - The matrices that have no sound result --------*- C++ -*-===//

#ifndef KX_TOOLS_KX_COMMANDS_FAULTS_H
#define KX_TOOLS_KX_COMMANDS_FAULTS_H

#include "Array.h"

namespace kx {

/// One bad matrix must not cost the others their results, so a command gathers
/// what went wrong, and fails only after it has delivered the rest.
struct Faults {
  /// A line for each matrix that has a fault.
  std::vector<std::string> messages;
  /// The matrices with a result, or with a solution for some right-hand side.
  std::vector<int64_t> usable;

  /// The first few messages. Success if there is none.
  llvm::Error toError() const;
};

/// Factors of a finite matrix that are not finite.
Faults findQrFaults(const Array &a, llvm::ArrayRef<Array> factors);

/// Eigenvalues or singular `values` that are not finite. `name` is that of A.
Faults findSpectralFaults(const Array &a, const Array &values,
                          llvm::StringRef name);
/// Entries of C that are not finite, though their row of A and column of B are.
Faults findMatmulFaults(const Array &a, const Array &b, const Array &c);

/// Any A, B or X that is not finite. `names` are those of A and B.
Faults findLstsqFaults(const Array &a, const Array &b, const Array &x,
                       const Array &info, llvm::ArrayRef<std::string> names);

/// Prints a line for each of the first few deficient matrices that are solved.
void warnOfRanks(const Array &a, const Array &x, const Array &info,
                 const Array &rank, llvm::StringRef name);

/// Prints a line for the first matrix whose unread triangle is neither zero nor
/// nearly the mirror of the other.
void warnOfAsymmetry(const Array &a, bool upper, llvm::StringRef name);

/// Prints a line for each result that finite inputs did not leave finite. That
/// cannot be an error: a user's program may mean its infinities, as of log(0).
void noteNonFinite(llvm::ArrayRef<Array> inputs, llvm::ArrayRef<Array> results,
                   llvm::ArrayRef<std::string> names);

} // namespace kx

#endif // KX_TOOLS_KX_COMMANDS_FAULTS_H

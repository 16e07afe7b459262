//===- Check.h - The measures and gates of docs/accuracy.md -----*- C++ -*-===//

#ifndef KX_TOOLS_KX_CHECKS_CHECK_H
#define KX_TOOLS_KX_CHECKS_CHECK_H

#include "Array.h"

namespace kx {

/// These print their measures, and fail if a gate does. They work in f64 or
/// more, and share no code with the kernels. An empty A has no `members` to
/// factor.
llvm::Error checkGeqrf(const Array &a, const Array &h, const Array &tau,
                       Members members, bool fast);
llvm::Error checkQr(const Array &a, const Array &q, const Array &r,
                    Members members, bool fast);
llvm::Error checkR(const Array &a, const Array &r, Members members, bool fast);
/// Judges the order `p` by the upper triangle of `r`, and returns A's columns
/// in that order.
llvm::Expected<Array> checkPivots(const Array &a, const Array &r,
                                  const Array &p, Members members);
/// Leaves out each right-hand side that `isSolved` denies. `ranks` are those
/// that were found with `rcond`, and without them all are full.
llvm::Error checkLstsq(const Array &a, const Array &b, const Array &x,
                       Members members, bool fast, const Array *ranks = nullptr,
                       double rcond = 0);
/// Only the lower triangle of A counts, or the `upper` one.
llvm::Error checkEigh(const Array &a, const Array &w, const Array &v,
                      Members members, bool upper);
llvm::Error checkSvd(const Array &a, const Array &u, const Array &s,
                     const Array &vh, Members members);
llvm::Error checkMatmul(const Array &a, const Array &b, const Array &c,
                        Members members, bool fast);

inline bool isSolved(const Array &b, const Array &x, int64_t member,
                     int64_t side) {
  return b.hasFiniteColumn(member, side) && x.hasFiniteColumn(member, side);
}

} // namespace kx

#endif // KX_TOOLS_KX_CHECKS_CHECK_H

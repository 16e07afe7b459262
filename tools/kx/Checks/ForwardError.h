//===- ForwardError.h - Least squares on weighted rows ----------*- C++ -*-===//
//
// The backward error is relative to all of A, so it cannot see an error in rows
// that are much lighter than the rest. Where such rows decide the solution,
// that is compared with one in a higher precision.
//
//===----------------------------------------------------------------------===//

#ifndef KX_TOOLS_KX_CHECKS_FORWARDERROR_H
#define KX_TOOLS_KX_CHECKS_FORWARDERROR_H

#include "Gates.h"
#include "Matrix.h"

namespace kx {

/// One for each column of X, whose type is `type`. None unless A is tall or
/// square, and needs rows that come after much heavier ones for its rank.
template <typename T>
Readings readForwardErrors(Matrix<T> a, Matrix<T> b, const Matrix<T> &x,
                           KxType type, bool fast);

} // namespace kx

#endif // KX_TOOLS_KX_CHECKS_FORWARDERROR_H

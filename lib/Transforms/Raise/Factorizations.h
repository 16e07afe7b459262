//===- Factorizations.h - LAPACK's routines as Kx's ops ---------*- C++ -*-===//
//
// What the front ends' ops have in common. All of these work on tensors, and
// make their own destinations.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_TRANSFORMS_RAISE_FACTORIZATIONS_H
#define KX_LIB_TRANSFORMS_RAISE_FACTORIZATIONS_H

#include "Kx/Dialect/Kx.h"

namespace mlir::kx {

/// Whether `arrays` are tensors of one type that Kx computes in, and one batch,
/// with these numbers of dimensions after it.
bool areOperands(ValueRange arrays, ArrayRef<int> ranks);

QrOp createGeqrf(ImplicitLocOpBuilder &b, Value a);
Value createQ(ImplicitLocOpBuilder &b, Value h, Value tau, bool complete);
Value createR(ImplicitLocOpBuilder &b, Value h, bool complete);

// In these two, `h` may go on with columns that hold no reflector.
/// As many columns of Q as `h` has.
Value createOrgqr(ImplicitLocOpBuilder &b, Value h, Value tau);
Value createOrmqr(ImplicitLocOpBuilder &b, Value h, Value tau, Value c,
                  bool right, bool transpose);

/// W and V, of which V is null unless it is `wanted`.
std::array<Value, 2> createEigh(ImplicitLocOpBuilder &b, Value a, bool upper,
                                bool wanted);
/// U, S and VH, likewise.
std::array<Value, 3> createSvd(ImplicitLocOpBuilder &b, Value a, bool complete,
                               bool wanted);
Value createAdjoint(ImplicitLocOpBuilder &b, Value matrices);
/// An i32 of 0 for each matrix, as LAPACK's `info` is after a success.
Value createSuccess(ImplicitLocOpBuilder &b, Value matrices);

struct TrsmFlags {
  bool lower, right, transpose = false, unitDiagonal, conjugate = false;
};
Value createTrsm(ImplicitLocOpBuilder &b, Value a, Value sides,
                 TrsmFlags flags);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_RAISE_FACTORIZATIONS_H

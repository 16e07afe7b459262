//===- Householder.h - Reference QR stages, for one matrix ------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTOLOOPS_HOUSEHOLDER_H
#define KX_LIB_CONVERSION_KXTOLOOPS_HOUSEHOLDER_H

#include "LoopBuilder.h"

namespace mlir::kx::loops {

/// LAPACK's geqr2, in place.
void factor(LoopBuilder &b, const Matrix &h, const Vector &tau);

/// The steps of `kx.condense`. `rowTau` is null for a Hermitian matrix.
void condense(LoopBuilder &b, const Matrix &h, Int steps, const Vector &d,
              const Vector &e, const Vector &tau, const Vector *rowTau);

/// The V of a factored panel: `h` below the diagonal, 1 on it and 0 above.
Matrix getReflectors(LoopBuilder &b, const Matrix &h);

void extractR(LoopBuilder &b, const Matrix &h, const Matrix &r, bool positive);
void flipColumns(LoopBuilder &b, const Matrix &h, const Matrix &q);

/// Sets the first `order` rows and columns of `q` to those of the identity.
void setIdentity(LoopBuilder &b, const Matrix &q, Int order);
/// LAPACK's org2r, and its orm2r from the left, in place.
void formQ(LoopBuilder &b, const Matrix &h, const Vector &tau, const Matrix &q);
void applyQ(LoopBuilder &b, const Matrix &h, const Vector &tau, const Matrix &c,
            bool transpose);

/// Turns the strict upper triangle of V^H V, in `t`, into LAPACK's T factor.
void buildT(LoopBuilder &b, const Vector &tau, const Matrix &t);

/// The plain forms of `kx.build_wy` and `kx.apply_wy`.
void buildPlainWy(LoopBuilder &b, const Matrix &h, const Vector &tau,
                  const Matrix &v, const Matrix &t);
void applyPlainWy(LoopBuilder &b, const Matrix &v, const Matrix &t,
                  const Matrix &c, const Matrix &d, const Matrix &work,
                  bool inverse);

} // namespace mlir::kx::loops

#endif // KX_LIB_CONVERSION_KXTOLOOPS_HOUSEHOLDER_H

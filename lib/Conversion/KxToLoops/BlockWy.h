//===- BlockWy.h - Reference stages on blocks of reflectors -----*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTOLOOPS_BLOCKWY_H
#define KX_LIB_CONVERSION_KXTOLOOPS_BLOCKWY_H

#include "LoopBuilder.h"

namespace mlir::kx::loops {

/// The split V or T of one matrix of a batch.
struct SplitParts {
  Value memref, batch;
};

void buildSplitWy(LoopBuilder &b, const Matrix &h, const Vector &tau,
                  const SplitParts &v, const SplitParts &t);
void applySplitWy(LoopBuilder &b, const SplitParts &v, const SplitParts &t,
                  const Matrix &c, const Matrix &d, bool inverse);

void buildStackedWy(LoopBuilder &b, const Matrix &h, const Vector &tau,
                    const Matrix &v, const Matrix &t);
void applyStackedWy(LoopBuilder &b, const Matrix &v, const Matrix &t,
                    const Matrix &c, const Matrix &d, bool inverse);

/// `kx.split_halves`, which returns `light`, and the V that the halves stand
/// for.
Bool splitHalves(LoopBuilder &b, const Matrix &v, const Matrix &high,
                 const Matrix &low, bool weighsRows);
Matrix joinHalves(const Matrix &high, const Matrix &low);

} // namespace mlir::kx::loops

#endif // KX_LIB_CONVERSION_KXTOLOOPS_BLOCKWY_H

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

} // namespace mlir::kx::loops

#endif // KX_LIB_CONVERSION_KXTOLOOPS_BLOCKWY_H

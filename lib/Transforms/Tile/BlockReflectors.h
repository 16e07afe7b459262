//===- BlockReflectors.h - Q as a list of WY blocks -------------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_BLOCKREFLECTORS_H
#define KX_LIB_TRANSFORMS_TILE_BLOCKREFLECTORS_H

#include "WyStorage.h"

namespace mlir::kx {

/// V and T of all the reflectors of a factorization, in the form that its
/// schedule takes, and the stages that multiply by them. Their temporaries live
/// as long as this object.
class BlockReflectors {
public:
  /// No matrix that they are applied to has more than `columns` columns. If V
  /// `staysInH`, that must be writable, and Q is formed in its place.
  BlockReflectors(Value h, Value tau, QrScheduleAttr schedule, Int columns,
                  PrecisionAttr precision = {}, bool staysInH = false);

  /// What the reflectors of an m x n matrix take, unless V stays in H.
  static Int countBytes(QrScheduleAttr schedule, Type element, Int m, Int n,
                        Int columns);
  bool isInH() const { return storage.isInH(); }

  /// Where the factors of some reflectors belong. Those of a plain block
  /// overwrite those of its panels.
  WyFactors getFactors(Span reflectors) const {
    return storage.get(reflectors, reflectors.offset);
  }

  /// Builds the factors from H, for the reflectors from `first` on. That is the
  /// start of a panel, or in the plain form of an outer block.
  void build(Int first);

  /// D = Q C, or Q^T C.
  void apply(Value c, Value d, bool transpose);
  /// Writes the first columns of Q, at least one for each reflector.
  void form(Value q, bool positive);

private:
  void forEachBlock(bool backward, function_ref<void(Span, Bool isFirst)> body);

  Builder &b;
  Value h, tau;
  /// Null in the plain form.
  FusedUpdateAttr update;
  PrecisionAttr sums;
  int outer;
  Int m, k;
  WyStorage storage;
};

/// What the stages on V and T take from an op's `precision`, which may be null.
/// They are never `fast`.
PrecisionAttr getSumPrecision(PrecisionAttr precision);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_BLOCKREFLECTORS_H

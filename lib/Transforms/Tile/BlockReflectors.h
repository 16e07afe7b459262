//===- BlockReflectors.h - Q as a list of WY blocks -------------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_BLOCKREFLECTORS_H
#define KX_LIB_TRANSFORMS_TILE_BLOCKREFLECTORS_H

#include "WyStorage.h"

namespace mlir::kx {

/// Whether an m x n matrix is large enough for the schedule's `far_columns`.
Bool hasFarColumns(QrScheduleAttr schedule, Int m, Int n);

/// How the V and T of all the reflectors are at hand.
enum class Keeping : uint8_t {
  /// In the form that the schedule takes.
  Stored,
  /// Plain, with V in H. That must be writable, and Q is formed in its place.
  InH,
  /// Plain, but each block's are built from H just before their use.
  Rebuilt
};

/// V and T of all the reflectors of a factorization, and the stages that
/// multiply by them. Their temporaries live as long as this object.
class BlockReflectors {
public:
  /// No matrix that they are applied to has more than `columns` columns.
  BlockReflectors(Value h, Value tau, QrScheduleAttr schedule, Int columns,
                  PrecisionAttr precision, Keeping keeping, Bool mayHalve);

  /// What the reflectors of an m x n matrix take, stored or rebuilt, and what
  /// their halves take beside that.
  static Int countBytes(QrScheduleAttr schedule, Type element, Int m, Int n,
                        Int columns, Bool areRebuilt);
  static Int countHalvesBytes(QrScheduleAttr schedule, Int m, Int n,
                              Int columns);
  /// Whether matmuls are so much faster than the schedule's fused update that
  /// they should be rebuilt.
  static Bool areWorthRebuilding(QrScheduleAttr schedule, Int batch, Int m,
                                 Int n, Int columns);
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
  /// Runs `body` on the factors of `block`, for so many `columns`.
  void withFactors(Span block, Int columns, const HalvesStorage *halves,
                   function_ref<void(const WyFactors &)> body);
  void withHalves(function_ref<void(const HalvesStorage *)> body);

  Builder &b;
  Value h, tau;
  QrScheduleAttr schedule;
  Keeping keeping;
  /// Null in the plain form.
  FusedUpdateAttr update;
  PrecisionAttr sums;
  int outer;
  Int m, k;
  Bool hasHalves;
  WyStorage storage;
};

/// What the stages on V and T take from an op's `precision`, which may be null.
/// They are never `fast`.
PrecisionAttr getSumPrecision(PrecisionAttr precision);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_BLOCKREFLECTORS_H

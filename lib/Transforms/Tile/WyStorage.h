//===- WyStorage.h - The temporaries that hold V and T ----------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_WYSTORAGE_H
#define KX_LIB_TRANSFORMS_TILE_WYSTORAGE_H

#include "Kx/Dialect/Kx.h"
#include "Views.h"

namespace mlir::kx {

/// V and T of some reflectors, and the stages that write and read them.
struct WyFactors {
  WyForm form;
  Value v, t;
  /// Room for a plain update of any columns; null in the other forms.
  Value work;

  // Only the plain form sums by matmuls, and so takes a `precision`.
  void build(Builder &b, Value h, Value tau, PrecisionAttr precision) const;
  void apply(Builder &b, Value c, Value d, FusedUpdateAttr kernel, bool inverse,
             PrecisionAttr precision) const;
  void expand(Builder &b, Value q, Int order, FusedUpdateAttr kernel) const;
};

/// Room for the factors of `reflectors` reflectors of `rows` rows. It is
/// allocated for as long as this object lives.
class WyStorage {
public:
  /// At most `width` reflectors are applied at once, to at most `columns`.
  WyStorage(WyForm form, Type element, Int batch, Int rows, Int reflectors,
            Int width, Int columns);
  WyStorage(const WyStorage &) = delete;
  WyStorage &operator=(const WyStorage &) = delete;
  ~WyStorage() { deallocate(b, {v, t, work}); }

  /// The factors in the `places` of this room, for reflectors that have the
  /// rows from `top` on.
  WyFactors get(Span places, Int top) const;

private:
  Builder &b;
  WyForm form;
  Int rows;
  Value v, t, work;
};

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_WYSTORAGE_H

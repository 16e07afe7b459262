//===- WyStorage.h - The temporaries that hold V and T ----------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_WYSTORAGE_H
#define KX_LIB_TRANSFORMS_TILE_WYSTORAGE_H

#include "PlainFactors.h"

namespace mlir::kx {

/// V and T of some reflectors, and the stages that write and read them.
struct WyFactors {
  WyForm form;
  Value v, t;
  /// Room for a plain update of any columns; null in the other forms.
  Value work;
  /// Null unless `v` is a window of H. Then these hold its top square while
  /// that stands for V's, and a slice of its rows.
  Value square = {}, slice = {};
  /// If a plain V is to have them. The ops on V and T do not take them, so
  /// their products are then emitted at once.
  std::optional<Halves> halves = {};

  /// Runs `body`, in which `v` can be built and applied.
  void use(Builder &b, function_ref<void()> body) const;

  void build(Builder &b, Value h, Value tau, PrecisionAttr precision) const;
  /// Writes the halves of a V that was built without them.
  void split(Builder &b, PrecisionAttr precision) const;
  void apply(Builder &b, Value c, Value d, FusedUpdateAttr kernel, bool inverse,
             PrecisionAttr precision) const;
  /// If `v` is a window of H, `q` begins with that window.
  void expand(Builder &b, Value q, Int order, FusedUpdateAttr kernel) const;

private:
  PlainFactors getPlain(PrecisionAttr precision) const;
  Value openSquare(Builder &b) const;
  void expandInPlace(Builder &b, Value q) const;
};

/// Room for the factors of `reflectors` reflectors of `rows` rows. It is
/// allocated for as long as this object lives.
class WyStorage {
public:
  /// At most `width` reflectors are applied at once, to at most `columns`.
  WyStorage(WyForm form, Type element, Int batch, Int rows, Int reflectors,
            Int width, Int columns);
  /// The same in the plain form, with V left in `h`. Q is then formed
  /// `sliceRows` rows at a time.
  WyStorage(Value h, Int reflectors, Int width, Int columns, Int sliceRows);
  WyStorage(const WyStorage &) = delete;
  WyStorage &operator=(const WyStorage &) = delete;
  ~WyStorage() {
    deallocate(b, {isInH() ? Value() : v, t, work, square, slice});
  }

  /// What the first constructor allocates for each matrix.
  static Int countBytes(WyForm form, Type element, Int rows, Int reflectors,
                        Int width, Int columns);
  bool isInH() const { return static_cast<bool>(square); }

  /// The factors in the `places` of this room, for reflectors that have the
  /// rows from `top` on.
  WyFactors get(Span places, Int top) const;

private:
  Builder &b;
  WyForm form;
  Int rows;
  Value v, t, work, square, slice;
};

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_WYSTORAGE_H

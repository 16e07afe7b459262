//===- PlainFactors.h - V and T in the plain form ---------------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_PLAINFACTORS_H
#define KX_LIB_TRANSFORMS_TILE_PLAINFACTORS_H

#include "Kx/Dialect/Kx.h"
#include "Views.h"

namespace mlir::kx {

/// The results of a `kx.split_halves`, and the kernels that take them.
struct Halves {
  Value high, low, light;
  HalvesAttr schedule;
  /// The most columns that they can have.
  int width;

  Halves getWindow(Span rows, Span columns) const;
};

/// Room for the halves of a V of up to `rows` x `width`. It is allocated for as
/// long as this object lives.
class HalvesStorage {
public:
  HalvesStorage(HalvesAttr schedule, Int batch, Int rows, int width);
  HalvesStorage(const HalvesStorage &) = delete;
  HalvesStorage &operator=(const HalvesStorage &) = delete;
  ~HalvesStorage() { deallocate(b, {all.high, all.low, all.light}); }

  /// For each matrix.
  static Int countBytes(Int rows, int width);
  Halves get(Value v) const;

private:
  Builder &b;
  Halves all;
};

/// What the WY stages do in the plain form. Their operands have the same names.
struct PlainFactors {
  Value v, t, work;
  std::optional<Precision> precision = {};
  /// With these, the products with V take them, unless its rows are light.
  std::optional<Halves> halves = {};

  /// Writes V, its halves and T, for at most `width` reflectors.
  void build(Builder &b, Value h, Value tau, int64_t width) const;
  /// Writes only the halves.
  void split(Builder &b) const;
  void apply(Builder &b, Value c, Value d, bool inverse) const;
  void expand(Builder &b, Value q, Int order) const;

private:
  /// W = V^H C, and D = C - V Y.
  void project(Builder &b, Value c, Value w) const;
  void subtract(Builder &b, Value y, Value c, Value d) const;
  void joinBlock(Builder &b, Span own) const;
};

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_PLAINFACTORS_H

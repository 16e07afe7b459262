//===- Elementwise.h - Writes every element of a strided array --*- C++ -*-===//
//
// A block takes a tile whose extents are powers of two. An element's number in
// the tile is then a row of bit fields, one for each dimension, so that finding
// it takes no division, and a block is as full for many small matrices as for
// one large one.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_ELEMENTWISE_ELEMENTWISE_H
#define KX_KERNELS_ELEMENTWISE_ELEMENTWISE_H

#include "Kx/Kernels/Builder/Memory.h"

namespace mlir::kx {

/// An array in global memory. Its strides are i64.
struct StridedArray {
  Ptr data;
  Ints strides;
};

/// One dimension of an index space: its `size`, cut into `tiles` of 2^`bits`.
/// Its field in an element's number starts at the bit `shift`.
struct TiledDimension {
  Int size, bits, shift, tiles;
};

/// The elements that a thread takes.
class ElementTile {
public:
  static constexpr int kThreadBits = 8, kItemBits = 3;
  static constexpr int kThreads = 1 << kThreadBits, kItems = 1 << kItemBits;
  /// The sum of the dimensions' `bits`.
  static constexpr int kBits = kThreadBits + kItemBits;

  /// `thread` is one of `kThreads`, which take the tile with this `number`.
  /// They take its elements in turns, unless each `takesRun` of neighbours in
  /// the last dimension. That size must then be a multiple of `kItems`.
  ElementTile(Int thread, Int number, ArrayRef<TiledDimension> dimensions,
              Bool takesRun);

  Bool isInside(Int item) const;
  Bool isInside(int item) const { return isInside(getItem(item)); }
  Int getIndex(Int item, int dimension) const;
  Int getIndex(int item, int dimension) const {
    return getIndex(getItem(item), dimension);
  }
  Ptr locate(const StridedArray &array, Int item) const;
  Ptr locate(const StridedArray &array, int item) const;

  /// Stores `compute(item)` at each element of `target`. All loads come before
  /// the first store, so that they are in flight together.
  void assign(const StridedArray &target,
              function_ref<Scalar(int item)> compute) const;

  /// The items of each array, with zeros for those outside. Aligned runs take
  /// vectors, and one whose last stride is the constant 0 a single load.
  SmallVector<Numbers> load(ArrayRef<StridedArray> arrays) const;
  void store(const StridedArray &array, ArrayRef<Number> values) const;

private:
  Int getItem(int item) const { return takesRun.getBuilder().i32(item); }
  Bool isVector(const StridedArray &array) const;

  Bool takesRun;
  struct Field {
    /// Between the numbers of two items.
    Int spacing;
    Int shift, mask;
    /// The index of the thread's first item, and how far the array goes on.
    Int first, room;

    Int getStep(Int item) const { return (spacing * item >> shift) & mask; }
  };
  SmallVector<Field> fields;
};

/// Converts each element to the target's type.
void emitCopy(const ElementTile &tile, const StridedArray &source,
              const StridedArray &target);
void emitConjugate(const ElementTile &tile, const StridedArray &source,
                   const StridedArray &target);
void emitFill(const ElementTile &tile, Scalar value,
              const StridedArray &target);
/// Writes each f32 times `kPartsScale` as a sum of `parts` bf16 values,
/// `partStride` apart and largest first. Three are exact, short of overflow.
void emitSplit(const ElementTile &tile, const StridedArray &source,
               const StridedArray &target, int parts, Int partStride);

// These are on a space of batch x rows x columns.
void emitExtractR(const ElementTile &tile, const StridedArray &h,
                  const StridedArray &r, bool positive);
/// `kx.extract_r` in place.
void emitClearLower(const ElementTile &tile, const StridedArray &r);
void emitFlipColumns(const ElementTile &tile, const StridedArray &h,
                     const StridedArray &q);
void emitUnpackV(const ElementTile &tile, const StridedArray &h,
                 const StridedArray &v);

} // namespace mlir::kx

#endif // KX_KERNELS_ELEMENTWISE_ELEMENTWISE_H

//===- Merge.h - One level of divide and conquer ----------------*- C++ -*-===//
//
// In the basis of two solved blocks' vectors, their joint matrix is a diagonal
// one and one more row z: D + z z^T / c if it is tridiagonal, and D with z in
// the place of a zero row if it is bidiagonal. Its values are the roots of a
// secular equation. A column whose z is negligible is *deflated*: it keeps its
// value and its vector.
//
// All this is in f64, and needs only the blocks' values and the first and last
// rows of their V. So the values do not depend on whether vectors are wanted.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_KERNELS_SPECTRAL_MERGE_H
#define KX_LIB_KERNELS_SPECTRAL_MERGE_H

#include "Kx/Kernels/Crew/Crew.h"
#include "Secular.h"

namespace mlir::kx::loops {

/// The matrix of a `kx.solve_blocks` or some of its columns, and what is known
/// of its blocks. Only `findValues` needs the latter.
struct Condensed {
  /// The columns, and one more if the matrix goes on after them.
  Int order, extent;
  Vector d, e, values, first, last;
  bool isBidiagonal;
  /// Of the type of `d`.
  double epsilon;
};

/// Joins all pairs of blocks of one size at once, with a few lanes for each
/// value.
class Merge {
public:
  /// The old blocks have `half` columns. All that the merge finds, it keeps in
  /// `terms`: kTermRows rows of f64, with an entry for each column.
  Merge(Crew &crew, const Condensed &matrix, const Matrix &terms, Int half);

  /// Two blocks that are joined. The second may be empty.
  struct Pair {
    Int begin, middle, end;
  };
  Pair getPair(Int column) const;

  /// Replaces the values, and the first and last entries. It ends with a
  /// `sync`.
  void findValues();

  /// A column of the new V, or with `isLeft` of the new U, in terms of the old
  /// vectors. It is defined for the rows of its pair.
  Vector getFactor(Int column, bool isLeft) const;

private:
  /// The rotation that leaves one of the two null vectors with all their
  /// weight.
  struct Rotation {
    Number length, cosine, sine;
  };

  /// The entries that join the blocks: one that multiplies the last row of the
  /// first block's V, and one for the first row of the second's.
  std::pair<Number, Number> getJoints(const Pair &pair) const;
  /// In a bidiagonal matrix, the first block's null vector takes the joining
  /// row. The second block's, if it has one, stays a null vector.
  Bool takesRow(const Pair &pair, Int column) const;
  Bool staysNull(const Pair &pair, Int column) const;
  Rotation getRotation(const Pair &pair) const;
  SecularEquation getEquation(const Pair &pair, Int slot) const;
  Root getRoot(Int slot) const {
    return {{originValues(slot), originNudges(slot)}, offsets(slot)};
  }
  /// Entry `slot` of the vector of `root`, before it is normalized.
  Number getEntry(const SecularEquation &equation, const Root &root, Int slot,
                  bool isLeft) const;
  /// How many of the pair's `keys` pass `test`.
  Int count(const Lanes &lanes, const Pair &pair,
            function_ref<Bool(Number key, Int index)> test) const;
  /// The place of `index` if those keys are sorted.
  Int sort(const Lanes &lanes, const Pair &pair, Int index) const;

  void weigh(Int column);
  void assignSlot(const Lanes &lanes, Int column);
  void findValue(const Lanes &lanes, Int slot);
  void reweigh(const Lanes &lanes, Int slot);
  void finish(const Lanes &lanes, Int slot);

  Crew &crew;
  Builder &b;
  const Condensed &matrix;
  Int half;

  // For each old column. Its *slot* is its place in the secular equation, or
  // after that if it is deflated.
  Vector couplings;
  Indices slots;
  // For each slot.
  Vector poles, nudges, z, first, last;
  Vector originValues, originNudges, offsets, values, rightScales, leftScales;
  Indices termsEnd;
  /// The slot of each new column.
  Indices sources;
  /// What the columns, and later the slots, are sorted by. None is NaN.
  Vector keys;
};

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_SPECTRAL_MERGE_H

//===- Crew.h - Threads that sweep over ranges together ---------*- C++ -*-===//
//
// Where the data decide the course of an algorithm, as a pivot or a rank does,
// no tile fits it. Such an algorithm is written once, as sweeps over arrays in
// memory. A *crew* runs them: on a GPU from four lanes up to many blocks, and
// on the CPU one thread.
//
// All of a crew's threads take the same branches, and hold the same scalars.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_CREW_CREW_H
#define KX_KERNELS_CREW_CREW_H

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Builder/Accessors.h"

namespace mlir::kx::loops {

/// One lane of a warp, or a few that share the sweeps of an item. Their sums
/// are plain ones, for work in which every instruction counts.
struct Lanes {
  /// This lane's place among `count`, a power of two.
  Int index, count;
  /// Combines each of some values over the lanes.
  std::function<Numbers(ArrayRef<Number>, function_ref<Number(Number, Number)>)>
      combine;

  /// Visits the indices that equal the lane's place, modulo `count`.
  void sweep(Range range, function_ref<void(Int)> body) const;
  Numbers add(ArrayRef<Number> values) const;
  /// Runs `body` in one lane.
  void once(function_ref<void()> body) const {
    index.getBuilder().when(index == 0, body);
  }
};

class Crew {
public:
  using Finish = std::function<void()>;
  using Entries = function_ref<Number(Int)>;

  /// It computes in `type`.
  Crew(Builder &b, Type type) : b(b), type(type) {}
  virtual ~Crew() = default;

  Builder &getBuilder() const { return b; }
  Type getType() const { return type; }
  Number getReal(double x) const { return b.real(getPartType(type), x); }

  /// Deals the indices out. `start` only loads, and returns the rest of the
  /// work, so that a thread can have several loads in flight. Two sweeps from
  /// one `begin` give a thread the same indices.
  virtual void forEach(Range range, function_ref<Finish(Int)> start) = 0;
  /// The same for long work, whose code is not repeated. The indices spread
  /// over all the crew's blocks, even if they are few.
  virtual void deal(Range range, function_ref<void(Int)> body) = 0;
  /// Deals the items out to the fewest lanes that keep the crew busy. The work
  /// on an item sweeps over about `length` indices.
  virtual void
  dealToLanes(Range items, Int length,
              function_ref<void(const Lanes &, Int item)> body) = 0;
  /// Of terms of the type `kind`. The error does not grow with their number.
  virtual Number sum(Range range, Type kind, Entries term) = 0;
  /// Combines one value from each thread. Zero must be neutral.
  virtual Number combine(Number value,
                         function_ref<Number(Number, Number)> how) = 0;
  /// Runs `body` in one thread.
  virtual void once(function_ref<void()> body) = 0;
  /// Orders the threads' accesses to memory. Nothing above does that.
  virtual void sync() = 0;
  /// Splits the whole crew into parts, gives each item to one of them, and ends
  /// with a `sync`. The work on an item sweeps over about `length` indices.
  virtual void divide(Range items, Int length,
                      function_ref<void(Crew &part, Int item)> body) = 0;

  /// 1 / x for a normal f64 whose reciprocal is normal too, to about an ulp.
  virtual Number invert(Number x) const = 0;

  void assign(Range range, const Vector &target, Entries value);
  /// x^H y.
  Number dot(Range range, const Vector &x, const Vector &y);
  Number sumSquares(Range range, Entries entry);
  /// The largest magnitude of any part. A NaN counts as infinite.
  Number findLargest(Range range, Entries entry);
  /// The first index that has it. The range is not empty.
  Int findPlaceOfLargest(Range range, Entries entry);

protected:
  Builder &b;
  Type type;
};

/// The operands of one problem of a batch, and the room that its crew works in.
class CrewMemory {
public:
  virtual ~CrewMemory() = default;

  virtual Matrix getMatrix(Value operand) = 0;
  virtual Vector getVector(Value operand) = 0;
  /// An operand with one number for each problem has that at index 0.
  virtual Indices getIndices(Value operand) = 0;
  virtual Number getScalar(Value operand) = 0;
  virtual Int getIndex(Value operand) = 0;
  /// Which of a matrix's `Job::pieces` the problem is.
  virtual Int getPiece() = 0;

  /// Elements of A's type, or indices of kIndexBytes, from a byte of the room.
  virtual Vector getRoom(Int byte) = 0;
  virtual Indices getIndexRoom(Int byte) = 0;
  virtual Vector getRoomForF64(Int byte) = 0;
  /// The same room as `getRoom`, for real numbers.
  Vector getRoomForReals(Int byte);
  static constexpr int kIndexBytes = 8;
};

/// An item gets more `Lanes` only while each has so many indices.
inline constexpr int kLeastOfLane = 4;

/// The fewest lanes that share a column, unless it is short.
inline constexpr int kLeastLanes = 8, kShortColumn = 32, kShortLanes = 4;

/// For a matrix in the room: an odd multiple of the lanes on a column, so that
/// the columns of a warp lie in different banks of shared memory.
Int getColumnStride(Int rows);

} // namespace mlir::kx::loops

#endif // KX_KERNELS_CREW_CREW_H

//===- LoopBuilder.h - Scalar loops that read like C ------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTOLOOPS_LOOPBUILDER_H
#define KX_LIB_CONVERSION_KXTOLOOPS_LOOPBUILDER_H

#include "Kx/Kernels/Builder/Accessors.h"

namespace mlir::kx::loops {

/// As `max`, but a NaN wins.
Number maximum(Number lhs, Number rhs);

/// The stack storage of a function, by scope and type. Its ops run one after
/// another, so they share it.
using StackPool = DenseMap<std::pair<Operation *, Type>, SmallVector<Value>>;

/// Marks a `memref.alloca` of the pool.
inline constexpr StringLiteral kPooledAttrName = "kx.pooled";

class LoopBuilder : public Builder {
public:
  /// Emits at the end of `block`, and computes in `wide`: f64, or the complex
  /// type on it.
  LoopBuilder(Block *block, StackPool &pool, Type wide);

  Number f64(double value) { return real(getF64Type(), value); }
  Number getZero() { return real(wide, 0); }
  /// Any float, with f64's precision.
  Number widen(Value value);

  /// One matrix or vector of a batch, in f64. A memref with no batch ignores
  /// `batch`.
  Matrix matrix(Value memref, ValueRange batch);
  Vector vector(Value memref, ValueRange batch);
  /// The same for integers. With one for each matrix, it ignores their index.
  Indices indices(Value memref, ValueRange batch);
  /// Uninitialised storage on the stack, reserved outside all loops.
  Matrix stackMatrix(int64_t rows, int64_t columns);

  void forEach(Range range, function_ref<void(Int)> body);
  /// Cuts `range` into pieces of `width`, the last of which may be shorter.
  void forEachPiece(Range range, int64_t width, function_ref<void(Range)> body);
  void forEachBackward(Range range, function_ref<void(Int)> body);
  /// Visits the elements row by row.
  void forEachElement(const Matrix &matrix, function_ref<void(Int, Int)> body);
  /// Visits every index of `memref` but for its last `innerRank` dimensions,
  /// and for the first ones, which are `outer`.
  void forEachIndex(Value memref, int64_t innerRank,
                    function_ref<void(ValueRange)> body,
                    ArrayRef<Int> outer = {});

private:
  Operation *stackScope;
  StackPool &pool;
  Type wide;
  /// How many of the pool's buffers of each type this op has taken.
  DenseMap<Type, size_t> taken;
};

} // namespace mlir::kx::loops

#endif // KX_LIB_CONVERSION_KXTOLOOPS_LOOPBUILDER_H

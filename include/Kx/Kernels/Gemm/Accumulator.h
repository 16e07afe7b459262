//===- Accumulator.h - A warp's sums of products ----------------*- C++ -*-===//
//
// An f32 operand at full precision is split into a TF32 number and the rest,
// and takes three or all four products. Tensor cores round their sums toward
// zero, so those stay short, and join the total by Kahan's summation. Its carry
// is the start of the next short sum, and so needs no register of its own. Sums
// of f64 may be compensated in the same way.
//
// Hopper's tensor cores take f64 at about the rate of four TF32 products. There
// an f32 operand may be widened instead, which makes each product exact.
//
// A complex product is four real ones, on the same instructions.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_GEMM_ACCUMULATOR_H
#define KX_KERNELS_GEMM_ACCUMULATOR_H

#include "Kx/Kernels/Layouts/Fragments.h"

namespace mlir::kx {

class Accumulator {
public:
  /// Zeros, for a patch of rows x columns.
  Accumulator(Builder &b, const MmaShape &shape, Type sumType, int products,
              bool compensates, bool widens, int rows, int columns);

  /// Adds the product of what `OperandLayout::loadFragments` returned.
  void add(ArrayRef<Int> lhs, ArrayRef<Int> rhs);

  /// Ends the short sums. Due at the end of a loop's body, and before `finish`.
  void settle();

  /// The sums. With split operands, one that is not finite says
  /// only that it met a NaN, an infinity or a number too large for
  /// `kPartsScale`.
  FragmentVar finish();

private:
  /// Those of the real parts, or of the imaginary ones.
  struct Sums {
    FragmentVar total;
    /// The short sums of high * high, and of the products with a low part.
    /// Each is empty if it is not needed.
    FragmentVar high, low;
  };
  /// Registers as the tensor cores take them. Only split ones have `low`.
  struct Factor {
    Ints high, low;
  };

  SmallVector<Factor, 2> prepare(ArrayRef<Int> fragments) const;
  void add(Sums &sums, const Factor &lhs, const Factor &rhs) const;
  void settle(Sums &sums) const;
  void multiply(FragmentVar &into, ArrayRef<Int> lhs, ArrayRef<Int> rhs) const;

  Builder &b;
  MmaShape shape;
  bool splitsOperands, takesLowTimesLow, compensates, widens;
  Type sumType;
  std::vector<Sums> parts;
  int unsettledSteps = 0;
};

} // namespace mlir::kx

#endif // KX_KERNELS_GEMM_ACCUMULATOR_H

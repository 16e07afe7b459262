//===- Mma.h - Tensor cores: mma.sync, wgmma and ldmatrix -------*- C++ -*-===//
//
// With g = lane / 4 and t = lane % 4, the registers of a lane hold:
//
//   instruction   A (row, k)                    B (k, column)
//   16-bit        (g, 2t) (g+8, 2t)             (2t, g) (2t+8, g)
//    m16n8k16     (g, 2t+8) (g+8, 2t+8)         each with k + 1 in its high
//    half
//   tf32          (g, t) (g+8, t)               (t, g) (t+4, g)
//    m16n8k8      (g, t+4) (g+8, t+4)
//   f64 m8n8k4    (g, t)                        (t, g)
//
// The sums are (g, 2t) (g, 2t+1), and for 16 rows (g+8, 2t) (g+8, 2t+1).
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_HARDWARE_MMA_H
#define KX_KERNELS_HARDWARE_MMA_H

#include "Kx/Kernels/Builder/Memory.h"

namespace mlir::kx {

/// `WideF64` is Hopper's m16n8k8, which is laid out like tf32.
enum class MmaType { F16, BF16, TF32, F64, WideF64 };

/// Returns lhs * rhs + addend. Operand registers are their bits: i32, or i64
/// for f64. Sums in f32 round toward zero, so long ones belong outside.
Numbers mma(MmaType type, ArrayRef<Int> lhs, ArrayRef<Int> rhs,
            ArrayRef<Number> addend);

/// The f64 m16n8k8, as one instruction if `isWide`, and otherwise as four.
/// Complex numbers take four times as many.
Numbers mmaF64(bool isWide, ArrayRef<Number> lhs, ArrayRef<Number> rhs,
               ArrayRef<Number> addend);

/// `kx.warpgroup_mma`, with `n` columns.
Numbers multiplyInWarpgroup(ArrayRef<Int> lhs, Ptr tile, ArrayRef<int> offsets,
                            int n, bool transposed, bool isBf16 = false);

/// `kx.warpgroup_mma_async` for one pair of types and layouts. Products are
/// started between `openProducts` and `closeProducts`, and form one group.
struct AsyncProduct {
  Type lhs, rhs;
  bool transposeLhs, transposeRhs;
  int columns;

  Numbers start(Ptr lhsTile, Ptr rhsTile, ArrayRef<Number> addend) const;
};
void openProducts(Builder &b);
void closeProducts(Builder &b);
/// Waits until at most `pending` groups still read shared memory.
void waitForProducts(Builder &b, int pending);
/// Waits for all groups, after which the results may be used.
Numbers awaitSums(ArrayRef<Number> pending);

/// Loads `count` (1, 2 or 4) matrices of 8 x 8 16-bit elements. Lanes 8i to
/// 8i + 7 give the 16-byte `row`s of matrix i. A lane receives (g, 2t) and
/// (g, 2t+1) of each, or with `transpose` (2t, g) and (2t+1, g).
Ints loadMatrices(Ptr row, int count, bool transpose);

/// Two f32 values, rounded to f16 or bf16, in one register.
Int roundPair(Number first, Number second, Type half);

/// Two f32 values times `kPartsScale`, as `count` registers of bf16 parts, the
/// largest first.
Ints splitIntoParts(Number first, Number second, int count);

/// Two f32 values as one register of their f16 roundings, and one of what that
/// rounding lost. Together they hold 22 bits.
struct SplitPair {
  Int high, low;
};
SplitPair splitPair(Number first, Number second);

} // namespace mlir::kx

#endif // KX_KERNELS_HARDWARE_MMA_H

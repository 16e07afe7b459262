//===- GemmProblem.h - What is known of a matmul ----------------*- C++ -*-===//

#ifndef KX_PLANNING_GEMMPROBLEM_H
#define KX_PLANNING_GEMMPROBLEM_H

#include "Kx/Dialect/Kx.h"

namespace mlir::kx {

/// What a matmul whose blocks stay resident leaves to the other region of a
/// `kx.overlap`.
inline constexpr int kSpareMultiprocessors = 4;

struct GemmProblem {
  /// The element types of A, and of C and D.
  Type input, output;
  /// Upper bounds. They only steer the choice: a schedule takes every size.
  std::optional<int64_t> batch, m, n, k;
  bool transposeA = false, transposeB = false;
  bool hasC = false, hasEpilogue = false;
  /// Whether it has C, or an extra with the rows, columns and type of D.
  bool hasAddend = false;
  Precision precision = Precision::Full;
  /// `Generated` also where cuBLASLt lacks the types or the epilogue.
  Backend backend = Backend::Auto;
  /// Whether the workspace may hold copies of A and B.
  bool mayCopy = true;
  bool isOverlapped = false;

  /// The problem of `op`, bounded by the static sizes of its operands.
  static GemmProblem of(MatmulOp op);

  bool hasSizes() const { return batch && m && n && k; }
  /// Whether each operand is a sum of narrower parts, multiplied pair by pair.
  bool splitsOperands() const {
    return getPartType(input).isF32() && precision != Precision::Fast;
  }
  /// Whether a `#kx.gemm` adds short sums to its total by Kahan's summation.
  bool compensates() const {
    return splitsOperands() ||
           (getPartType(input).isF64() && precision == Precision::Compensated);
  }
};

/// A matmul's epilogue in the terms of `kx.cublaslt`. All may be null.
struct LibraryForm {
  /// `c` is the op's own C, or an extra that takes its place.
  Value c, bias, scaleA, scaleB;
  std::optional<Activation> activation;
};

/// Nothing if cuBLASLt lacks the types, the layout or the epilogue of `op`. Its
/// ReLU turns a NaN into 0, and with a result of 16 bits it may round the
/// product before any further step. So those count only if `op` asks for the
/// library.
std::optional<LibraryForm> matchLibraryForm(MatmulOp op);

} // namespace mlir::kx

#endif // KX_PLANNING_GEMMPROBLEM_H

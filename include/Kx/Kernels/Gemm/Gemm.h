//===- Gemm.h - D = alpha op(A) op(B) + beta C on tensor cores --*- C++ -*-===//

#ifndef KX_KERNELS_GEMM_GEMM_H
#define KX_KERNELS_GEMM_GEMM_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Gemm/Epilogue.h"
#include "Kx/Kernels/Layouts/Fragments.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// All that the kernel's code depends on, beside its operands' types.
struct GemmConfig {
  GemmAttr schedule;
  MmaShape mma;
  /// 1, or for f32 operands that are split, 3 or all 4 products of their parts.
  int products;
  /// Whether short sums join the total by Kahan's summation.
  bool compensates;
  /// Whether f32 operands are multiplied and summed in f64, with neither.
  bool widens;
  /// Whether C has its own shared tile, which loads during the products.
  bool prefetchesC;

  int getThreads() const {
    return kWarpSize * schedule.getWarpsM() * schedule.getWarpsN();
  }
};

/// k cut into `count` ranges of `tiles` tiles, the last one maybe shorter.
struct GemmSplit {
  Int count, tiles;
  /// The sums over each range for each matrix of D, range after range. Each is
  /// padded to whole tiles, and there are under 2^31 elements in all.
  Batch partials;
  /// Whether only their upper triangles matter.
  bool isUpper = false;
};

struct GemmOperands {
  Batch lhs, rhs;
  bool transposeA, transposeB, conjugateA, conjugateB;
  GemmOutput output;
  std::optional<GemmSplit> split;

  /// The same complex product as a real one, of twice the depth and the
  /// columns. An entry of A is then the row (re, im), and one of B the rows
  /// (re, im) and (-im, re). It takes a real alpha and beta, and contiguous
  /// rows in C and D.
  GemmOperands embed() const;
  /// The real terms that an entry of A stands for: 2 after `embed`, else 1.
  int getTermsPerEntry() const {
    return countParts(lhs.first.getElementType()) / countParts(output.sumType);
  }

  Int getDepth() const {
    return (transposeA ? lhs.first.rows : lhs.first.columns) *
           getTermsPerEntry();
  }
  /// One element of op(A), or of op(B).
  Number loadLeft(Int matrix, Int row, Int k) const;
  Number loadRight(Int matrix, Int k, Int column) const;
  /// With more than one range, a GEMM writes only the partial sums.
  Bool isPartial() const {
    return split ? split->count > 1 : lhs.size.getBuilder().boolean(false);
  }
};

/// On the host: whether neither alpha nor beta has an imaginary part.
Bool hasRealFactors(Builder &host, MatmulOp op);

/// One block for each tile of D and each range of k, or with a selection any
/// number of blocks.
void emitGemm(const Team &team, const GemmConfig &config,
              const GemmOperands &operands);

inline constexpr int kThreadGemmThreads = 256;

/// A thread for each run of the schedule's columns in a row of D.
void emitThreadGemm(Builder &b, ThreadGemmAttr schedule,
                    const GemmOperands &operands);

inline constexpr int kSplitSumThreads = 128;
/// The neighbouring elements of a row that a thread adds at once.
inline constexpr int kSplitSumColumns = 4;

/// Adds the partial sums in a fixed order and writes D. `ways` threads, a power
/// of two up to a warp, share each group of `kSplitSumColumns` elements.
void emitSplitSum(Builder &b, const GemmSplit &split, Int ways,
                  const GemmOutput &output);

} // namespace mlir::kx

#endif // KX_KERNELS_GEMM_GEMM_H

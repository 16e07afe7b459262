//===- WideGram.h - A wide panel through its Gram matrix --------*- C++ -*-===//
//
// Each function is one stage, for a block of `kWideGramWarps` warps. They
// compute with f64's precision. Products of f32 values are exact there, and
// cannot overflow or underflow, so nothing is scaled.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_QR_GRAM_WIDEGRAM_H
#define KX_KERNELS_QR_GRAM_WIDEGRAM_H

#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

inline constexpr int kWideGramWarps = 8;

struct WideGramOptions {
  /// The most columns: a multiple of 16 or, except in `factorGram`, 8.
  int columns;
  bool hasWideMma;
  /// The most that a block can have.
  int sharedBytes;

  /// Of a tile in shared memory, which has a power of two.
  int getTileColumns() const {
    return static_cast<int>(llvm::bit_ceil<unsigned>(columns));
  }
};

/// The `first` of `kx.factor_gram`, for one matrix.
struct FirstTry {
  Matrix p, inverse, nudges;

  explicit FirstTry(const Matrix &all)
      : p(all), inverse(all.from(all.columns, all.columns.constant(0))),
        nudges(all.from(2 * all.columns, all.columns.constant(0))) {}
};

/// `kx.form_gram` for `a`, which has the matrix's rows from `top` on.
void formGram(const Team &team, const WideGramOptions &options, const Matrix &a,
              Int top, const std::optional<FirstTry> &first, const Matrix &g);

/// Those of `kx.factor_gram`, for one matrix.
struct GramFactorOperands {
  Matrix a, g, h;
  Ptr failed;
  std::optional<Matrix> tau;
  std::optional<FirstTry> first;
  std::optional<Ptr> again;
  bool positive;
};
/// Its block has a warp for every 16 columns.
void factorGram(const Team &team, const WideGramOptions &options,
                const GramFactorOperands &operands);

/// D = A M, for the rows that fall to block `rank` of `blocks`.
void multiplyUpper(const Team &team, const WideGramOptions &options,
                   const Matrix &a, const Matrix &m,
                   const std::optional<FirstTry> &first, const Matrix &d,
                   Int rank, Int blocks);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_GRAM_WIDEGRAM_H

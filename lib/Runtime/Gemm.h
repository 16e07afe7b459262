//===- Gemm.h - A matmul in the terms that cuBLASLt takes -------*- C++ -*-===//
//
// Row order would turn off cuBLASLt's fused epilogues, so a row-major D = A B
// is posed as the column-major D^T = B^T A^T, on the same memory.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_RUNTIME_GEMM_H
#define KX_LIB_RUNTIME_GEMM_H

#include "Kx/Runtime/Calls.h"

#include <compare>
#include <string>

namespace kx::runtime {

/// A batch of column-major matrices. `rows` and `columns` are as stored, before
/// the product applies `transposed`.
struct GemmLayout {
  int64_t rows, columns, ld, batchStride;
  KxType type;
  bool transposed;
  /// In bytes, at most 256: what the start of every column is a multiple of.
  uint32_t alignment;
  bool conjugated;

  auto operator<=>(const GemmLayout &) const = default;
};

enum class Activation { None, Relu, GeluTanh };

struct GemmEpilogue {
  Activation activation;
  /// 0 without a bias.
  uint32_t biasAlignment;
  int64_t biasStride;
  bool scalesA, scalesB;

  auto operator<=>(const GemmEpilogue &) const = default;
};

/// All that can change which algorithms are valid, or which is the fastest.
struct GemmShape {
  /// If C is not read, its layout is D's.
  GemmLayout a, b, c, d;
  int64_t batch, scratchBytes;
  /// The multiprocessors of a context that has only some; 0 for a whole card.
  int32_t smCount;
  bool readsC, inPlace;
  GemmEpilogue epilogue;

  auto operator<=>(const GemmShape &) const = default;

  /// The same for all shapes whose sizes round up to the same powers of two,
  /// and that are aligned alike. It is no shape itself.
  GemmShape getBucket() const;
  /// What a tuning database calls it. Any alignment from 16 bytes on is alike.
  std::string getName() const;
};

/// A KxMatmul. The bias has an element for each row of D.
struct Gemm : GemmShape {
  const void *aData, *bData, *cData;
  void *dData, *scratch;
  const void *bias;
  const float *aScale, *bScale;
  double alpha, beta;
  bool autotune, isDynamic;
  const void *algorithm;
  const char *platform;

  static Gemm from(const KxMatmul &problem);

  /// Why cuBLASLt cannot be trusted with this product, or null.
  const char *findTrouble() const;

  /// The product of `count` members of the batch, from `first` on.
  Gemm slice(int64_t first, int64_t count) const;
};

/// Fails if `problem` describes no product at all.
KxStatus checkMatmul(KxContext &context, const KxMatmul &problem);

/// Fails because the library declined `problem`.
KxStatus failDeclined(KxContext &context, const KxMatmul &problem,
                      const char *reason);

/// Computes a product in host memory, as cuBLASLt would on the device.
void multiplyOnHost(const Gemm &gemm);

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_GEMM_H

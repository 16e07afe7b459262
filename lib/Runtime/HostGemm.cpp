//===- HostGemm.cpp - What stands in for cuBLASLt on the host -------------===//
//
// It reads the same column-major parameters, so a run without a GPU checks
// them by value.
//
//===----------------------------------------------------------------------===//

#include "Gemm.h"
#include "Types.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>
#include <vector>

using namespace kx::runtime;

static double load(const void *data, KxType type, int64_t index) {
  if (type == KX_F64)
    return static_cast<const double *>(data)[index];
  uint32_t bits = 0;
  std::memcpy(&bits, static_cast<const char *>(data) + index * bytesOf(type),
              bytesOf(type));
  return widen(type, bits);
}

static void store(void *data, KxType type, int64_t index, double value) {
  if (type == KX_F64)
    static_cast<double *>(data)[index] = value;
  else if (type == KX_F32)
    static_cast<float *>(data)[index] = static_cast<float>(value);
  else
    static_cast<uint16_t *>(data)[index] = narrow(type, value);
}

static double activate(Activation function, double x) {
  constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  if (function == Activation::GeluTanh)
    return x / (1 + std::exp(-2 * slope * (x + 0.044715 * x * x * x)));
  return function == Activation::Relu ? std::fmax(x, 0) : x;
}

/// The offset of element (i, j) of op(matrix).
static int64_t offsetOf(const GemmLayout &layout, int64_t i, int64_t j) {
  return layout.transposed ? i * layout.ld + j : j * layout.ld + i;
}

template <typename Sum>
static void multiply(const Gemm &gemm) {
  int64_t m = gemm.d.rows, n = gemm.d.columns;
  int64_t k = gemm.a.transposed ? gemm.a.rows : gemm.a.columns;
  Sum alpha = Sum(gemm.alpha);
  for (const float *scale : {gemm.aScale, gemm.bScale})
    alpha *= scale ? *scale : 1;
  std::vector<Sum> packedA(m * k), sums(m);
  for (int64_t member = 0; member < gemm.batch; ++member) {
    Gemm one = gemm.slice(member, 1);
    for (int64_t l = 0; l < k; ++l)
      for (int64_t i = 0; i < m; ++i)
        packedA[l * m + i] =
            Sum(load(one.aData, gemm.a.type, offsetOf(gemm.a, i, l)));

    for (int64_t j = 0; j < n; ++j) {
      std::ranges::fill(sums, 0);
      for (int64_t l = 0; l < k; ++l) {
        Sum factor = Sum(load(one.bData, gemm.b.type, offsetOf(gemm.b, l, j)));
        for (int64_t i = 0; i < m; ++i)
          sums[i] += packedA[l * m + i] * factor;
      }
      for (int64_t i = 0; i < m; ++i) {
        Sum value = alpha * sums[i];
        if (gemm.readsC)
          value += Sum(gemm.beta) *
                   Sum(load(one.cData, gemm.c.type, offsetOf(gemm.c, i, j)));
        if (one.bias)
          value += Sum(load(one.bias, gemm.d.type, i));
        store(one.dData, gemm.d.type, offsetOf(gemm.d, i, j),
              activate(gemm.epilogue.activation, value));
      }
    }
  }
}

template <typename Part>
static void multiplyComplex(const Gemm &gemm) {
  using Complex = std::complex<Part>;
  auto read = [](const void *data, const GemmLayout &layout, int64_t i,
                 int64_t j) {
    Complex x = static_cast<const Complex *>(data)[offsetOf(layout, i, j)];
    return layout.conjugated ? std::conj(x) : x;
  };
  int64_t k = gemm.a.transposed ? gemm.a.rows : gemm.a.columns;
  for (int64_t member = 0; member < gemm.batch; ++member) {
    Gemm one = gemm.slice(member, 1);
    for (int64_t j = 0; j < gemm.d.columns; ++j)
      for (int64_t i = 0; i < gemm.d.rows; ++i) {
        Complex value;
        for (int64_t l = 0; l < k; ++l)
          value +=
              read(one.aData, gemm.a, i, l) * read(one.bData, gemm.b, l, j);
        value *= Part(gemm.alpha);
        if (gemm.readsC)
          value += Part(gemm.beta) * read(one.cData, gemm.c, i, j);
        static_cast<Complex *>(one.dData)[offsetOf(gemm.d, i, j)] = value;
      }
  }
}

void kx::runtime::multiplyOnHost(const Gemm &gemm) {
  if (isComplex(gemm.a.type))
    return gemm.a.type == KX_C128 ? multiplyComplex<double>(gemm)
                                  : multiplyComplex<float>(gemm);
  gemm.a.type == KX_F64 ? multiply<double>(gemm) : multiply<float>(gemm);
}

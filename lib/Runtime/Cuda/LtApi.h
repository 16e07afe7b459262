//===- LtApi.h - The part of cublasLt.h that the runtime uses ---*- C++ -*-===//
//
// Declared here so that Kx builds without the toolkit. A test compares every
// line with the real header.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_RUNTIME_CUDA_LTAPI_H
#define KX_LIB_RUNTIME_CUDA_LTAPI_H

#include <compare>
#include <cstddef>
#include <cstdint>

namespace kx::runtime::lt {

using Handle = void *;
using Operation = void *;
using Layout = void *;
using Preference = void *;

enum class Status : int { Success = 0, AllocFailed = 3, NotSupported = 15 };
enum class DataType : int {
  F32 = 0,
  F64 = 1,
  F16 = 2,
  C64 = 4,
  C128 = 5,
  BF16 = 14,
  E4M3 = 28,
  E5M2 = 29
};
enum class ComputeType : int { F32 = 68, F64 = 70 };
enum class Transpose : int32_t { No = 0, Yes = 1, Adjoint = 2 };

enum class OperationAttribute : int {
  TransposeA = 3,
  TransposeB = 4,
  Epilogue = 7, // uint32_t
  Bias = 8,
  BiasStride = 10,    // int64_t
  SmCountTarget = 15, // int32_t
  ScaleA = 17,
  ScaleB = 18,
};
constexpr uint32_t epilogueRelu = 2, epilogueBias = 4, epilogueGelu = 32;

/// Each is a uint32_t.
enum class Capability : int {
  AlignmentA = 16,
  AlignmentB = 17,
  AlignmentC = 18,
  AlignmentD = 19
};

enum class LayoutAttribute : int {
  BatchCount = 5,  // int32_t
  BatchStride = 6, // int64_t
};

enum class PreferenceAttribute : int {
  MaxScratchBytes = 1, // uint64_t
  ReductionMask = 3,   // uint32_t, as are the alignments
  AlignmentA = 5,
  AlignmentB = 6,
  AlignmentC = 7,
  AlignmentD = 8,
  ImplementationMask = 12, // uint64_t
};
constexpr uint32_t reductionInComputeType = 2;
constexpr uint64_t implementationWithTf32 = 0x04 << 16;

struct Algorithm {
  uint64_t data[8];

  auto operator<=>(const Algorithm &) const = default;
};

struct HeuristicResult {
  Algorithm algorithm;
  size_t scratchBytes;
  Status state;
  float waves;
  int reserved[4];
};

/// X(member, symbol, result, parameters...). The same in versions 12 and 13.
// clang-format off
#define KX_LT_FUNCTIONS(X)                                                     \
  X(getStatusName, cublasLtGetStatusName, const char *, Status)                \
  X(getVersion, cublasLtGetVersion, size_t, void)                              \
  X(create, cublasLtCreate, Status, Handle *)                                  \
  X(createOperation, cublasLtMatmulDescCreate, Status, Operation *,            \
    ComputeType, DataType)                                                     \
  X(destroyOperation, cublasLtMatmulDescDestroy, Status, Operation)            \
  X(setOperation, cublasLtMatmulDescSetAttribute, Status, Operation,           \
    OperationAttribute, const void *, size_t)                                  \
  X(createLayout, cublasLtMatrixLayoutCreate, Status, Layout *, DataType,      \
    uint64_t, uint64_t, int64_t)                                               \
  X(destroyLayout, cublasLtMatrixLayoutDestroy, Status, Layout)                \
  X(setLayout, cublasLtMatrixLayoutSetAttribute, Status, Layout,               \
    LayoutAttribute, const void *, size_t)                                     \
  X(createPreference, cublasLtMatmulPreferenceCreate, Status, Preference *)    \
  X(destroyPreference, cublasLtMatmulPreferenceDestroy, Status, Preference)    \
  X(setPreference, cublasLtMatmulPreferenceSetAttribute, Status, Preference,   \
    PreferenceAttribute, const void *, size_t)                                 \
  X(getHeuristic, cublasLtMatmulAlgoGetHeuristic, Status, Handle, Operation,   \
    Layout, Layout, Layout, Layout, Preference, int, HeuristicResult *, int *) \
  X(checkAlgorithm, cublasLtMatmulAlgoCheck, Status, Handle, Operation,        \
    Layout, Layout, Layout, Layout, const Algorithm *, HeuristicResult *)      \
  X(getCapability, cublasLtMatmulAlgoCapGetAttribute, Status,                  \
    const Algorithm *, Capability, void *, size_t, size_t *)                   \
  X(matmul, cublasLtMatmul, Status, Handle, Operation, const void *,           \
    const void *, Layout, const void *, Layout, const void *, const void *,    \
    Layout, void *, Layout, const Algorithm *, void *, size_t, void *)
// clang-format on

struct Api {
#define KX_DECLARE(member, symbol, Result, ...) Result (*member)(__VA_ARGS__);
  KX_LT_FUNCTIONS(KX_DECLARE)
#undef KX_DECLARE
};

} // namespace kx::runtime::lt

#endif // KX_LIB_RUNTIME_CUDA_LTAPI_H

//===- Gemm.cpp - A matmul in the terms that cuBLASLt takes ---------------===//

#include "Gemm.h"
#include "Status.h"
#include "Types.h"

#include <algorithm>
#include <bit>
#include <cinttypes>

using namespace kx::runtime;

constexpr uint64_t maxAlignment = 256;
/// No kernel of the library needs more alignment than this.
constexpr uint32_t vectorBytes = 16;

static uint32_t alignmentOf(const void *data, uint64_t steps) {
  return 1U << std::countr_zero(reinterpret_cast<uintptr_t>(data) | steps |
                                maxAlignment);
}

/// The column-major view of a `rows` x `columns` operand. The product takes the
/// view's transpose if the operand's order is not `output`'s.
static GemmLayout layoutOf(const KxMatrix &matrix, int64_t rows,
                           int64_t columns, int64_t batch,
                           const KxMatrix &output) {
  GemmLayout layout{.rows = matrix.transposed ? rows : columns,
                    .columns = matrix.transposed ? columns : rows,
                    .ld = matrix.ld,
                    .batchStride = batch == 1 ? 0 : matrix.batchStride,
                    .type = matrix.type,
                    .transposed = !matrix.transposed != !output.transposed};
  // A lone column may come with any stride, yet cuBLASLt checks it.
  if (layout.columns == 1)
    layout.ld = layout.rows;
  layout.alignment = alignmentOf(matrix.data, (layout.ld | layout.batchStride) *
                                                  bytesOf(matrix.type));
  return layout;
}

static GemmEpilogue epilogueOf(const KxMatmul &problem) {
  GemmEpilogue epilogue{};
  if (problem.flags & KX_MATMUL_RELU)
    epilogue.activation = Activation::Relu;
  if (problem.flags & KX_MATMUL_GELU_TANH)
    epilogue.activation = Activation::GeluTanh;
  if (problem.bias) {
    epilogue.biasStride = problem.batch == 1 ? 0 : problem.biasStride;
    epilogue.biasAlignment = alignmentOf(
        problem.bias, epilogue.biasStride * bytesOf(problem.d.type));
  }
  return epilogue;
}

GemmShape GemmShape::getBucket() const {
  auto roundUp = [](int64_t size) {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(size));
  };
  GemmShape bucket = *this;
  for (GemmLayout *layout : {&bucket.a, &bucket.b, &bucket.c, &bucket.d})
    *layout = {.rows = roundUp(layout->rows),
               .columns = roundUp(layout->columns),
               .type = layout->type,
               .transposed = layout->transposed,
               .alignment = std::min(layout->alignment, vectorBytes),
               .conjugated = layout->conjugated};
  bucket.batch = roundUp(batch);
  bucket.epilogue.biasStride = 0;
  bucket.epilogue.biasAlignment = std::min(epilogue.biasAlignment, vectorBytes);
  return bucket;
}

std::string GemmShape::getName() const {
  using std::to_string;
  std::string name = "cublaslt " + to_string(batch);
  for (const GemmLayout *layout : {&a, &b, &d})
    name += " " + to_string(layout->rows) + "x" + to_string(layout->columns) +
            "x" + nameOf(layout->type) + (layout->transposed ? "'" : "") +
            (layout->conjugated ? "*" : "") + "/" +
            to_string(std::min(layout->alignment, vectorBytes));
  constexpr const char *activations[] = {"", " relu", " gelu_tanh"};
  return name + (readsC ? " c" : "") +
         (epilogue.scalesA || epilogue.scalesB ? " scaled" : "") +
         (epilogue.biasAlignment ? " bias" : "") +
         activations[static_cast<int>(epilogue.activation)];
}

Gemm Gemm::from(const KxMatmul &problem) {
  Gemm gemm{};
  gemm.readsC = problem.c.data && problem.beta != 0;
  const KxMatrix &c = gemm.readsC ? problem.c : problem.d;
  auto layout = [&](const KxMatrix &matrix, int64_t rows, int64_t columns) {
    return layoutOf(matrix, rows, columns, problem.batch, problem.d);
  };
  gemm.a = layout(problem.a, problem.m, problem.k);
  gemm.b = layout(problem.b, problem.k, problem.n);
  if (isComplex(problem.a.type)) {
    gemm.a.conjugated = (problem.flags & KX_MATMUL_CONJUGATE_A) != 0;
    gemm.b.conjugated = (problem.flags & KX_MATMUL_CONJUGATE_B) != 0;
  }
  gemm.c = layout(c, problem.m, problem.n);
  gemm.d = layout(problem.d, problem.m, problem.n);
  gemm.aData = problem.a.data;
  gemm.bData = problem.b.data;
  gemm.cData = c.data;
  gemm.dData = problem.d.data;
  gemm.aScale = problem.scaleA;
  gemm.bScale = problem.scaleB;
  if (!problem.d.transposed) {
    std::swap(gemm.aScale, gemm.bScale);
    std::swap(gemm.a, gemm.b);
    std::swap(gemm.aData, gemm.bData);
  }
  gemm.batch = problem.batch;
  gemm.inPlace = gemm.cData == gemm.dData;
  gemm.scratch = problem.scratch;
  gemm.scratchBytes = problem.scratch ? problem.scratchBytes : 0;
  gemm.alpha = problem.alpha;
  gemm.beta = gemm.readsC ? problem.beta : 0;
  gemm.autotune = (problem.flags & KX_MATMUL_AUTOTUNE) != 0;
  gemm.isDynamic = (problem.flags & KX_MATMUL_DYNAMIC) != 0;
  gemm.bias = problem.bias;
  gemm.epilogue = epilogueOf(problem);
  gemm.epilogue.scalesA = gemm.aScale != nullptr;
  gemm.epilogue.scalesB = gemm.bScale != nullptr;
  gemm.algorithm = problem.algorithm;
  gemm.platform = problem.platform ? problem.platform : "";
  return gemm;
}

const char *Gemm::findTrouble() const {
  if (a.rows == 0 || a.columns == 0)
    return "k is 0";
  bool areBytes = bytesOf(a.type) == 1 && bytesOf(b.type) == 1;
  bool hasTypes = areBytes ? bytesOf(d.type) == 2 || d.type == KX_F32
                           : a.type == b.type && !aScale && !bScale &&
                                 (d.type == a.type ||
                                  (bytesOf(a.type) == 2 && d.type == KX_F32));
  if (!hasTypes || c.type != d.type ||
      (isComplex(d.type) && epilogue != GemmEpilogue{}))
    return "it has no kernel for these types";
  if (std::min(alignmentOf(aScale, 0), alignmentOf(bScale, 0)) < vectorBytes)
    return "a scale is not aligned to 16 bytes";
  if (epilogue.biasStride < 0)
    return "a batch stride is negative";
  if (c.transposed)
    return "C and D are stored in different orders";
  if (inPlace && c != d)
    return "C and D start together, but have different strides";
  if (batch > 1 && d.batchStride == 0)
    return "D has a batch stride of 0";
  for (const GemmLayout *layout : {&a, &b, &c, &d}) {
    if (layout->conjugated && !layout->transposed)
      return "it conjugates only what it transposes";
    if (layout->ld < layout->rows)
      return "a leading dimension is less than the size that it spans";
    if (layout->ld > INT32_MAX / bytesOf(layout->type))
      return "a leading dimension spans 2^31 bytes or more";
    if (layout->columns > INT32_MAX)
      return "a size is 2^31 or more";
    if (layout->batchStride < 0)
      return "a batch stride is negative";
  }
  return nullptr;
}

Gemm Gemm::slice(int64_t first, int64_t count) const {
  auto offset = [&](const GemmLayout &layout) {
    return first * layout.batchStride * bytesOf(layout.type);
  };
  Gemm part = *this;
  part.batch = count;
  part.aData = static_cast<const char *>(aData) + offset(a);
  part.bData = static_cast<const char *>(bData) + offset(b);
  part.cData = static_cast<const char *>(cData) + offset(c);
  part.dData = static_cast<char *>(dData) + offset(d);
  if (bias)
    part.bias = static_cast<const char *>(bias) +
                first * epilogue.biasStride * bytesOf(d.type);
  return part;
}

static KxStatus failMatmul(KxContext &context, KxStatus status,
                           const KxMatmul &problem, const char *verdict,
                           const char *reason) {
  return fail(context, status,
              "%s the %s matmul with batch %" PRId64 ", m = %" PRId64
              ", n = %" PRId64 ", k = %" PRId64 ": %s",
              verdict, nameOf(problem.a.type), problem.batch, problem.m,
              problem.n, problem.k, reason);
}

KxStatus kx::runtime::checkMatmul(KxContext &context, const KxMatmul &problem) {
  auto reject = [&](const char *reason) {
    return failMatmul(context, KX_INVALID_ARGUMENT, problem, "cannot run",
                      reason);
  };
  if (std::min({problem.batch, problem.m, problem.n, problem.k,
                problem.scratchBytes}) < 0)
    return reject("a size is negative");
  if (!isFloat(problem.a.type) || !isFloat(problem.b.type) ||
      !isFloat(problem.d.type))
    return reject("a type is unknown");
  if (problem.bias && problem.d.transposed)
    return reject("a bias needs a D that is not transposed");
  if (reinterpret_cast<uintptr_t>(problem.scratch) % KX_WORKSPACE_ALIGNMENT)
    return reject("its scratch is not aligned to 256 bytes");
  return KX_SUCCESS;
}

KxStatus kx::runtime::failDeclined(KxContext &context, const KxMatmul &problem,
                                   const char *reason) {
  return failMatmul(context, KX_UNAVAILABLE, problem, "cuBLASLt cannot run",
                    reason);
}

//===- Checks.cpp - Whether a candidate's result is right -----------------===//

#include "Tuner/Checks.h"

#include "Kx/Runtime/Runtime.h"
#include "Tuner/Programs.h"

namespace mlir::kx::tuner {

namespace {
/// At most `most` evenly spaced indices below `size`.
struct Sample {
  Sample(int64_t size, int64_t most)
      : count(std::min(size, most)),
        step(count > 1 ? (size - 1) / (count - 1) : 1) {}

  /// Leaves a dimension that is repeated as it is.
  void select(KxBuffer &buffer, int dimension) const {
    if (buffer.sizes[dimension] == 1)
      return;
    buffer.sizes[dimension] = count;
    buffer.strides[dimension] *= step;
  }

  int64_t count, step;
};
} // namespace

static double getEpsilon(Type type) { return getElement(type).getEpsilon(); }

static LogicalResult runOnCpu(MatmulOp op, ArrayRef<KxBuffer> inputs,
                              KxBuffer output) {
  Program program(
      isolate(op, inputs, output, DictionaryAttr::get(op.getContext())),
      KX_DEVICE_CPU, "cpu");
  const KxFunction *function = program.getFunction();
  if (!function)
    return op.emitError("cannot compile its reference: ")
           << program.getDiagnostics();
  KxContext context;
  kxInitContext(&context, KX_DEVICE_CPU);
  KxBuffer shape;
  bool hasFailed =
      function->query(&context, inputs.data(), &shape,
                      &context.workspaceBytes) ||
      kxAllocate(&context, context.workspaceBytes, &context.workspace) ||
      function->entry(&context, inputs.data(), &output);
  kxFree(&context, context.workspace);
  return hasFailed
             ? op.emitError("cannot run its reference: ") << context.message
             : success();
}

/// The error allowed, as a fraction of the largest entry.
static double getTolerance(MatmulOp op) {
  auto a = cast<ShapedType>(op.getA().getType());
  auto k = static_cast<double>(a.getDimSize(op.getTransposeA() ? 1 : 2));
  bool isCoarse = a.getElementType().isFloat(8) ||
                  (getPartType(a.getElementType()).isF32() &&
                   op.getPrecision() == Precision::Fast);
  return 2 * getEpsilon(op.getD().getType().getElementType()) +
         8 * (8 + std::sqrt(k)) * getEpsilon(op.getSumType()) +
         (isCoarse ? 0x1p-8 : 0);
}

FailureOr<Check> makeCheck(MatmulOp op, Operands &operands) {
  const Array &d = operands.outputs[0];
  int64_t m = d.getType().getDimSize(1), n = d.getType().getDimSize(2);
  Sample matrices(d.getType().getDimSize(0), 2), rows(m, 12);
  SmallVector<KxBuffer> views;
  for (auto [index, input] : llvm::enumerate(operands.inputs)) {
    matrices.select(views.emplace_back(input.describe()), 0);
    if (index != 1)
      rows.select(views.back(), index == 0 && op.getTransposeA() ? 2 : 1);
  }
  Array expected(d.getType().clone({matrices.count, rows.count, n}));
  if (failed(runOnCpu(op, views, expected.describe())))
    return failure();

  return Check([=, &d, tolerance = getTolerance(op)] {
    double largest = 0, error = 0;
    for (int64_t i = 0; i < expected.getType().getNumElements(); ++i) {
      int64_t row = i / n / rows.count * matrices.step * m +
                    i / n % rows.count * rows.step;
      largest = std::max(largest, std::abs(expected[i]));
      error = std::max(error, std::abs(d[row * n + i % n] - expected[i]));
    }
    return (d.isFinite() || !expected.isFinite()) &&
           error <= tolerance * largest;
  });
}

/// |A x - Q R x| over the Frobenius norm of A, for one matrix and some signs x,
/// in O(m n).
static double getResidual(const Operands &operands, int64_t matrix) {
  const Array &a = operands.inputs[0], &h = operands.outputs[0],
              &tau = operands.outputs[1];
  int64_t m = a.getType().getDimSize(1), n = a.getType().getDimSize(2),
          k = std::min(m, n);
  auto at = [&](int64_t i, int64_t j) { return (matrix * m + i) * n + j; };
  // The sums must be more accurate than f64 results are.
  using Long = std::complex<long double>;
  std::vector<Long> exact(m), y(m);
  long double scale = 0;
  for (int64_t i = 0; i < m; ++i)
    for (int64_t j = 0; j < n; ++j) {
      double sign = llvm::popcount(static_cast<uint64_t>(j)) % 2 ? -1 : 1;
      exact[i] += a[at(i, j)] * sign;
      y[i] += j >= i ? h[at(i, j)] * sign : 0.0;
      scale += std::norm(a[at(i, j)]);
    }
  for (int64_t j = k; j-- > 0;) {
    Long product = y[j];
    for (int64_t i = j + 1; i < m; ++i)
      product += Long(std::conj(h[at(i, j)])) * y[i];
    product *= tau[matrix * k + j];
    y[j] -= product;
    for (int64_t i = j + 1; i < m; ++i)
      y[i] -= Long(h[at(i, j)]) * product;
  }
  long double error = 0;
  for (int64_t i = 0; i < m; ++i)
    error += std::norm(y[i] - exact[i]);
  return static_cast<double>(std::sqrt(error / scale));
}

FailureOr<Check> makeCheck(QrOp op, Operands &operands) {
  ShapedType type = op.getA().getType();
  bool isFast =
      type.getElementType().isF32() && op.getPrecision() == Precision::Fast;
  double tolerance = isFast ? 4e-3 : 32 * getEpsilon(type.getElementType());
  return Check(
      [&operands, tolerance, matrices = Sample(type.getDimSize(0), 4)] {
        return llvm::all_of(operands.outputs, std::mem_fn(&Array::isFinite)) &&
               llvm::all_of(llvm::seq(matrices.count), [&](int64_t i) {
                 return getResidual(operands, i * matrices.step) <= tolerance;
               });
      });
}

} // namespace mlir::kx::tuner

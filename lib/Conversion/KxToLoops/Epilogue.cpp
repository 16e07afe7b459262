//===- Epilogue.cpp - The reference of a matmul's epilogue ----------------===//

#include "Epilogue.h"

#include "Kx/Dialect/Epilogue.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numbers>

namespace mlir::kx::loops {

/// How far the function is below `x`, for an `x` that is not negative.
static Number getShortfall(Activation function, Number x) {
  using std::numbers::sqrt2;
  Builder &b = x.getBuilder();
  if (function == Activation::Gelu)
    return x * 0.5 *
           Number(b, b.emit<math::ErfcOp>((x * (1 / sqrt2)).getValue()));
  // (1 - tanh(u)) / 2 is 1 / (1 + exp(2 u)).
  Number half =
      function == Activation::Silu
          ? x * 0.5
          : sqrt2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x);
  Number root(b, b.emit<math::ExpOp>((-half).getValue()));
  return x * root * root / (1 + root * root);
}

/// All but ReLU are x times a distribution function that is symmetric about 0.
/// In this form nothing cancels or overflows.
static Number activate(Activation function, Number x) {
  if (function == Activation::Relu)
    return maximum(x, x.constant(0));
  // The shortfall is 0 long before, but would be NaN at infinity.
  constexpr double kFar = 1000;
  Number size = select(abs(x) < kFar, abs(x), kFar);
  return maximum(x, x.constant(-0.0)) - getShortfall(function, size);
}

Number applyEpilogue(LoopBuilder &b, MatmulOp op, ValueRange batch, Int row,
                     Int column, Number sum) {
  if (op.getEpilogue().empty())
    return sum;
  auto asSum = [&](Number x) { return x.to(op.getSumType()).getValue(); };
  SmallVector<Value> position(batch), arguments{asSum(sum)};
  position.append({row.getValue(), column.getValue()});
  for (Value extra : op.getExtras()) {
    ArrayRef<int64_t> shape = cast<MemRefType>(extra.getType()).getShape();
    SmallVector<Value> indices;
    for (auto [size, index] :
         llvm::zip_equal(shape, ArrayRef(position).take_back(shape.size())))
      indices.push_back(size == 1 ? b.index(0).getValue() : index);
    arguments.push_back(
        asSum(b.widen(memref::LoadOp::create(b, extra, indices))));
  }
  return b.widen(inlineEpilogue(b, op.getEpilogue(), arguments,
                                [&](Activation function, Value x) {
                                  return asSum(activate(function, b.widen(x)));
                                }));
}

} // namespace mlir::kx::loops

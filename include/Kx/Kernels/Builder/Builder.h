//===- Builder.h - Constants, variables and control flow --------*- C++ -*-===//
//
// A C++ loop in an emitter unrolls; the builder's loops run on the device. A
// `Var` may be assigned inside them, and the builder threads it through the
// `scf` ops, so that emitters read like ordinary code and the IR is SSA.
//
// C++ leaves the order of a call's arguments open, so two arguments of one call
// should not both have side effects on the device.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_BUILDER_BUILDER_H
#define KX_KERNELS_BUILDER_BUILDER_H

#include "Kx/Kernels/Builder/Values.h"

#include "mlir/IR/Builders.h"

namespace mlir::kx {

class Builder : public ImplicitLocOpBuilder {
public:
  /// Emits into `block` before `point`.
  Builder(Location loc, Block *block, Block::iterator point);
  /// Emits before `op`.
  explicit Builder(Operation *op)
      : Builder(op->getLoc(), op->getBlock(), op->getIterator()) {}
  Builder(const Builder &) = delete;
  Builder &operator=(const Builder &) = delete;

  /// Creates a single-result op, or the value that it folds to.
  template <typename Op, typename... Args>
  Value emit(Args &&...args) {
    return createOrFold<Op>(std::forward<Args>(args)...);
  }

  Bool boolean(bool value);
  Int integer(Type type, int64_t value);
  Int i32(int64_t value) { return integer(getI32Type(), value); }
  Int i64(int64_t value) { return integer(getI64Type(), value); }
  Int index(int64_t value) { return integer(getIndexType(), value); }
  Int index(OpFoldResult number);
  /// A real `value` in a real or complex type.
  Number real(Type type, double value);
  Number f32(double value) { return real(getF32Type(), value); }

  /// Runs `body` if `condition` holds, else `otherwise`. A constant condition
  /// emits only its side.
  void when(Bool condition, function_ref<void()> body,
            function_ref<void()> otherwise = nullptr);

  /// Runs `body` on the number from 0 below `count` that equals `index`. That
  /// is how a run-time index reaches registers.
  void switchOn(Int index, int count, function_ref<void(int)> body);

  /// Runs `body` for begin, begin + step, ... below end. Unless it counts in
  /// `index`, as the host does, the loop is marked to stay rolled.
  void forRange(Int begin, Int end, Int step, function_ref<void(Int)> body);
  void forRange(Int end, function_ref<void(Int)> body) {
    forRange(end.constant(0), end, end.constant(1), body);
  }

  /// Runs `body`, and again as long as it returns true. It is not unrolled.
  void doWhile(function_ref<Bool()> body);

private:
  template <typename T>
  friend class Var;
  class LoopBody;

  Value getConstant(TypedAttr attr);
  SmallVector<Value> readVariables() const;
  void writeVariables(ArrayRef<Value> values);

  /// Constants go to the start of this block, once each.
  Block *entry;
  DenseMap<Attribute, Value> constants;
  /// Where each live `Var` keeps its current value.
  SmallVector<Value *> variables;
};

/// A `Bool`, `Int`, `Number` or `Scalar` that run-time control flow may assign.
template <typename T>
class Var : public T {
public:
  Var(const T &initial) : T(initial) {
    this->builder->variables.push_back(&this->value);
  }
  Var(const Var &other) : Var(static_cast<const T &>(other)) {}
  ~Var() { llvm::erase(this->builder->variables, &this->value); }

  Var &operator=(const T &other) {
    this->value = other.getValue();
    return *this;
  }
  Var &operator=(const Var &other) {
    this->value = other.value;
    return *this;
  }
};

/// A thread's rows x columns array of variables.
template <typename T>
class Registers {
public:
  Registers(int rows, int columns, const T &initial)
      : rows(rows), columns(columns),
        values(static_cast<size_t>(rows) * columns, Var<T>(initial)) {}

  int getRows() const { return rows; }
  int getColumns() const { return columns; }
  Var<T> &operator()(int row, int column = 0) {
    return values[row * columns + column];
  }
  const T &operator()(int row, int column = 0) const {
    return values[row * columns + column];
  }

  SmallVector<T> getRow(int row) const {
    auto first = values.begin() + row * columns;
    return {first, first + columns};
  }
  /// All the values, row by row.
  SmallVector<T> read() const { return {values.begin(), values.end()}; }
  void assign(ArrayRef<T> others) { llvm::copy(others, values.begin()); }

private:
  int rows, columns;
  std::vector<Var<T>> values;
};

} // namespace mlir::kx

#endif // KX_KERNELS_BUILDER_BUILDER_H

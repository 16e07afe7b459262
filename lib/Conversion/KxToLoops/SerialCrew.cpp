//===- SerialCrew.cpp - One thread as a crew ------------------------------===//

#include "SerialCrew.h"

#include "Kx/Kernels/Builder/MemRefs.h"
#include "Kx/Kernels/Crew/Jobs.h"
#include "Products.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx::loops {
namespace {

class SerialCrew : public Crew {
public:
  explicit SerialCrew(LoopBuilder &b)
      : Crew(b, b.getZero().getType()), loops(b) {}

  void forEach(Range range, function_ref<Finish(Int)> start) override {
    loops.forEach(range, [&](Int i) { start(i)(); });
  }
  void deal(Range range, function_ref<void(Int)> body) override {
    loops.forEach(range, body);
  }
  void dealToLanes(Range items, Int,
                   function_ref<void(const Lanes &, Int)> body) override {
    Lanes alone{b.index(0), b.index(1),
                [](ArrayRef<Number> values, auto) { return Numbers(values); }};
    loops.forEach(items, [&](Int item) { body(alone, item); });
  }
  Number invert(Number x) const override { return 1 / x; }
  Number sum(Range range, Type kind, Entries term) override {
    Number total = loops::sum(loops, range, term);
    return isComplex(kind) ? total : getRealPart(total);
  }
  Number combine(Number value, function_ref<Number(Number, Number)>) override {
    return value;
  }
  void once(function_ref<void()> body) override { body(); }
  void sync() override {}
  void divide(Range items, Int, function_ref<void(Crew &, Int)> body) override {
    loops.forEach(items, [&](Int item) { body(*this, item); });
  }

private:
  LoopBuilder &loops;
};

class HostMemory : public CrewMemory {
public:
  HostMemory(LoopBuilder &b, CrewOpInterface op, Value batch, Int piece)
      : b(b), room(op.getRoom()), batch(batch), piece(piece),
        element(getElementTypeOrSelf(op->getOperand(0))) {}

  Matrix getMatrix(Value operand) override { return b.matrix(operand, batch); }
  Vector getVector(Value operand) override { return b.vector(operand, batch); }
  Indices getIndices(Value operand) override {
    return b.indices(operand, batch);
  }
  Number getScalar(Value operand) override { return b.widen(operand); }
  Int getIndex(Value operand) override { return {b, operand}; }
  Int getPiece() override { return piece; }
  Vector getRoom(Int byte) override {
    return b.vector(getRest(byte, element), {});
  }
  Vector getRoomForF64(Int byte) override {
    return b.vector(getRest(byte, b.getF64Type()), {});
  }
  Indices getIndexRoom(Int byte) override {
    return b.indices(getRest(byte, b.getI64Type()), {});
  }

private:
  Value getRest(Int byte, Type type) {
    Int count = (getSize(b, room, 0) - byte) / getElementBytes(type);
    return memref::ViewOp::create(b,
                                  MemRefType::get(ShapedType::kDynamic, type),
                                  room, byte.getValue(), count.getValue());
  }

  LoopBuilder &b;
  Value room, batch;
  Int piece;
  Type element;
};

} // namespace

void runAlone(LoopBuilder &b, CrewOpInterface op) {
  Int pieces = Job::of(b, op).pieces;
  b.forRange(getSize(b, op->getOperand(0), 0) * pieces, [&](Int problem) {
    SerialCrew crew(b);
    HostMemory memory(b, op, (problem / pieces).getValue(), problem % pieces);
    runJob(crew, memory, op);
  });
}

} // namespace mlir::kx::loops

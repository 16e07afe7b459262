//===- LoopBuilder.cpp - Scalar loops that read like C --------------------===//

#include "LoopBuilder.h"

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Builder/MemRefs.h"
#include "Kx/Kernels/Builder/Memory.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::kx::loops {

Number maximum(Number lhs, Number rhs) {
  Builder &b = lhs.getBuilder();
  return {b, b.emit<arith::MaximumFOp>(lhs.getValue(), rhs.getValue())};
}

/// The iterations of a parallel loop cannot share storage.
LoopBuilder::LoopBuilder(Block *block, StackPool &pool, Type wide)
    : Builder(block->getParentOp()->getLoc(), block, block->end()),
      stackScope(block->getParentOp()), pool(pool), wide(wide) {
  while (!isa<func::FuncOp, scf::ForallOp, scf::ParallelOp>(stackScope))
    stackScope = stackScope->getParentOp();
}

Number LoopBuilder::widen(Value value) {
  Number x(*this, value);
  if (x.getType().isFloat(8))
    x = widenByte(x.getBits(), x.getType());
  return x.widen();
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

namespace {
/// Loads and stores within one entry of a memref's batch.
struct Accessor {
  SmallVector<Value> getIndices(ArrayRef<Int> inner) const {
    SmallVector<Value> indices = batch;
    indices.resize(cast<MemRefType>(memref.getType()).getRank() - inner.size());
    indices.append(getValues(inner));
    return indices;
  }
  Number load(ArrayRef<Int> inner) const {
    return b->widen(memref::LoadOp::create(*b, memref, getIndices(inner)));
  }
  /// A 16-bit type is reached through f32, where a GPU keeps its sums.
  void store(ArrayRef<Int> inner, Number x) const {
    Type type = cast<MemRefType>(memref.getType()).getElementType();
    if (getElementBytes(type) < 4)
      x = x.to(b->getF32Type());
    memref::StoreOp::create(*b, x.to(type).getValue(), memref,
                            getIndices(inner));
  }

  LoopBuilder *b;
  Value memref;
  SmallVector<Value> batch;
};
} // namespace

Matrix LoopBuilder::matrix(Value memref, ValueRange batch) {
  Accessor at{this, memref, batch};
  Ints sizes = getSizes(*this, memref);
  return {sizes[sizes.size() - 2], sizes.back(),
          [=](Int i, Int j) { return at.load({i, j}); },
          [=](Int i, Int j, Number x) { at.store({i, j}, x); }};
}

Vector LoopBuilder::vector(Value memref, ValueRange batch) {
  Accessor at{this, memref, batch};
  return {[=](Int i) { return at.load(i); },
          [=](Int i, Number x) { at.store(i, x); }};
}

Indices LoopBuilder::indices(Value memref, ValueRange batch) {
  auto type = cast<MemRefType>(memref.getType());
  auto locate = [=, outer = llvm::to_vector(batch)](Int i) {
    SmallVector<Value> place = outer;
    place.push_back(i.getValue());
    place.truncate(type.getRank());
    return place;
  };
  return {[=, this](Int i) {
            return Int(*this, memref::LoadOp::create(*this, memref, locate(i)))
                .to(getIndexType());
          },
          [=, this](Int i, Int x) {
            memref::StoreOp::create(*this,
                                    x.to(type.getElementType()).getValue(),
                                    memref, locate(i));
          }};
}

Matrix LoopBuilder::stackMatrix(int64_t rows, int64_t columns) {
  auto type = MemRefType::get({rows, columns}, wide);
  SmallVector<Value> &buffers = pool[{stackScope, type}];
  size_t next = taken[type]++;
  if (next == buffers.size()) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&stackScope->getRegion(0).front());
    buffers.push_back(memref::AllocaOp::create(*this, type));
    buffers.back().getDefiningOp()->setAttr(kPooledAttrName, getUnitAttr());
  }
  return matrix(buffers[next], {});
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

void LoopBuilder::forEach(Range range, function_ref<void(Int)> body) {
  forRange(range.begin, range.end, index(1), body);
}

void LoopBuilder::forEachBackward(Range range, function_ref<void(Int)> body) {
  Int mirror = range.begin + range.end - 1;
  forEach(range, [&](Int i) { body(mirror - i); });
}

void LoopBuilder::forEachPiece(Range range, int64_t width,
                               function_ref<void(Range)> body) {
  forRange(range.begin, range.end, index(width),
           [&](Int begin) { body({begin, min(begin + width, range.end)}); });
}

void LoopBuilder::forEachElement(const Matrix &matrix,
                                 function_ref<void(Int, Int)> body) {
  forRange(matrix.rows, [&](Int i) {
    forRange(matrix.columns, [&](Int j) { body(i, j); });
  });
}

void LoopBuilder::forEachIndex(Value memref, int64_t innerRank,
                               function_ref<void(ValueRange)> body,
                               ArrayRef<Int> outer) {
  auto dimension = static_cast<int>(outer.size());
  if (dimension + innerRank == cast<MemRefType>(memref.getType()).getRank())
    return body(getValues(outer));
  forRange(getSize(*this, memref, dimension), [&](Int i) {
    Ints indices(outer);
    indices.push_back(i);
    forEachIndex(memref, innerRank, body, indices);
  });
}

} // namespace mlir::kx::loops

//===- BlockWy.cpp - Reference stages on blocks of 32 reflectors ----------===//
//
// In the split form they write every row wide, which loses nothing, and read
// either kind.
//
//===----------------------------------------------------------------------===//

#include "BlockWy.h"

#include "Householder.h"
#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/MemRefs.h"
#include "Products.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx::loops {

/// The `rows` x 32 matrix that `parts` stores in its row `block`, from element
/// `first` on.
static Matrix joinParts(LoopBuilder &b, const SplitParts &parts, Int block,
                        int64_t first, Int rows) {
  constexpr int kHalfBits = 16;
  auto locate = [=](Int i, Int j) {
    Int place = first + i * kSplitRow + (j ^ i % 8 * 8);
    return SmallVector<Value>{parts.batch, block.getValue(), place.getValue()};
  };
  auto load = [=, &b](Int i, Int j) {
    auto loadPart = [&](Int position) {
      return Number(
          b, memref::LoadOp::create(b, parts.memref, locate(i, position)));
    };
    Number high = loadPart(j), low = loadPart(j + kSplitWidth);
    Bool isWide = (loadPart(b.index(kSplitWidth)).getBits() & kWideMark) != 0;
    Int joined = high.getBits().toI32() << kHalfBits |
                 (low.getBits().toI32() & ((1 << kHalfBits) - 1));
    Type f64 = b.getF64Type();
    return select(isWide, Number::fromBits(joined, b.getF32Type()).to(f64),
                  high.to(f64) + low.to(f64)) /
           kSplitScale;
  };
  auto store = [=, &b](Int i, Int j, Number x) {
    auto storePart = [&](Int position, Int bits) {
      Number part = Number::fromBits(bits.to(b.getI16Type()), b.getF16Type());
      memref::StoreOp::create(b, part.getValue(), parts.memref,
                              locate(i, position));
    };
    Int bits = (x * kSplitScale).to(b.getF32Type()).getBits();
    storePart(j, bits >> kHalfBits);
    storePart(j + kSplitWidth, select(j == 0, bits | kWideMark, bits));
  };
  return {rows, b.index(kSplitWidth), load, store};
}

void buildSplitWy(LoopBuilder &b, const Matrix &h, const Vector &tau,
                  const SplitParts &v, const SplitParts &t) {
  for (const Matrix &parts :
       {b.matrix(v.memref, v.batch), b.matrix(t.memref, t.batch)})
    b.forEachElement(parts, [&](Int i, Int j) { parts.store(i, j, b.f64(0)); });
  Matrix room = b.stackMatrix(kSplitWidth, kSplitWidth);
  b.forEachPiece(upTo(h.columns), kSplitWidth, [&](Range columns) {
    Int first = columns.begin, block = first / kSplitWidth;
    Range used = upTo(columns.end - first);
    Matrix plainV = getReflectors(b, h.block({first, h.rows}, columns));
    Matrix plainT = room.block(used, used);
    multiply(b, plainV.transposed(), plainV, plainT.store);
    buildT(b, {[&](Int j) { return tau(first + j); }}, plainT);
    copy(b, plainV, joinParts(b, v, block, kSplitTile, plainV.rows));
    copy(b, plainT, joinParts(b, t, block, 0, plainT.rows));
  });
}

/// Applies `count` blocks, whose V and T `getBlock` gives for so many rows.
static void applyBlocks(
    LoopBuilder &b, Int count, const Matrix &c, const Matrix &d, bool inverse,
    function_ref<std::pair<Matrix, Matrix>(Int block, Int rows)> getBlock) {
  // As many columns as let the intermediates stay on the stack.
  constexpr int64_t kStripWidth = 32;
  Matrix work = b.stackMatrix(2 * kSplitWidth, kStripWidth);
  copy(b, c, d);
  auto applyBlock = [&](Int block) {
    Range rows{block * kSplitWidth, d.rows};
    auto [v, t] = getBlock(block, rows.end - rows.begin);
    b.forEachPiece(upTo(d.columns), kStripWidth, [&](Range columns) {
      Matrix strip = d.block(rows, columns);
      applyPlainWy(b, v, t, strip, strip, work, inverse);
    });
  };
  Range all = upTo(count);
  inverse ? b.forEachBackward(all, applyBlock) : b.forEach(all, applyBlock);
}

void applySplitWy(LoopBuilder &b, const SplitParts &v, const SplitParts &t,
                  const Matrix &c, const Matrix &d, bool inverse) {
  applyBlocks(
      b, getSize(b, t.memref, 1), c, d, inverse, [&](Int block, Int rows) {
        return std::pair(joinParts(b, v, block, kSplitTile, rows),
                         joinParts(b, t, block, 0, b.index(kSplitWidth)));
      });
}

/// Here two tiny entries make a run.
Bool splitHalves(LoopBuilder &b, const Matrix &v, const Matrix &high,
                 const Matrix &low, bool weighsRows) {
  auto isTiny = [&](Int i, Int j) {
    return abs(v(min(i, v.rows - 1), min(j, v.columns - 1))) < kSmallestOfV;
  };
  Var<Bool> isLight = b.boolean(false);
  b.forEachElement(v, [&](Int i, Int j) {
    Number scaled = v(i, j) * kSplitScale;
    high.store(i, j, scaled);
    low.store(i, j, scaled - high(i, j));
    isLight = isLight | (abs(v(i, j)) > kLargestNarrow);
    if (weighsRows)
      isLight = isLight | ((scaled != 0) & isTiny(i, j) &
                           (isTiny(i + 1, j) | isTiny(i, j + 1)));
  });
  return isLight;
}

Matrix joinHalves(const Matrix &high, const Matrix &low) {
  return {high.rows, high.columns,
          [=](Int i, Int j) { return (high(i, j) + low(i, j)) / kSplitScale; },
          nullptr};
}

/// The plain V and T of the block that has these `columns`.
static std::pair<Matrix, Matrix> unstack(const Matrix &v, const Matrix &t,
                                         Range columns) {
  return {v.block({columns.begin, v.rows}, columns),
          t.block(columns, upTo(columns.end - columns.begin))};
}

void buildStackedWy(LoopBuilder &b, const Matrix &h, const Vector &tau,
                    const Matrix &v, const Matrix &t) {
  b.forEachPiece(upTo(h.columns), kSplitWidth, [&](Range columns) {
    auto [plainV, plainT] = unstack(v, t, columns);
    buildPlainWy(b, h.block({columns.begin, h.rows}, columns),
                 {[&](Int j) { return tau(columns.begin + j); }}, plainV,
                 plainT);
  });
}

void applyStackedWy(LoopBuilder &b, const Matrix &v, const Matrix &t,
                    const Matrix &c, const Matrix &d, bool inverse) {
  applyBlocks(
      b, ceilDiv(v.columns, kSplitWidth), c, d, inverse, [&](Int block, Int) {
        Int first = block * kSplitWidth;
        return unstack(v, t, {first, min(first + kSplitWidth, v.columns)});
      });
}

} // namespace mlir::kx::loops

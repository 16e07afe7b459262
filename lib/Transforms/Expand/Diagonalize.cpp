//===- Diagonalize.cpp - The levels of divide and conquer -----------------===//

#include "Entries.h"
#include "Expansions.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Tile/Products.h"
#include "Tile/Views.h"

namespace mlir::kx {

/// Up to blocks of this size, a crew multiplies the vectors itself.
static constexpr int64_t kMaxLeaf = 64;
/// Rows of larger blocks are aligned for tensor cores.
static constexpr int64_t kLeafMultiple = 4;
static constexpr int kMaxLevels = 16;

namespace {

/// The vectors V or U of all blocks. Those of a level lie below each other, as
/// `rows` rows. The levels take turns in two parts of one buffer, so that the
/// last level has the larger part.
class BlockVectors {
public:
  BlockVectors(Int batch, Int rows, Int leaves, Type real)
      : batch(batch), rows(rows), whole(batch * rows * rows),
        buffer(allocate(whole + select(leaves > 1, whole / 2, 0), real)) {}

  Value getBuffer() const { return buffer; }
  /// As (batch, rows, size), for blocks of that `size`.
  Value get(Int size) const {
    // The number of blocks is a power of two.
    Bool isOdd = (rows / size & 0x55555555) == 0;
    return Layout{select(isOdd, whole, 0),
                  {batch, rows, size},
                  {rows * size, size, size.constant(1)}}
        .applyTo(buffer);
  }

private:
  Int batch, rows, whole;
  Value buffer;
};

} // namespace

/// The packed matrices of a batch, cut into matrices of so many `rows`.
static Value cutRows(Value matrices, Int rows) {
  auto [offset, sizes, strides] = Layout::of(rows.getBuilder(), matrices);
  return Layout{offset,
                {sizes[0] * (sizes[1] / rows), rows, sizes[2]},
                {rows * sizes[2], sizes[2], rows.constant(1)}}
      .applyTo(matrices);
}

/// Square matrices, all of whose rows are the first of `matrices`.
static Value repeatFirstRow(Value matrices, Int order) {
  auto [offset, sizes, strides] = Layout::of(order.getBuilder(), matrices);
  return Layout{offset,
                {sizes[0], order, order},
                {strides[0], order.constant(0), strides[2]}}
      .applyTo(matrices);
}

/// The least power of two from `count` up.
static Int roundUpToPower(Int count) {
  Int ones = max(count, 1) - 1;
  for (int shift = 1; shift < kMaxLevels; shift *= 2)
    ones = ones | ones >> shift;
  return ones + 1;
}

/// Doubles the blocks from `leaf` columns until they are one of `rows`.
static void mergeLevels(Builder &b, DiagonalizeOp op, Value spectrum,
                        ArrayRef<BlockVectors> vectors, Int leaf, Int rows) {
  Int batch = getSize(b, spectrum, 0);
  SmallVector<Value, 2> buffers;
  for (size_t i = 0; i < vectors.size(); ++i)
    buffers.push_back(allocate(select(leaf < rows, batch * rows * rows, 0),
                               getComputeType(op.getD())));
  b.forRange(b.index(kMaxLevels), [&](Int level) {
    Int half = leaf << level, size = half * 2;
    b.when(half < rows, [&] {
      Layout layout{
          b.index(0), {batch, rows, size}, {rows * size, size, b.index(1)}};
      auto factors = llvm::map_to_vector(
          buffers, [&](Value buffer) { return layout.applyTo(buffer); });
      MergeBlocksOp::create(b, op.getD(), op.getE(), spectrum, factors[0],
                            op.getU() ? factors[1] : Value(), /*room=*/Value(),
                            op.getBidiagonal(), ArrayAttr());
      for (auto [own, factor] : llvm::zip_equal(vectors, factors)) {
        Value old = cutRows(own.get(half), half), right = cutRows(factor, half);
        createMatmul(b, {old, right}, cutRows(own.get(size), half));
      }
    });
  });
  deallocate(b, buffers);
}

static void findVectors(Builder &b, DiagonalizeOp op, Value spectrum) {
  Int batch = getSize(b, op.getD(), 0), order = getSize(b, op.getD(), 1);
  // Equal blocks make each level one batched matmul. They may need padding.
  bool isOneLeaf = getColumnRange(op.getD()).isAtMost(kMaxLeaf);
  Int leaves = isOneLeaf ? b.index(1) : roundUpToPower(ceilDiv(order, kMaxLeaf));
  Int leaf = select(leaves > 1, roundUp(ceilDiv(order, leaves), kLeafMultiple),
                    max(order, 1));
  Int rows = leaves * leaf;
  SmallVector<Value, 2> targets{op.getV()};
  if (op.getU())
    targets.push_back(op.getU());
  SmallVector<BlockVectors, 2> vectors;
  for (size_t i = 0; i < targets.size(); ++i)
    vectors.emplace_back(batch, rows, leaves, getComputeType(op.getD()));

  Value first = vectors[0].get(leaf);
  SolveBlocksOp::create(b, op.getD(), op.getE(), spectrum, first,
                        op.getU() ? vectors[1].get(leaf) : Value(),
                        /*room=*/Value(), op.getBidiagonal(), ArrayAttr());
  if (!isOneLeaf)
    mergeLevels(b, op, spectrum, vectors, leaf, rows);

  Value signs = repeatFirstRow(vectors[0].get(rows), order);
  Value values = repeatFirstRow(spectrum, order);
  for (auto [own, target] : llvm::zip_equal(vectors, targets)) {
    Value found = getWindow(own.get(rows), {Span::first(order), Span::first(order)});
    Type type = getComputeType(target);
    forEachEntry(b, {found, signs, values}, target, [&](const Entry &entry) {
      Number x = entry.getNumber(0);
      // The sum turns -0 into 0.
      x = select(entry.getNumber(1) < 0, -x, x) + 0;
      return select(isFinite(entry.getNumber(2)), x, getNaN(x)).to(type);
    });
  }
  for (const BlockVectors &own : vectors)
    deallocate(b, own.getBuffer());
}

bool expand(Builder &b, DiagonalizeOp op) {
  Int batch = getSize(b, op.getD(), 0), order = getSize(b, op.getD(), 1);
  Value spectrum =
      allocate({batch, b.index(kSpectrumRows), order}, b.getF64Type());
  if (op.getV())
    findVectors(b, op, spectrum);
  else
    SolveBlocksOp::create(b, op.getD(), op.getE(), spectrum, /*v=*/Value(),
                          /*u=*/Value(), /*room=*/Value(), op.getBidiagonal(),
                          ArrayAttr());
  Value values =
      Layout{b.index(0), {batch, order}, {order * kSpectrumRows, b.index(1)}}
          .applyTo(spectrum);
  forEachEntry(b, {values, op.getUnit()}, op.getW(), [](const Entry &entry) {
    Number unit = entry.getNumber(1);
    return (entry.getNumber(0) * unit.widen()).to(unit.getType());
  });
  deallocate(b, spectrum);
  return true;
}

} // namespace mlir::kx

//===- Diagonalize.cpp - The levels of divide and conquer -----------------===//

#include "Entries.h"
#include "Expansions.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Tile/Products.h"
#include "Tile/Views.h"

namespace mlir::kx {

/// Up to blocks of this size, a crew multiplies the vectors itself.
static constexpr int64_t kMaxLeaf = 64;

namespace {

/// How a matrix is cut. Equal blocks make each level one batched matmul, so the
/// matrix is padded to `rows`. Level 0 has the leaves, and the last one block.
struct Levels {
  Int batch, last, leaf, rows;

  Int getSize(Int level) const { return leaf << level; }
  /// The blocks of a level below each other, from element `offset` of `buffer`.
  Value view(Value buffer, Int offset, Int level) const {
    Int size = getSize(level);
    return Layout{
        offset, {batch, rows, size}, {rows * size, size, size.constant(1)}}
        .applyTo(buffer);
  }
  Int countElements() const { return batch * rows * rows; }
  /// The vectors of the levels take turns in two parts of a buffer, so that the
  /// last level has the larger part.
  Value getVectors(Value buffer, Int level) const {
    return view(buffer, ((last - level) & 1) * countElements(), level);
  }
};

} // namespace

/// It divides by no value, as a workspace's size is exact only without that.
static Levels cutIntoLevels(Builder &b, Value d) {
  Int order = getSize(b, d, 1), last = b.index(0);
  if (!getColumnRange(d).isAtMost(kMaxLeaf)) {
    // The number of bits in `rest`.
    Int rest = max(order - 1, 0) / kMaxLeaf;
    for (int bits : {8, 4, 2, 1}) {
      Int shift = select((rest >> bits) > 0, b.index(bits), 0);
      rest = rest >> shift;
      last = last + shift;
    }
    last = last + rest;
  }
  // With an even leaf, the rows of all larger blocks are aligned.
  Int leaf =
      select(last > 0, roundUp(((order - 1) >> last) + 1, 2), max(order, 1));
  return {getSize(b, d, 0), last, leaf, leaf << last};
}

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

/// `vectors` has a buffer for V, and maybe one for U.
static void mergeLevels(Builder &b, DiagonalizeOp op, const Levels &levels,
                        Value spectrum, ArrayRef<Value> vectors) {
  auto buffers = llvm::map_to_vector(vectors, [&](Value) {
    return allocate(select(levels.last > 0, levels.countElements(), 0),
                    getComputeType(op.getD()));
  });
  b.forRange(levels.last, [&](Int level) {
    auto factors = llvm::map_to_vector(buffers, [&](Value buffer) {
      return levels.view(buffer, b.index(0), level + 1);
    });
    MergeBlocksOp::create(b, op.getD(), op.getE(), spectrum, factors[0],
                          op.getU() ? factors[1] : Value(), /*room=*/Value(),
                          op.getBidiagonal(), ArrayAttr());
    Int half = levels.getSize(level);
    for (auto [own, factor] : llvm::zip_equal(vectors, factors)) {
      Value old = cutRows(levels.getVectors(own, level), half);
      Value right = cutRows(factor, half);
      createMatmul(b, {old, right},
                   cutRows(levels.getVectors(own, level + 1), half));
    }
  });
  deallocate(b, buffers);
}

static void findVectors(Builder &b, DiagonalizeOp op, Value spectrum) {
  Levels levels = cutIntoLevels(b, op.getD());
  SmallVector<Value, 2> targets{op.getV()};
  if (op.getU())
    targets.push_back(op.getU());
  auto vectors = llvm::map_to_vector(targets, [&](Value) {
    Int whole = levels.countElements();
    return allocate(whole + select(levels.last > 0, whole / 2, 0),
                    getComputeType(op.getD()));
  });
  auto leaves = llvm::map_to_vector(
      vectors, [&](Value own) { return levels.getVectors(own, b.index(0)); });
  SolveBlocksOp::create(b, op.getD(), op.getE(), spectrum, leaves[0],
                        op.getU() ? leaves[1] : Value(), /*room=*/Value(),
                        op.getBidiagonal(), ArrayAttr());
  if (!(levels.last > 0).isNever())
    mergeLevels(b, op, levels, spectrum, vectors);

  Span all = Span::first(getSize(b, op.getD(), 1));
  auto found = llvm::map_to_vector(vectors, [&](Value own) {
    return getWindow(levels.getVectors(own, levels.last), {all, all});
  });
  Value signs = repeatFirstRow(found[0], all.size);
  Value values = repeatFirstRow(spectrum, all.size);
  for (auto [own, target] : llvm::zip_equal(found, targets)) {
    Type type = getComputeType(target);
    forEachEntry(b, {own, signs, values}, target, [&](const Entry &entry) {
      Number x = entry.getNumber(0);
      // The sum turns -0 into 0.
      x = select(entry.getNumber(1) < 0, -x, x) + 0;
      return select(isFinite(entry.getNumber(2)), x, getNaN(x)).to(type);
    });
  }
  deallocate(b, vectors);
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

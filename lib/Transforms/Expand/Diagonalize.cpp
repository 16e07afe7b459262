//===- Diagonalize.cpp - The levels of divide and conquer -----------------===//

#include "Entries.h"
#include "Expansions.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Tile/Products.h"
#include "Tile/Views.h"

namespace mlir::kx {

/// The last levels are multiplied in strips of columns, if whole ones take
/// more.
static constexpr int64_t kStripBytes = 8 << 20;

namespace {

/// How a matrix is cut. Equal blocks make each level one batched matmul, so the
/// matrix is padded to `rows`. Level 0 has the leaves, and the last one block.
struct Levels {
  Int batch, last, leaf, rows;
  /// No strip has more columns than a block of this level.
  Int widest;

  Int getSize(Int level) const { return leaf << level; }
  Int getWidth(Int level) const { return getSize(min(level, widest)); }
  Int countElements(Int width) const { return batch * rows * width; }
  /// Blocks below each other, from element `offset` of `buffer`.
  Value view(Value buffer, Int offset, Int width) const {
    return Layout{
        offset, {batch, rows, width}, {rows * width, width, width.constant(1)}}
        .applyTo(buffer);
  }

  // The vectors of the levels take turns in two parts of a buffer. The last
  // level holds only one strip at a time, in the second part.

  Int countFirstPart() const {
    return countElements(select(last > 0, rows / 2, 0));
  }
  Int countBothParts() const {
    return countFirstPart() + countElements(max(getWidth(last), rows / 4));
  }
  Value getVectors(Value buffer, Int level) const {
    return view(buffer, select(((last - level) & 1) == 0, countFirstPart(), 0),
                select(level < last, getSize(level), getWidth(last)));
  }
};

} // namespace

/// It divides by no value, as a workspace's size is exact only without that.
static Levels cutIntoLevels(Builder &b, DiagonalizeOp op) {
  Value d = op.getD();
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
  // With strips of a half, eigh keeps within 4 times its input. An SVD may need
  // eighths, but cuts a batch into slices first.
  Int batch = getSize(b, d, 0), rows = leaf << last, widest = last;
  Int bytes = rows * rows * getElementBytes(getComputeType(d));
  if (!op.getU())
    bytes = bytes * batch;
  for (int cut = 0; cut < (op.getU() ? 3 : 1); ++cut)
    widest = select(bytes > (kStripBytes << cut), max(widest - 1, 0), widest);
  return {batch, last, leaf, rows, widest};
}

/// The matrices of a batch, cut into matrices of so many `rows`. Each starts
/// where the rows of the last one end.
static Value cutRows(Value matrices, Int rows) {
  auto [offset, sizes, strides] = Layout::of(rows.getBuilder(), matrices);
  return Layout{offset,
                {sizes[0] * (sizes[1] / rows), rows, sizes[2]},
                {rows * strides[1], strides[1], rows.constant(1)}}
      .applyTo(matrices);
}

/// Matrices of so many `rows`, each of which is the first of `matrices`.
static Value repeatFirstRow(Value matrices, Int rows) {
  auto [offset, sizes, strides] = Layout::of(rows.getBuilder(), matrices);
  return Layout{offset,
                {sizes[0], rows, sizes[2]},
                {strides[0], rows.constant(0), strides[2]}}
      .applyTo(matrices);
}

/// Gives the op's V and U their columns from `first` on, which are the first
/// `width` of the last level's `strips`.
static void storeStrip(Builder &b, DiagonalizeOp op, Value spectrum,
                       ArrayRef<Value> strips, Int first, Int width) {
  Int order = getSize(b, op.getD(), 1);
  Span all = Span::first(order);
  Span columns = Span::between(min(first, order), min(first + width, order));
  auto found = llvm::map_to_vector(strips, [&](Value strip) {
    return getWindow(strip, {all, Span::first(columns.size)});
  });
  Value signs = repeatFirstRow(found[0], order);
  Value values = getWindow(repeatFirstRow(spectrum, order), {all, columns});
  for (auto [own, target] :
       llvm::zip(found, std::array{op.getV(), op.getU()})) {
    Type type = getComputeType(target);
    forEachEntry(
        b, {own, signs, values}, getWindow(target, {all, columns}),
        [&](const Entry &entry) {
          Number x = entry.getNumber(0);
          // The sum turns -0 into 0.
          x = select(entry.getNumber(1) < 0, -x, x) + 0;
          return select(isFinite(entry.getNumber(2)), x, getNaN(x)).to(type);
        });
  }
}

/// Finds the columns of the vectors of `level` from `first` on. `vectors` and
/// `factors` have a buffer for V, and maybe one for U.
static void multiplyStrip(Builder &b, DiagonalizeOp op, const Levels &levels,
                          Value terms, ArrayRef<Value> vectors,
                          ArrayRef<Value> factors, Int level, Int first) {
  Int width = levels.getWidth(level), half = levels.getSize(level - 1);
  auto strips = llvm::map_to_vector(factors, [&](Value buffer) {
    return levels.view(buffer, b.index(0), width);
  });
  FormFactorsOp::create(b, op.getD(), op.getE(), terms, strips[0],
                        op.getU() ? strips[1] : Value(),
                        levels.getSize(level).getValue(), first.getValue(),
                        /*room=*/Value(), ArrayAttr());
  Span columns{select(level < levels.last, first, 0), width};
  for (auto [own, strip] : llvm::zip_equal(vectors, strips)) {
    Value old = cutRows(levels.getVectors(own, level - 1), half);
    Value right = cutRows(strip, half);
    Value product = getWindow(levels.getVectors(own, level),
                              {Span::first(levels.rows), columns});
    createMatmul(b, {old, right}, cutRows(product, half));
  }
}

static void solveLevels(Builder &b, DiagonalizeOp op, Value spectrum) {
  Levels levels = cutIntoLevels(b, op);
  Bool merges = levels.last > 0;
  SmallVector<Value, 2> vectors, factors;
  for (int side = 0; side < (op.getU() ? 2 : op.getV() ? 1 : 0); ++side) {
    Type real = getComputeType(op.getD());
    vectors.push_back(allocate(levels.countBothParts(), real));
    factors.push_back(allocate(
        levels.countElements(select(merges, levels.getWidth(levels.last), 0)),
        real));
  }
  auto getVectors = [&](Int level) {
    return llvm::map_to_vector(
        vectors, [&](Value own) { return levels.getVectors(own, level); });
  };
  SmallVector<Value> leaves = getVectors(b.index(0));
  leaves.resize(2);
  SolveBlocksOp::create(b, op.getD(), op.getE(), spectrum, leaves[0], leaves[1],
                        levels.leaf.getValue(), /*room=*/Value(),
                        op.getBidiagonal(), ArrayAttr());

  Value terms = allocate({select(merges, levels.batch, 0), b.index(kTermRows),
                          getSize(b, op.getD(), 1)},
                         b.getF64Type());
  // If the leaves are the last level, they only have to be stored.
  b.forRange(min(levels.last, 1), levels.last + 1, b.index(1), [&](Int level) {
    Int size = levels.getSize(level), width = levels.getWidth(level);
    b.when(merges, [&] {
      MergeBlocksOp::create(b, op.getD(), op.getE(), spectrum, terms,
                            size.getValue(),
                            /*room=*/Value(), op.getBidiagonal(), ArrayAttr());
    });
    if (vectors.empty())
      return;
    b.forRange(b.index(0), size, width, [&](Int first) {
      b.when(merges, [&] {
        multiplyStrip(b, op, levels, terms, vectors, factors, level, first);
      });
      b.when(level == levels.last, [&] {
        storeStrip(b, op, spectrum, getVectors(levels.last), first, width);
      });
    });
  });
  deallocate(b, terms);
  deallocate(b, factors);
  deallocate(b, vectors);
}

bool expand(Builder &b, DiagonalizeOp op) {
  Int batch = getSize(b, op.getD(), 0), order = getSize(b, op.getD(), 1);
  Value spectrum =
      allocate({batch, b.index(kSpectrumRows), order}, b.getF64Type());
  solveLevels(b, op, spectrum);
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

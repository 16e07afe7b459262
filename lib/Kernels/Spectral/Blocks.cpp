//===- Blocks.cpp - The stages of divide and conquer ----------------------===//
//
// Divide and conquer all the way down: a block of one column is solved as it
// stands, and each level joins the blocks in pairs.
//
//===----------------------------------------------------------------------===//

#include "Blocks.h"

namespace mlir::kx::loops {

/// The rows of a product that one thread computes.
static constexpr int kProductRows = 8;

static Int countTermBytes(Int order) {
  return order * (int64_t{kTermRows} * 8);
}

Int countBlocksBytes(Int order, Int size, int elementBytes) {
  return countTermBytes(order) + order * size * (int64_t{2} * elementBytes);
}

Condensed getCondensed(const Vector &d, const Vector &e, const Matrix &spectrum,
                       bool isBidiagonal, Type type) {
  auto getRow = [&](int row) {
    return spectrum.getRow(spectrum.rows.constant(row));
  };
  return {spectrum.columns,
          d,
          e,
          getRow(0),
          getRow(1),
          getRow(2),
          isBidiagonal,
          getElement(type).getEpsilon()};
}

template <typename OpTy>
static Condensed getCondensed(CrewMemory &memory, OpTy op) {
  return getCondensed(memory.getVector(op.getD()), memory.getVector(op.getE()),
                      memory.getMatrix(op.getSpectrum()), op.getBidiagonal(),
                      op.getD().getType());
}

/// V and then U, as far as the op has them.
template <typename OpTy>
static SmallVector<Matrix, 2> getVectors(CrewMemory &memory, OpTy op) {
  SmallVector<Matrix, 2> vectors;
  for (Value operand : {Value(op.getV()), Value(op.getU())})
    if (operand)
      vectors.push_back(memory.getMatrix(operand));
  return vectors;
}

/// Cuts the matrix after every column. A bidiagonal one then has an entry only
/// in its last block, whose sign goes to U.
static void cutEverywhere(Crew &crew, const Condensed &matrix,
                          ArrayRef<Matrix> vectors) {
  Int lastColumn = matrix.order - 1;
  crew.deal(upTo(matrix.order), [&](Int j) {
    Number value = matrix.d(j).widen();
    if (matrix.isBidiagonal) {
      value = select(j == lastColumn, abs(value), 0);
    } else {
      value = value - select(j > 0, abs(matrix.e(max(j - 1, 0)).widen()), 0);
      value = value - select(j < lastColumn, abs(matrix.e(j).widen()), 0);
    }
    matrix.values.store(j, value);
    matrix.first.store(j, value.constant(1));
    matrix.last.store(j, value.constant(1));
  });
  for (auto [isLeft, blocks] : llvm::enumerate(vectors))
    crew.deal(upTo(blocks.rows * blocks.columns), [&](Int item) {
      Int i = item / blocks.columns, j = item % blocks.columns;
      Number one = crew.getReal(1);
      if (isLeft)
        one = select((i == lastColumn) & (matrix.d(min(i, lastColumn)) < 0),
                     -one, one);
      blocks.store(
          i, j, select((i % blocks.columns == j) & (i <= lastColumn), one, 0));
    });
  crew.sync();
}

/// Multiplies the old `vectors` by the merge's `factors`, through `product`.
static void multiplyBlocks(Crew &crew, const Merge &merge, Int half,
                           const Matrix &vectors, const Matrix &factors,
                           const Matrix &product) {
  Builder &b = crew.getBuilder();
  Int order = factors.rows, turns = ceilDiv(half, kProductRows);
  // The rows of a turn lie in one old block, whose columns the sum runs over.
  auto forEachTurn = [&](function_ref<void(Range, Range, Int, Int)> body) {
    crew.deal(upTo(turns * 2 * order), [&](Int item) {
      Int column = item % order, turn = item / order;
      Merge::Pair pair = merge.getPair(column);
      Bool isFirst = turn < turns;
      Range block{select(isFirst, pair.begin, pair.middle),
                  select(isFirst, pair.middle, pair.end)};
      Int top =
          block.begin + select(isFirst, turn, turn - turns) * kProductRows;
      b.when(top < block.end, [&] {
        body({top, min(top + kProductRows, block.end)}, block, pair.base,
             column - pair.base);
      });
    });
    crew.sync();
  };
  forEachTurn([&](Range rows, Range block, Int base, Int j) {
    Registers<Number> sums(kProductRows, 1, crew.getReal(0));
    b.forRange(block.begin, block.end, j.constant(1), [&](Int k) {
      Number factor = factors(k, j);
      for (int i = 0; i < kProductRows; ++i)
        sums(i) = fma(vectors(min(rows.begin + i, rows.end - 1), k - base),
                      factor, sums(i));
    });
    for (int i = 0; i < kProductRows; ++i)
      b.when(rows.begin + i < rows.end,
             [&] { product.store(rows.begin + i, j, sums(i)); });
  });
  forEachTurn([&](Range rows, Range, Int, Int j) {
    b.forRange(rows.begin, rows.end, j.constant(1),
               [&](Int i) { vectors.store(i, j, product(i, j)); });
  });
}

void solveBlocks(Crew &crew, CrewMemory &memory, const Condensed &matrix,
                 ArrayRef<Matrix> vectors) {
  Builder &b = crew.getBuilder();
  Int size = vectors.empty() ? matrix.order : vectors.front().columns;
  Int order = matrix.order, zero = order.constant(0);
  Matrix terms = Matrix::ofRows(memory.getRoomForF64(zero),
                                order.constant(kTermRows), order);
  Matrix both = Matrix::ofRows(memory.getRoomForReals(countTermBytes(order)),
                               order * 2, size);
  Matrix factors = both.block(upTo(order), upTo(size));
  Matrix product = both.block({order, order * 2}, upTo(size));

  cutEverywhere(crew, matrix, vectors);
  Var<Int> half = size.constant(1);
  b.when(half < size, [&] {
    b.doWhile([&] {
      Merge merge(crew, matrix, terms, size, half);
      merge.findValues();
      for (auto [isLeft, blocks] : llvm::enumerate(vectors)) {
        merge.writeVectors(factors, zero, isLeft);
        crew.sync();
        multiplyBlocks(crew, merge, half, blocks, factors, product);
      }
      half = half * 2;
      return half < size;
    });
  });
}

void solveBlocks(Crew &crew, CrewMemory &memory, SolveBlocksOp op) {
  Condensed matrix = getCondensed(memory, op);
  solveBlocks(crew, memory, matrix, getVectors(memory, op));
}

void mergeBlocks(Crew &crew, CrewMemory &memory, MergeBlocksOp op) {
  Condensed matrix = getCondensed(memory, op);
  Int size = memory.getIndex(op.getSize());
  Merge(crew, matrix, memory.getMatrix(op.getTerms()), size, size / 2)
      .findValues();
}

void formFactors(Crew &crew, CrewMemory &memory, FormFactorsOp op) {
  Matrix terms = memory.getMatrix(op.getTerms());
  Condensed matrix{.order = terms.columns,
                   .d = memory.getVector(op.getD()),
                   .e = memory.getVector(op.getE()),
                   .isBidiagonal = op.getBidiagonal()};
  Int size = memory.getIndex(op.getSize());
  Int first = memory.getIndex(op.getFirst());
  Merge merge(crew, matrix, terms, size, size / 2);
  for (auto [isLeft, factors] : llvm::enumerate(getVectors(memory, op)))
    merge.writeVectors(factors, first, isLeft);
}

} // namespace mlir::kx::loops

//===- Blocks.cpp - The stages of divide and conquer ----------------------===//
//
// Divide and conquer all the way down: a block of one column is solved as it
// stands, and each level joins the blocks in pairs.
//
//===----------------------------------------------------------------------===//

#include "Blocks.h"

#include "Merge.h"
#include "Sweep.h"

namespace mlir::kx::loops {

/// The rows of a product that one thread computes, and of a factor.
static constexpr int kProductRows = 16, kFactorRows = 32;
/// The entries of a factor that a thread computes before it stores any.
static constexpr int kFactorsInFlight = 4;

static Condensed getCondensed(const Vector &d, const Vector &e,
                              const Matrix &spectrum, bool isBidiagonal,
                              Type type) {
  auto getRow = [&](int row) {
    return spectrum.getRow(spectrum.rows.constant(row));
  };
  return {spectrum.columns,
          spectrum.columns,
          d,
          e,
          getRow(0),
          getRow(1),
          getRow(2),
          isBidiagonal,
          getElement(type).getEpsilon()};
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

//===----------------------------------------------------------------------===//
// A leaf
//===----------------------------------------------------------------------===//

/// A column of the vectors holds only the rows of its block, of the order
/// `half`. Those start at a multiple of 16 bytes, and in other banks than the
/// last one's.
static Int getBlockStride(Int half) { return roundUp(half, 4) + 4; }

namespace {
/// Where things are in the room, in bytes. The levels of the vectors take turns
/// in two buffers, of which the last level reads the larger.
struct LeafRoom {
  LeafRoom(Int size, int elementBytes);

  /// The terms come first.
  Int spectrum, larger, smaller;
  /// From V's buffers to U's.
  Int side;
  Bool startsInLarger;
};
} // namespace

LeafRoom::LeafRoom(Int size, int elementBytes) {
  Int lastHalf = size.constant(1), levels = size.constant(0);
  for (int bits : {8, 4, 2, 1}) {
    Bool fits = (lastHalf << bits) < size;
    lastHalf = select(fits, lastHalf << bits, lastHalf);
    levels = select(fits, levels + bits, levels);
  }
  startsInLarger = levels % 2 == 0;
  // A product reads rows beyond its block, and drops them.
  auto countBytes = [&](Int half) {
    return (size * getBlockStride(half) + kProductRows) * elementBytes;
  };
  spectrum = size * (int64_t{kTermRows} * 8);
  larger = roundUp(spectrum + size * (int64_t{kSpectrumRows} * 8), 16);
  smaller = larger + countBytes(lastHalf);
  side = smaller + countBytes(lastHalf / 2) - larger;
}

Int countLeafBytes(Int size, int sides, int elementBytes) {
  LeafRoom room(size, elementBytes);
  return room.larger + room.side * sides;
}

/// The value of column j, if the matrix is cut after every column. A bidiagonal
/// one then has an entry only in its last block, whose sign goes to U.
static Number getCutValue(const Leaf &leaf, Int j) {
  Number value = leaf.d(j).widen();
  if (leaf.isBidiagonal)
    return select(j + 1 == leaf.order, value, 0);
  value = value - select(j > 0, abs(leaf.e(max(j - 1, 0)).widen()), 0);
  return value - select(j + 1 < leaf.order, abs(leaf.e(j).widen()), 0);
}

/// Multiplies the old vectors by the merge's factors. `getOld` is a column of
/// the former, from some row of its block on. `store` is given up to
/// `kProductRows` rows of a new column.
static void multiplyBlocks(
    Crew &crew, const Merge &merge, Int order, Int half, bool isLeft,
    function_ref<Vector(Int column, Int top)> getOld,
    function_ref<void(Range rows, Int column, ArrayRef<Number>)> store) {
  Int turns = ceilDiv(half, kProductRows);
  // The rows of a turn lie in one old block, whose columns the sum runs over.
  crew.deal(upTo(turns * 2 * order), [&](Int item) {
    Int column = item % order, turn = item / order;
    Merge::Pair pair = merge.getPair(column);
    Bool isFirst = turn < turns;
    Range block{select(isFirst, pair.begin, pair.middle),
                select(isFirst, pair.middle, pair.end)};
    Int top = select(isFirst, turn, turn - turns) * kProductRows;
    crew.getBuilder().when(block.begin + top < block.end, [&] {
      Vector factors = merge.getFactor(column, isLeft);
      Registers<Number> sums(kProductRows, 1, crew.getReal(0));
      auto addColumn = [&](Int k, Bool counts) {
        Number factor = select(counts, factors(k).to(sums(0).getType()), 0);
        Vector old = getOld(k, top);
        for (int i = 0; i < kProductRows; ++i)
          sums(i) = fma(old(k.constant(i)), factor, sums(i));
      };
      sweep(block, addColumn, /*width=*/2);
      store({block.begin + top, block.end}, column, sums.read());
    });
  });
}

Matrix solveLeaf(Crew &crew, CrewMemory &memory, const Leaf &leaf,
                 ArrayRef<Matrix> vectors, int elementBytes) {
  Builder &b = crew.getBuilder();
  Int begin = leaf.columns.begin, order = leaf.columns.end - begin;
  LeafRoom room(order, elementBytes);
  Matrix terms = Matrix::ofRows(memory.getRoomForF64(order.constant(0)),
                                order.constant(kTermRows), order);
  Matrix spectrum = Matrix::ofRows(memory.getRoomForF64(room.spectrum),
                                   order.constant(kSpectrumRows), order);
  auto getOwn = [&](const Vector &whole) {
    return Vector{[=](Int i) { return whole(begin + i); }, {}};
  };
  Condensed matrix = getCondensed(getOwn(leaf.d), getOwn(leaf.e), spectrum,
                                  leaf.isBidiagonal, leaf.type);
  matrix.extent = select(leaf.columns.end < leaf.order, order + 1, order);

  Var<Int> half = order.constant(1);
  Var<Int> from = select(room.startsInLarger, room.larger, room.smaller);
  auto getColumn = [&](Int buffer, size_t side, Int size, Int column, Int top) {
    // The rounding changes nothing, but shows that a load may take 16 bytes.
    Int start = (buffer + room.side * static_cast<int64_t>(side)) / 16 * 16;
    return memory.getRoomForReals(
        start + (column * getBlockStride(size) + top) * elementBytes);
  };
  crew.deal(upTo(order), [&](Int j) {
    Number value = getCutValue(leaf, begin + j), one = value.constant(1);
    matrix.values.store(j, leaf.isBidiagonal ? abs(value) : value);
    matrix.first.store(j, one);
    matrix.last.store(j, one);
    Int zero = j.constant(0);
    for (size_t side = 0; side < vectors.size(); ++side)
      getColumn(from, side, half, j, zero)
          .store(zero, side ? select(value < 0, -one, one) : one);
  });
  crew.sync();

  b.doWhile([&] {
    Merge merge(crew, matrix, terms, half);
    merge.findValues();
    Int size = half * 2, to = room.larger + room.smaller - from;
    for (auto [side, target] : llvm::enumerate(vectors)) {
      auto store = [&](Range rows, Int column, ArrayRef<Number> sums) {
        auto storeAll = [&](function_ref<void(Int, Number)> put) {
          for (int i = 0; i < kProductRows; ++i)
            b.when(rows.end - rows.begin > i,
                   [&] { put(column.constant(i), sums[i]); });
        };
        b.when(
            size < order,
            [&] {
              storeAll(
                  getColumn(to, side, size, column, rows.begin & (size - 1))
                      .store);
            },
            [&] {
              storeAll([&](Int i, Number x) {
                target.store(rows.begin + i, column, x);
              });
            });
      };
      multiplyBlocks(
          crew, merge, order, half, /*isLeft=*/side == 1,
          [&](Int k, Int top) { return getColumn(from, side, half, k, top); },
          store);
    }
    crew.sync();
    half = size;
    from = to;
    return half < order;
  });
  return spectrum;
}

//===----------------------------------------------------------------------===//
// The stages
//===----------------------------------------------------------------------===//

void solveBlocks(Crew &crew, CrewMemory &memory, SolveBlocksOp op) {
  Matrix spectrum = memory.getMatrix(op.getSpectrum());
  Int size = memory.getIndex(op.getSize()), first = memory.getPiece() * size;
  Int count = max(min(spectrum.columns - first, size), 0);
  SmallVector<Matrix, 2> vectors = getVectors(memory, op);
  for (Matrix &blocks : vectors) {
    blocks = blocks.block({first, first + size}, upTo(size));
    crew.deal(upTo(select(count < size, size * size, 0)), [&](Int item) {
      blocks.store(item / size, item % size, crew.getReal(0));
    });
  }
  crew.getBuilder().when(count > 0, [&] {
    Type type = op.getD().getType().getElementType();
    Matrix own = solveLeaf(crew, memory,
                           {memory.getVector(op.getD()),
                            memory.getVector(op.getE()),
                            spectrum.columns,
                            op.getBidiagonal(),
                            type,
                            {first, first + count}},
                           vectors, getElementBytes(type));
    crew.deal(upTo(count), [&](Int j) {
      for (int row = 0; row < kSpectrumRows; ++row)
        spectrum.store(j.constant(row), first + j, own(j.constant(row), j));
    });
    crew.sync();
  });
}

void mergeBlocks(Crew &crew, CrewMemory &memory, MergeBlocksOp op) {
  Condensed matrix =
      getCondensed(memory.getVector(op.getD()), memory.getVector(op.getE()),
                   memory.getMatrix(op.getSpectrum()), op.getBidiagonal(),
                   op.getD().getType());
  Int half = memory.getIndex(op.getSize()) / 2;
  Merge(crew, matrix, memory.getMatrix(op.getTerms()), half).findValues();
}

/// Rows and columns beyond the order become zeros.
static void writeFactors(Crew &crew, const Merge &merge, Int order, Int size,
                         Int firstColumn, const Matrix &target, bool isLeft) {
  Builder &b = crew.getBuilder();
  Int width = target.columns, columns = ceilDiv(target.rows, size) * width;
  crew.deal(upTo(ceilDiv(size, kFactorRows) * columns), [&](Int item) {
    Int j = item % width, begin = item % columns / width * size;
    Int column = begin + firstColumn + j,
        top = begin + item / columns * kFactorRows;
    Int bottom = min(min(top + kFactorRows, begin + size), target.rows);
    Int end = select(column < order, order, 0);
    Vector factors = merge.getFactor(min(column, order - 1), isLeft);
    b.forRange(top, bottom, top.constant(kFactorsInFlight), [&](Int row) {
      Numbers entries;
      for (int i = 0; i < kFactorsInFlight; ++i)
        entries.push_back(
            select(row + i < end, factors(min(row + i, order - 1)), 0));
      for (int i = 0; i < kFactorsInFlight; ++i)
        b.when(row + i < bottom, [&] { target.store(row + i, j, entries[i]); });
    });
  });
}

void formFactors(Crew &crew, CrewMemory &memory, FormFactorsOp op) {
  Matrix terms = memory.getMatrix(op.getTerms());
  Condensed matrix{.order = terms.columns,
                   .extent = terms.columns,
                   .d = memory.getVector(op.getD()),
                   .e = memory.getVector(op.getE()),
                   .isBidiagonal = op.getBidiagonal()};
  Int size = memory.getIndex(op.getSize());
  Int first = memory.getIndex(op.getFirst());
  Merge merge(crew, matrix, terms, size / 2);
  for (auto [side, factors] : llvm::enumerate(getVectors(memory, op)))
    writeFactors(crew, merge, matrix.order, size, first, factors,
                 /*isLeft=*/side == 1);
}

} // namespace mlir::kx::loops

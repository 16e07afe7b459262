//===- Gemm.cpp - One block's tile of a matrix product --------------------===//

#include "Kx/Kernels/Gemm/Gemm.h"

#include "Kx/Kernels/Gemm/Accumulator.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Layouts/TileCopy.h"

namespace mlir::kx {

/// Blocks run down this many rows of tiles before they move right, so that
/// those that run together share their operands in L2.
static constexpr int kBandRows = 8;

namespace {
/// The share of the product that one block computes.
struct Assignment {
  Int matrix, range;
  /// The corner of its tile in D.
  Int row, column;
};

/// A block's strip of A or B, and the ring of shared tiles that it goes
/// through.
struct Operand {
  OperandLayout layout;
  Matrix strip;
  SharedTile stages;

  static Matrix from(const OperandLayout &layout, const Matrix &matrix,
                     Int outer, Int depth) {
    return layout.hasDepthAsRows ? matrix.from(depth, outer)
                                 : matrix.from(outer, depth);
  }
  Matrix from(Int outer, Int depth) const {
    return from(layout, strip, outer, depth);
  }
  Int getDepth() const {
    return layout.hasDepthAsRows ? strip.rows : strip.columns;
  }
};

class BlockGemm {
public:
  BlockGemm(Builder &b, const GemmConfig &config, const Batch &lhsBatch,
            const Batch &rhsBatch, const GemmOutput &output,
            const std::optional<GemmSplit> &split);
  void emit();

private:
  Assignment assign() const;
  Operand makeOperand(const Batch &batch, bool isLhs, Ptr shared) const;
  Matrix getCorner(const Batch &batch) const {
    return batch[block.matrix].from(block.row, block.column);
  }

  void loadOperands(Int tile, Int stage) const;
  void loadC() const;
  void multiplyStage(Accumulator &accumulator, Int stage) const;
  void runPipeline(Accumulator &accumulator) const;
  Real sumInF64(Int row, Int column) const;
  void redoNonFinite(Registers<Real> &sums) const;
  void writePartial(const Registers<Real> &sums) const;
  void writeResult(Registers<Real> &sums) const;

  Builder &b;
  const GemmConfig &config;
  GemmAttr schedule;
  const GemmOutput &output;
  const std::optional<GemmSplit> &split;
  Assignment block;
  /// Each warp sums a patch of the tile.
  int patchRows, patchColumns;
  Int patchRow, patchColumn;
  std::optional<Operand> lhs, rhs;
  std::optional<SharedTile> outputTile;
  /// The extent of the block's range of k, and the tiles that cover it.
  Int depth, tiles;
  Bool isPartial, readsC;
};
} // namespace

Assignment BlockGemm::assign() const {
  const Matrix &d = output.d.first;
  Int rows = ceilDiv(d.rows, schedule.getTileM()).toI32();
  Int columns = ceilDiv(d.columns, schedule.getTileN()).toI32();
  Int ranges = split ? split->count.toI32() : b.i32(1);
  Int tile = getBlockIndex(b) % (rows * columns);
  Int product = getBlockIndex(b) / (rows * columns);

  Int bandTiles = min(rows, kBandRows) * columns;
  Int top = tile / bandTiles * kBandRows, inBand = tile % bandTiles;
  Int height = min(rows - top, kBandRows);
  return {product / ranges, product % ranges,
          (top + inBand % height).toI64() * schedule.getTileM(),
          (inBand / height).toI64() * schedule.getTileN()};
}

Operand BlockGemm::makeOperand(const Batch &batch, bool isLhs,
                               Ptr shared) const {
  OperandLayout layout{config.mma, isLhs,
                       isLhs ? config.transposeA : !config.transposeB};
  Int start =
      split ? block.range * split->tiles * schedule.getTileK() : b.i64(0);
  return {layout,
          Operand::from(layout, batch[block.matrix],
                        isLhs ? block.row : block.column, start),
          layout.makeTile(shared,
                          isLhs ? schedule.getTileM() : schedule.getTileN(),
                          schedule.getTileK())};
}

BlockGemm::BlockGemm(Builder &b, const GemmConfig &config,
                     const Batch &lhsBatch, const Batch &rhsBatch,
                     const GemmOutput &output,
                     const std::optional<GemmSplit> &split)
    : b(b), config(config), schedule(config.schedule), output(output),
      split(split), block(assign()) {
  int tileM = schedule.getTileM(), tileN = schedule.getTileN();
  patchRows = tileM / schedule.getWarpsM();
  patchColumns = tileN / schedule.getWarpsN();
  Int warp = getThreadIndex(b) / kWarpSize;
  patchRow = warp / schedule.getWarpsN() * patchRows;
  patchColumn = warp % schedule.getWarpsN() * patchColumns;

  Ptr input = lhsBatch.first.data, result = output.d.first.data;
  int ring = schedule.getStages() * schedule.getTileK();
  int operandBytes = ring * (tileM + tileN) * input.getElementBytes();
  int outputStart = config.prefetchesC ? operandBytes : 0;
  int outputEnd = outputStart + tileM * tileN * result.getElementBytes();
  Ptr shared =
      allocateShared(b, b.getI8Type(), std::max(operandBytes, outputEnd),
                     SharedTile::kLineBytes);
  Ptr operands = shared.as(input.getElementType());
  lhs = makeOperand(lhsBatch, /*isLhs=*/true, operands);
  rhs = makeOperand(rhsBatch, /*isLhs=*/false, operands + ring * tileM);
  outputTile = SumLayout::makeTile(
      (shared + outputStart).as(result.getElementType()), tileM, tileN);

  depth = lhs->getDepth();
  if (split)
    depth = min(depth, split->tiles * schedule.getTileK());
  tiles = ceilDiv(depth, schedule.getTileK()).toI32();
  isPartial = split ? split->count > 1 : b.boolean(false);
  readsC = output.c ? (output.beta != 0) & !isPartial : b.boolean(false);
}

/// Always closes a group of copies, so that a wait counts tiles.
void BlockGemm::loadOperands(Int tile, Int stage) const {
  b.when(tile < tiles, [&] {
    Int start = tile.toI64() * schedule.getTileK();
    for (const Operand &operand : {*lhs, *rhs})
      loadTileAsync(operand.stages[stage], operand.from(b.i64(0), start),
                    config.getThreads());
  });
  commitCopies(b);
}

void BlockGemm::loadC() const {
  loadTileAsync(*outputTile, getCorner(*output.c), config.getThreads());
}

void BlockGemm::multiplyStage(Accumulator &accumulator, Int stage) const {
  SharedTile lhsTile = lhs->stages[stage], rhsTile = rhs->stages[stage];
  for (int k = 0; k < schedule.getTileK(); k += config.mma.depth) {
    Ints left = lhs->layout.loadFragments(lhsTile, patchRow, patchRows, k);
    Ints right =
        rhs->layout.loadFragments(rhsTile, patchColumn, patchColumns, k);
    accumulator.add(left, right);
  }
  accumulator.settle();
}

void BlockGemm::runPipeline(Accumulator &accumulator) const {
  int ahead = schedule.getStages() - 1;
  b.forRange(b.i32(ahead), [&](Int tile) { loadOperands(tile, tile); });
  if (config.prefetchesC)
    b.when(readsC, [&] { loadC(); });

  Var<Int> stage = b.i32(0), vacant = b.i32(ahead);
  b.forRange(tiles, [&](Int tile) {
    // The one barrier says both that this tile has landed, and that every warp
    // is done with the last one.
    waitForCopies(b, ahead - 1);
    syncBlock(b);
    loadOperands(tile + ahead, vacant);
    multiplyStage(accumulator, stage);
    vacant = stage;
    stage = select(stage == ahead, b.i32(0), stage + 1);
  });
}

/// One element of the block's tile, straight from global memory.
Real BlockGemm::sumInF64(Int row, Int column) const {
  Type wide = b.getF64Type();
  Var<Real> sum = b.real(wide, 0);
  Var<Int> k = b.i64(0);
  b.doWhile([&] {
    Real left = lhs->from(row, k).data.load();
    Real right = rhs->from(column, k).data.load();
    sum = fma(left.to(wide), right.to(wide), sum);
    k = k + 1;
    return (k < depth) & (sum == sum);
  });
  return sum.to(b.getF32Type());
}

/// Splitting turns infinities into NaN, and may overflow early. Mending those
/// sums here keeps every test for them out of the main loop.
void BlockGemm::redoNonFinite(Registers<Real> &sums) const {
  int columns = sums.getColumns(), count = sums.getRows() * columns;
  auto get = [&](int i) -> Var<Real> & {
    return sums(i / columns, i % columns);
  };
  Real zeroIfFinite = b.f32(0);
  for (int i = 0; i < count; ++i)
    zeroIfFinite = fma(get(i), b.f32(0), zeroIfFinite);

  b.when(zeroIfFinite != 0, [&] {
    SumLayout layout(patchRow, patchColumn);
    Matrix d = getCorner(output.d);
    b.forRange(b.i32(count), [&](Int index) {
      // Registers have no run-time index, so they rotate past the first.
      Var<Real> sum = get(0);
      Int row = layout.row + SumLayout::getDown(index / columns);
      Int column = layout.column + SumLayout::getRight(index % columns);
      b.when((sum * 0.0 != 0) & (row < d.rows) & (column < d.columns),
             [&] { sum = sumInF64(row, column); });
      for (int i = 1; i < count; ++i)
        get(i - 1) = get(i);
      get(count - 1) = sum;
    });
  });
}

void BlockGemm::writePartial(const Registers<Real> &sums) const {
  SumLayout layout(patchRow, patchColumn);
  Matrix partial =
      split->partials[block.range * output.d.size + block.matrix].from(
          block.row + layout.row, block.column + layout.column);
  for (int i = 0; i < sums.getRows(); ++i) {
    Ptr row = partial.getRow(b.i32(SumLayout::getDown(i)));
    for (int j = 0; j < sums.getColumns(); j += 2)
      (row + SumLayout::getRight(j)).storeVector({sums(i, j), sums(i, j + 1)});
  }
}

/// C and D go through a shared tile, so that a warp accesses whole lines.
void BlockGemm::writeResult(Registers<Real> &sums) const {
  auto awaitC = [&] {
    commitCopies(b);
    waitForCopies(b, 0);
    syncBlock(b);
  };
  SumLayout layout(patchRow, patchColumn);
  Int place = outputTile->locate(layout.row, layout.column);
  auto forPairs = [&](function_ref<void(Ptr, Var<Real> &, Var<Real> &)> visit) {
    for (int i = 0; i < sums.getRows(); ++i)
      for (int j = 0; j < sums.getColumns(); j += 2)
        visit(outputTile->at(place, SumLayout::getDown(i),
                             SumLayout::getRight(j)),
              sums(i, j), sums(i, j + 1));
  };

  forPairs([&](Ptr, Var<Real> &first, Var<Real> &second) {
    first = first * output.alpha;
    second = second * output.alpha;
  });
  if (!config.prefetchesC)
    syncBlock(b);
  b.when(readsC, [&] {
    if (!config.prefetchesC)
      loadC();
    awaitC();
    forPairs([&](Ptr pair, Var<Real> &first, Var<Real> &second) {
      Reals c = pair.loadVector(2);
      first = fma(output.beta, c[0].to(first.getType()), first);
      second = fma(output.beta, c[1].to(second.getType()), second);
    });
  });
  forPairs([&](Ptr pair, Var<Real> &first, Var<Real> &second) {
    Type type = pair.getElementType();
    pair.storeVector({first.to(type), second.to(type)});
  });
  syncBlock(b);
  storeTile(*outputTile, getCorner(output.d), config.getThreads());
}

void BlockGemm::emit() {
  Accumulator accumulator(b, config.mma, output.alpha.getType(),
                          config.splitsOperands, patchRows, patchColumns);
  runPipeline(accumulator);
  Registers<Real> &sums = accumulator.finish();
  if (config.splitsOperands)
    redoNonFinite(sums);
  b.when(isPartial, [&] { writePartial(sums); }, [&] { writeResult(sums); });
}

void emitGemm(Builder &b, const GemmConfig &config, const Batch &lhs,
              const Batch &rhs, const GemmOutput &output,
              const std::optional<GemmSplit> &split) {
  BlockGemm(b, config, lhs, rhs, output, split).emit();
}

} // namespace mlir::kx

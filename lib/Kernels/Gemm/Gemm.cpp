//===- Gemm.cpp - One block's tile of a matrix product --------------------===//

#include "Kx/Kernels/Gemm/Gemm.h"

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Gemm/Accumulator.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Layouts/TileCopy.h"
#include "Shares.h"

namespace mlir::kx {

static constexpr int kBandRows = 8;
/// A smaller tile is bound by memory, and not worth a second loop.
static constexpr int kMinSteadyArea = 64 * 64;

namespace {
/// A block's strip of A or B, and the ring of shared tiles that it goes
/// through.
struct Operand {
  OperandLayout layout;
  Matrix strip;
  SharedTile stages;

  Matrix from(Int depth) const {
    Int zero = depth.constant(0);
    return layout.hasDepthAsRows ? strip.from(depth, zero)
                                 : strip.from(zero, depth);
  }
};

class BlockGemm {
public:
  BlockGemm(const Team &team, const GemmConfig &config,
            const GemmOperands &operands, const Share &block);
  void emit();

private:
  Operand makeOperand(bool isLhs, Int start, Ptr shared) const;
  Matrix getCorner(const Batch &batch) const {
    return batch[block.matrix].from(block.row, block.column);
  }

  void loadOperands(Int tile, Int stage) const;
  void loadC() const;
  Int countPlainTiles() const;
  void multiplyStage(Accumulator &accumulator, Int stage,
                     function_ref<void()> afterLoads = {}) const;
  void runPipeline(Accumulator &accumulator) const;
  void runEpilogue(FragmentVar &sums, const Share &lane) const;
  void writeResult(FragmentVar &sums, const Share &lane) const;

  Builder &b;
  const Team &team;
  const GemmConfig &config;
  GemmAttr schedule;
  const GemmOperands &operands;
  const GemmOutput &output;
  Share block;
  /// Each warp sums a patch of the tile.
  int patchRows, patchColumns;
  Int patchRow, patchColumn;
  std::optional<Operand> lhs, rhs;
  /// D's tile, and C's before it.
  std::optional<SharedTile> outputTile;
  /// The tiles that cover the block's range of k, and those that it fills.
  Int tiles, wholeTiles;
  Bool readsC;
};
} // namespace

Operand BlockGemm::makeOperand(bool isLhs, Int start, Ptr shared) const {
  OperandLayout layout{config.mma, isLhs,
                       isLhs ? operands.transposeA : !operands.transposeB,
                       isLhs ? operands.conjugateA : operands.conjugateB};
  Matrix whole = (isLhs ? operands.lhs : operands.rhs)[block.matrix];
  Int outer = isLhs ? block.row : block.column;
  return {layout,
          layout.hasDepthAsRows ? whole.from(start, outer)
                                : whole.from(outer, start),
          layout.makeTile(shared,
                          isLhs ? schedule.getTileM() : schedule.getTileN(),
                          schedule.getTileK())};
}

BlockGemm::BlockGemm(const Team &team, const GemmConfig &config,
                     const GemmOperands &operands, const Share &block)
    : b(team.getBuilder()), team(team), config(config),
      schedule(config.schedule), operands(operands), output(operands.output),
      block(block) {
  int tileM = schedule.getTileM(), tileN = schedule.getTileN();
  patchRows = tileM / schedule.getWarpsM();
  patchColumns = tileN / schedule.getWarpsN();
  Int warp = team.getThread() / kWarpSize;
  patchRow = warp / schedule.getWarpsN() * patchRows;
  patchColumn = warp % schedule.getWarpsN() * patchColumns;

  Ptr input = operands.lhs.first.data, result = output.d.first.data;
  if (input.getElementBytes() == 1)
    input = input.as(b.getF16Type());
  int ring = schedule.getStages() * schedule.getTileK();
  int operandBytes = ring * (tileM + tileN) * input.getElementBytes();
  int outputStart = config.prefetchesC ? operandBytes : 0;
  int outputEnd = outputStart + tileM * tileN * result.getElementBytes();
  Ptr shared = team.allocate(b.getI8Type(), std::max(operandBytes, outputEnd),
                             SharedTile::kLineBytes);
  auto [start, depth] = getDepthRange(operands, block, schedule.getTileK());
  Ptr stages = shared.as(input.getElementType());
  lhs = makeOperand(/*isLhs=*/true, start, stages);
  rhs = makeOperand(/*isLhs=*/false, start, stages + ring * tileM);
  outputTile = SumLayout::makeTile(
      (shared + outputStart).as(result.getElementType()), tileM, tileN);

  tiles = ceilDiv(depth, schedule.getTileK()).toI32();
  wholeTiles = (depth / schedule.getTileK()).toI32();
  readsC =
      output.c ? (output.beta != 0) & !operands.isPartial() : b.boolean(false);
}

/// Always closes a group of copies, so that a wait counts tiles.
void BlockGemm::loadOperands(Int tile, Int stage) const {
  b.when(tile < tiles, [&] {
    Int start = tile.toI64() * schedule.getTileK();
    for (const Operand &operand : {*lhs, *rhs})
      loadTileAsync(operand.stages[stage], operand.from(start),
                    config.getThreads());
  });
  commitCopies(b);
}

void BlockGemm::loadC() const {
  loadTileAsync(*outputTile, getCorner(*output.c), config.getThreads());
}

/// The first tiles of both operands that are whole and aligned.
Int BlockGemm::countPlainTiles() const {
  Bool arePlain = b.boolean(true);
  for (const Operand &operand : {*lhs, *rhs})
    arePlain = arePlain & operand.strip.hasRowsAlignedTo(16) &
               (operand.strip.rows >= operand.stages.getRows()) &
               (operand.strip.columns >= operand.stages.getColumns());
  return select(arePlain, wholeTiles, 0);
}

/// ptxas moves no load of a fragment across a copy, so those have their place
/// `afterLoads`.
void BlockGemm::multiplyStage(Accumulator &accumulator, Int stage,
                              function_ref<void()> afterLoads) const {
  SharedTile lhsTile = lhs->stages[stage], rhsTile = rhs->stages[stage];
  for (int k = 0; k < schedule.getTileK(); k += config.mma.depth) {
    Ints left = lhs->layout.loadFragments(lhsTile, patchRow, patchRows, k);
    Ints right =
        rhs->layout.loadFragments(rhsTile, patchColumn, patchColumns, k);
    if (afterLoads && k + config.mma.depth == schedule.getTileK())
      afterLoads();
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
  auto forTiles = [&](Int first, Int last, function_ref<void(Int)> body) {
    b.forRange(first, last, b.i32(1), [&](Int tile) {
      // The body's one barrier says both that this tile has landed, and that
      // every warp is done with the last one.
      waitForCopies(b, ahead - 1);
      body(tile);
      vacant = stage;
      stage = select(stage == ahead, b.i32(0), stage + 1);
    });
  };

  // The branches that choose a copy take half as long as a tile's products. So
  // plain tiles have a loop without any, where the copies fill the gaps.
  Int steady = b.i32(0);
  Type input = lhs->strip.getElementType();
  if (config.products == 1 && !isComplex(input) && !input.isFloat(8) &&
      schedule.getTileM() * schedule.getTileN() >= kMinSteadyArea) {
    steady = max(countPlainTiles() - ahead, 0);
    forTiles(b.i32(0), steady, [&](Int tile) {
      team.sync();
      multiplyStage(accumulator, stage, [&] {
        Int start = (tile + ahead).toI64() * schedule.getTileK();
        for (const Operand &operand : {*lhs, *rhs})
          loadWholeTileAsync(operand.stages[vacant], operand.from(start),
                             config.getThreads());
        commitCopies(b);
      });
    });
  }
  forTiles(steady, tiles, [&](Int tile) {
    for (const Operand &operand : {*lhs, *rhs})
      finishTileLoad(operand.stages[stage], operand.strip, config.getThreads());
    team.sync();
    loadOperands(tile + ahead, vacant);
    multiplyStage(accumulator, stage);
  });
}

void BlockGemm::runEpilogue(FragmentVar &sums, const Share &lane) const {
  GemmOutput rest = output;
  rest.c.reset();
  rest.alpha = output.alpha.constant(1);
  for (int i = 0; i < sums.getRows(); ++i) {
    int count = sums.getColumns();
    Epilogue epilogue(rest, {lane.matrix, lane.row + SumLayout::getDown(i),
                             lane.column, 1, count / 2});
    sums.setRow(i, epilogue.apply(sums.getRow(i)));
  }
}

/// C and D go through a shared tile, so that a warp accesses whole lines.
void BlockGemm::writeResult(FragmentVar &sums, const Share &lane) const {
  auto awaitC = [&] {
    commitCopies(b);
    waitForCopies(b, 0);
    finishTileLoad(*outputTile, getCorner(*output.c), config.getThreads());
    team.sync();
  };
  SumLayout layout(patchRow, patchColumn);
  Int place = outputTile->locate(layout.row, layout.column);
  auto forPairs =
      [&](function_ref<void(Ptr, Var<Number> &, Var<Number> &)> visit) {
        for (int i = 0; i < sums.getRows(); ++i)
          for (int j = 0; j < sums.getColumns(); j += 2)
            visit(outputTile->at(place, SumLayout::getDown(i),
                                 SumLayout::getRight(j)),
                  sums(i, j), sums(i, j + 1));
      };

  forPairs([&](Ptr, Var<Number> &first, Var<Number> &second) {
    first = first * output.alpha;
    second = second * output.alpha;
  });
  if (!config.prefetchesC)
    team.sync();
  b.when(readsC, [&] {
    if (!config.prefetchesC)
      loadC();
    awaitC();
    forPairs([&](Ptr pair, Var<Number> &first, Var<Number> &second) {
      Numbers c = pair.loadVector(2);
      first = fma(output.beta, c[0].to(first.getType()), first);
      second = fma(output.beta, c[1].to(second.getType()), second);
    });
  });
  if (output.epilogue)
    runEpilogue(sums, lane);
  forPairs([&](Ptr pair, Var<Number> &first, Var<Number> &second) {
    Type type = pair.getElementType();
    pair.storeVector({first.to(type), second.to(type)});
  });
  team.sync();
  storeTile(*outputTile, getCorner(output.d), config.getThreads());
}

void BlockGemm::emit() {
  Accumulator accumulator(b, config.mma, output.sumType, config.products,
                          config.compensates, config.widens, patchRows,
                          patchColumns);
  runPipeline(accumulator);
  FragmentVar sums = accumulator.finish();
  SumLayout layout(patchRow, patchColumn);
  Share lane{block.matrix, block.range, block.row + layout.row,
             block.column + layout.column};
  if (config.products > 1)
    redoNonFinite(sums, operands, lane, schedule.getTileK());
  b.when(
      operands.isPartial(), [&] { writePartial(sums, operands, lane); },
      [&] { writeResult(sums, lane); });
}

void emitGemm(const Team &team, const GemmConfig &config,
              const GemmOperands &operands) {
  Builder &b = team.getBuilder();
  ShareOrder order(operands.output.d, operands.split,
                   config.schedule.getTileM(), config.schedule.getTileN(),
                   kBandRows);
  const Selection &selection = operands.output.selection;
  if (selection.isAll())
    return BlockGemm(team, config, operands, order[getBlockIndex(b)]).emit();
  b.forRange(getBlockIndex(b), order.getCount(), getGridSize(b), [&](Int i) {
    b.when(selection.contains(order[i].matrix), [&] {
      BlockGemm(team, config, operands, order[i]).emit();
      team.sync();
    });
  });
}

} // namespace mlir::kx

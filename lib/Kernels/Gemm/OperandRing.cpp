//===- OperandRing.cpp - The stages of a warpgroup GEMM -------------------===//
//
// Whichever way an operand lies, each 64 of its rows (A) or columns (B) are one
// box of 8 KiB.
//
//===----------------------------------------------------------------------===//

#include "OperandRing.h"

#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Layouts/TileCopy.h"

namespace mlir::kx {

static constexpr int64_t kRowBytes = TensorMap::kRowBytes;
static constexpr int kGroupThreads = 4 * kWarpSize;
/// A thread that splits f32 has a run of so many in every eighth row of a box.
static constexpr int kRun = 4, kRowStep = 8, kBoxOrder = kOperandBoxRows;

OperandRing::OperandRing(const Team &team, const WarpgroupGemmConfig &config,
                         const GemmOperands &operands)
    : Ring(team, config.schedule.getStages(),
           config.schedule.getSplitInside() ? kGroupThreads : 1,
           4 * config.schedule.getGroupsPerTile() *
               (config.schedule.getSplitInside()
                    ? kWarpSize
                    : config.schedule.getCluster())),
      b(team.getBuilder()), config(config), schedule(config.schedule),
      operands(operands),
      lhsBytes(schedule.getTileM() * TensorMap::kRowBytes *
               (schedule.getSplitInside() ? 2 : config.parts)),
      stageBytes(lhsBytes +
                 schedule.getTileN() * TensorMap::kRowBytes * config.parts),
      tiles(team.allocate(b.getI8Type(), schedule.getStages() * stageBytes,
                          TensorMap::kBoxAlignment)) {}

static int getStepBytes(const MappedOperand &operand) {
  return operand.hasDepthAsRows ? 16 * TensorMap::kRowBytes : 32;
}

Ptr OperandRing::getLhs(int part, Int row, int step) const {
  return getData() + row * kRowBytes +
         (part * kRowBytes * schedule.getTileM() +
          int64_t{step} * getStepBytes(config.lhs));
}

int OperandRing::locateRhs(int part, int step) const {
  return part * schedule.getTileN() * TensorMap::kRowBytes +
         step * getStepBytes(config.rhs);
}

/// Its swizzle lets `loadLhs` read without bank conflicts.
SharedTile OperandRing::getWholeLhs() const {
  Ptr data = getData().as(operands.lhs.first.getElementType());
  int terms = operands.getTermsPerEntry(), depth = config.depth / terms;
  if (config.lhs.hasDepthAsRows)
    return {data, depth, schedule.getTileM(), /*unit=*/4};
  return {data, schedule.getTileM(), depth, /*unit=*/8 / terms};
}

SmallVector<std::pair<Number, Number>> OperandRing::loadLhs(Int row,
                                                            int step) const {
  SharedTile tile = getWholeLhs();
  int terms = operands.getTermsPerEntry();
  bool isTurned = config.lhs.hasDepthAsRows;
  SumLayout lane(row, b.i32(0));
  Int k = lane.column / terms;
  Int place = isTurned ? tile.locate(k, lane.row) : tile.locate(lane.row, k);
  SmallVector<std::pair<Number, Number>> pairs;
  for (int i = 0; i < 4; ++i) {
    int down = i % 2 * 8, deep = (16 * step + i / 2 * 8) / terms;
    Ptr first =
        isTurned ? tile.at(place, deep, down) : tile.at(place, down, deep);
    Numbers pair =
        terms == 2 ? getParts(conjIf(operands.conjugateA, first.load()))
        : isTurned
            ? Numbers{first.load(), tile.at(place, deep + 1, down).load()}
            : first.loadVector(2);
    pairs.emplace_back(pair[0], pair[1]);
  }
  return pairs;
}

void OperandRing::fetch(const MappedOperand &operand, Ptr shared, Int matrix,
                        Int outer, Int k, int blocks) const {
  TensorMap::Corner corner{matrix, outer, k};
  if (operand.hasDepthAsRows)
    std::swap(corner.row, corner.column);
  operand.map.load(shared, corner, getFull(), blocks);
}

void OperandRing::fill(const Share &tile, Int k) {
  int blocks = schedule.getCluster(), columns = schedule.getTileN() / blocks;
  Int first = blocks > 1 ? getClusterRank(b) * columns : b.i32(0);
  awaitEmpty();
  b.when(getLaneIndex(b) == 0, [&] {
    getFull().expect(b.i32(stageBytes));
    for (int part = 0; part < config.parts; ++part) {
      for (int row = 0; row < schedule.getTileM(); row += kOperandBoxRows)
        fetch(config.lhs, getLhs(part, b.i32(row), 0),
              tile.matrix * config.lhs.step.toI32() + part,
              tile.row.toI32() + row, k, 1);
      for (int column = 0; column < columns; column += kOperandBoxRows)
        fetch(config.rhs,
              getRhs() + locateRhs(part, 0) + (first + column) * kRowBytes,
              tile.matrix * config.rhs.step.toI32() + part,
              tile.column.toI32() + first + column, k, blocks);
    }
  });
  advance();
}

static SharedTile getBox(Ptr data) {
  return {data.as(data.getBuilder().getBF16Type()), kBoxOrder, kBoxOrder,
          /*unit=*/8};
}

/// The thread's runs from (row, column) on, of boxes that lie side by side or
/// below each other. They are zero where `source` ends. A complex entry takes
/// two rows and two columns of a box.
static Numbers loadRuns(const Matrix &source, Int row, Int column, int boxes,
                        bool areSideBySide) {
  Builder &b = row.getBuilder();
  int parts = countParts(source.getElementType());
  int order = kBoxOrder / parts, step = kRowStep / parts, run = kRun / parts;
  Matrix mine = source.from(row / parts, column / parts);
  int extent = boxes * order;
  Int rows = min(mine.rows, extent).toI32();
  Int columns = min(mine.columns, extent).toI32();
  Registers<Number> runs(extent / step, run, source.data.getZero());
  auto forEachRun = [&](function_ref<void(int, Ptr row, Bool, int)> load) {
    Ptr start = mine.data;
    for (int i = 0; i < runs.getRows(); ++i) {
      int down = i * step % (areSideBySide ? order : extent);
      int right = i * step - down;
      start = down == 0 ? mine.data : start + mine.rowStride * step;
      load(i, start, rows > down, right);
    }
  };
  Bool hasWholeRuns =
      min(source.columns, areSideBySide ? extent : order) % run == 0;
  b.when(
      source.hasRowsAlignedTo(16) & hasWholeRuns,
      [&] {
        forEachRun([&](int i, Ptr start, Bool hasRow, int right) {
          b.when(hasRow & (columns > right), [&] {
            for (auto [e, x] : llvm::enumerate((start + right).loadVector(run)))
              runs(i, static_cast<int>(e)) = x;
          });
        });
      },
      [&] {
        forEachRun([&](int i, Ptr start, Bool hasRow, int right) {
          for (int e = 0; e < run; ++e)
            runs(i, e) = (start + mine.columnStride * (right + e))
                             .loadIf(hasRow & (columns > right + e));
        });
      });
  return runs.read();
}

/// What complex `entries` put into the first of their rows of a box, or into
/// the second.
static Numbers embedEntries(ArrayRef<Number> entries, bool conjugates,
                            Bool isSecond) {
  Numbers reals;
  for (Number entry : entries) {
    Numbers parts = getParts(conjIf(conjugates, entry));
    reals.append({select(isSecond, -parts[1], parts[0]),
                  select(isSecond, parts[0], parts[1])});
  }
  return reals;
}

/// Stores the parts of what `loadRuns` gave as the stage's B.
void OperandRing::storeParts(Int place, ArrayRef<Number> entries) const {
  for (int row = 0; !entries.empty();
       row += kRowStep, entries = entries.drop_front(kRun)) {
    Ints first = splitIntoParts(entries[0], entries[1], config.parts);
    Ints second = splitIntoParts(entries[2], entries[3], config.parts);
    for (int part = 0; part < config.parts; ++part)
      getBox(getRhs() + locateRhs(part, 0))
          .at(place, row)
          .storeVector(Ints{first[part], second[part]});
  }
}

void OperandRing::fillWithParts(const Share &tile, Int k) {
  int terms = operands.getTermsPerEntry();
  auto getSource = [&](const Batch &batch, bool hasDepthAsRows, Int outer) {
    Matrix whole = batch[tile.matrix];
    return hasDepthAsRows ? whole.from(k / terms, outer)
                          : whole.from(outer, k / terms);
  };
  bool isTurned = config.rhs.hasDepthAsRows;
  Matrix lhs = getSource(operands.lhs, config.lhs.hasDepthAsRows, tile.row);
  Matrix rhs = getSource(operands.rhs, isTurned, tile.column / terms);

  // Neighbouring threads read neighbours in memory.
  constexpr int kAcross = kBoxOrder / kRun;
  Int thread = getThreadIndex(b) % kGroupThreads;
  Bool goesDown = rhs.isColumnMajor();
  Int row = select(goesDown, thread % kRowStep, thread / kAcross);
  Int column = select(goesDown, thread / kRowStep, thread % kAcross) * kRun;
  Numbers entries =
      loadRuns(rhs, row, column, schedule.getTileN() / kBoxOrder, isTurned);

  awaitEmpty();
  loadTileAsync(getWholeLhs(), lhs, kGroupThreads);
  commitCopies(b);
  if (terms == 2)
    entries =
        embedEntries(entries, operands.conjugateB == isTurned, row % 2 == 1);
  storeParts(getBox(tiles).locate(row, column), entries);
  waitForCopies(b, 0);
  finishTileLoad(getWholeLhs(), lhs, kGroupThreads);
  publishToCopyEngine(b);
  getFull().arrive();
  advance();
}

} // namespace mlir::kx

//===- OperandRing.cpp - The stages of a warpgroup GEMM -------------------===//
//
// Whichever way an operand lies, each 64 of its rows (A) or columns (B) are one
// box of 8 KiB.
//
//===----------------------------------------------------------------------===//

#include "OperandRing.h"

#include "Kx/Kernels/Hardware/PartsScale.h"

namespace mlir::kx {

static constexpr int64_t kRowBytes = TensorMap::kRowBytes;
static constexpr int kGroupThreads = 4 * kWarpSize;
/// A thread that splits f32 has a run of so many in every eighth row of a box.
static constexpr int kRun = 4, kRowStep = 8, kBoxOrder = kOperandBoxRows;

OperandRing::OperandRing(const Team &team, const WarpgroupGemmConfig &config)
    : b(team.getBuilder()), config(config), schedule(config.schedule),
      partBytes((schedule.getTileM() + schedule.getTileN()) *
                TensorMap::kRowBytes),
      tiles(team.allocate(b.getI8Type(),
                          schedule.getStages() * config.parts * partBytes,
                          TensorMap::kBoxAlignment)),
      mailboxes(team.allocate(b.getI64Type(), 2 * schedule.getStages())),
      stage(b.i32(0)), phase(stage) {
  Int thread = getThreadIndex(b);
  b.when(thread < schedule.getStages(), [&] {
    getFull(thread).initialize(schedule.getSplitInside() ? kGroupThreads : 1);
    getEmpty(thread).initialize(4 * schedule.getGroupsPerTile() *
                                schedule.getCluster());
  });
}

void OperandRing::advance() {
  Bool isLast = stage == schedule.getStages() - 1;
  phase = select(isLast, phase ^ 1, phase);
  stage = select(!isLast, stage + 1, 0);
}

void OperandRing::skip(Int count) {
  Int position = stage + count;
  phase = phase ^ (position / schedule.getStages() & 1);
  stage = position % schedule.getStages();
}

void OperandRing::release(Int which) const {
  getEmpty(which).arriveAsWarp(schedule.getCluster());
}

static int64_t getStepBytes(const MappedOperand &operand) {
  return operand.hasDepthAsRows ? 16 * kRowBytes : 32;
}

Ptr OperandRing::getLhs(int part, Int row, int step) const {
  return tiles + stage * (int64_t{config.parts} * partBytes) + row * kRowBytes +
         (int64_t{part} * partBytes + step * getStepBytes(config.lhs));
}

Ptr OperandRing::getRhs(int part, int step) const {
  return getLhs(part, b.i32(schedule.getTileM()), 0) +
         step * getStepBytes(config.rhs);
}

void OperandRing::fetch(const MappedOperand &operand, Ptr shared, Int matrix,
                        Int outer, Int k, int blocks) const {
  TensorMap::Corner corner{matrix, outer, k};
  if (operand.hasDepthAsRows)
    std::swap(corner.row, corner.column);
  operand.map.load(shared, corner, getFull(stage), blocks);
}

void OperandRing::fill(const Share &tile, Int k) {
  int blocks = schedule.getCluster(), columns = schedule.getTileN() / blocks;
  Int first = blocks > 1 ? getClusterRank(b) * columns : b.i32(0);
  awaitEmpty();
  b.when(getLaneIndex(b) == 0, [&] {
    getFull(stage).expect(b.i32(int64_t{config.parts} * partBytes));
    for (int part = 0; part < config.parts; ++part) {
      for (int row = 0; row < schedule.getTileM(); row += kOperandBoxRows)
        fetch(config.lhs, getLhs(part, b.i32(row), 0),
              tile.matrix * config.lhs.step.toI32() + part,
              tile.row.toI32() + row, k, 1);
      for (int column = 0; column < columns; column += kOperandBoxRows)
        fetch(config.rhs, getRhs(part, 0) + (first + column) * kRowBytes,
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
/// below each other. They are zero where `source` ends.
static Numbers loadRuns(const Matrix &source, Int row, Int column, int boxes,
                        bool areSideBySide) {
  Builder &b = row.getBuilder();
  Matrix mine = source.from(row, column);
  int extent = boxes * kBoxOrder;
  Int rows = min(mine.rows, extent).toI32();
  Int columns = min(mine.columns, extent).toI32();
  Registers<Number> runs(extent / kRowStep, kRun, b.f32(0));
  auto forEachRun = [&](function_ref<void(int, Ptr row, Bool, int)> load) {
    Ptr start = mine.data;
    for (int i = 0; i < runs.getRows(); ++i) {
      int down = i * kRowStep % (areSideBySide ? kBoxOrder : extent);
      int right = i * kRowStep - down;
      start = down == 0 ? mine.data : start + mine.rowStride * kRowStep;
      load(i, start, rows > down, right);
    }
  };
  Bool hasWholeRuns =
      min(source.columns, areSideBySide ? extent : kBoxOrder) % kRun == 0;
  b.when(
      source.hasRowsAlignedTo(16) & hasWholeRuns,
      [&] {
        forEachRun([&](int i, Ptr start, Bool hasRow, int right) {
          b.when(hasRow & (columns > right), [&] {
            for (auto [e, x] :
                 llvm::enumerate((start + right).loadVector(kRun)))
              runs(i, static_cast<int>(e)) = x;
          });
        });
      },
      [&] {
        forEachRun([&](int i, Ptr start, Bool hasRow, int right) {
          for (int e = 0; e < kRun; ++e)
            runs(i, e) = (start + mine.columnStride * (right + e))
                             .loadIf(hasRow & (columns > right + e));
        });
      });
  return runs.read();
}

/// Stores the parts of what `loadRuns` gave, from the box `first` on.
void OperandRing::storeParts(Ptr first, Int place,
                             ArrayRef<Number> entries) const {
  constexpr int kHalfBits = 16;
  for (int row = 0; !entries.empty();
       row += kRowStep, entries = entries.drop_front(kRun)) {
    Numbers rests;
    for (Number entry : entries.take_front(kRun))
      rests.push_back(entry * kPartsScale);
    for (int part = 0; part < config.parts; ++part) {
      Ints pairs;
      for (int e = 0; e < kRun; e += 2) {
        Int pair = pairs.emplace_back(
            roundPair(rests[e], rests[e + 1], b.getBF16Type()));
        rests[e] =
            rests[e] - Number::fromBits(pair << kHalfBits, b.getF32Type());
        rests[e + 1] = rests[e + 1] - Number::fromBits(pair & -(1 << kHalfBits),
                                                       b.getF32Type());
      }
      getBox(first + int64_t{part} * partBytes)
          .at(place, row)
          .storeVector(pairs);
    }
  }
}

void OperandRing::fillWithParts(const GemmOperands &operands, const Share &tile,
                                Int k) {
  Int thread = getThreadIndex(b) % kGroupThreads;
  // Neighbouring threads read neighbours in memory.
  auto load = [&](const Batch &batch, bool hasDepthAsRows, Int outer,
                  int extent) {
    Matrix whole = batch[tile.matrix];
    Matrix source =
        hasDepthAsRows ? whole.from(k, outer) : whole.from(outer, k);
    constexpr int kAcross = kBoxOrder / kRun;
    Bool goesDown = source.isColumnMajor();
    Int row = select(goesDown, thread % kRowStep, thread / kAcross);
    Int column = select(goesDown, thread / kRowStep, thread % kAcross) * kRun;
    return std::pair(
        getBox(tiles).locate(row, column),
        loadRuns(source, row, column, extent / kBoxOrder, hasDepthAsRows));
  };
  auto lhs = load(operands.lhs, config.lhs.hasDepthAsRows, tile.row,
                  schedule.getTileM());
  auto rhs = load(operands.rhs, config.rhs.hasDepthAsRows, tile.column,
                  schedule.getTileN());
  awaitEmpty();
  storeParts(getLhs(0, b.i32(0), 0), lhs.first, lhs.second);
  storeParts(getRhs(0, 0), rhs.first, rhs.second);
  publishToCopyEngine(b);
  getFull(stage).arrive();
  advance();
}

} // namespace mlir::kx

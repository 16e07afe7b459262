//===- ResultWriter.cpp - A warp's way from its sums to D -----------------===//

#include "ResultWriter.h"

#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Layouts/TileCopy.h"

namespace mlir::kx {

ResultWriter::ResultWriter(const Team &team, const WarpgroupGemmConfig &config,
                           const GemmOperands &operands)
    : b(team.getBuilder()), config(config), output(operands.output),
      boxColumns(TensorMap::kRowBytes / output.d.first.data.getElementBytes()),
      boxesInRow(config.schedule.getTileN() / boxColumns),
      boxCount(config.schedule.getGroupRows() / kOperandBoxRows * boxesInRow),
      readsStaged(!operands.isPartial()) {
  Type element = output.d.first.getElementType();
  int perWarp = config.resultBoxes * kResultBoxRows * boxColumns;
  boxes = team.allocate(element, 4 * config.schedule.getGroups() * perWarp,
                        TensorMap::kBoxAlignment) +
          getWarpIndex(b) * perWarp;
  if (config.resultBoxes < boxCount)
    return;
  for (const Broadcast &extra : output.extras)
    if (extra.hasRows && extra.hasColumns &&
        extra.batch.first.getElementType() == element)
      staged = &extra.batch;
  if (output.c && !staged) {
    staged = &*output.c;
    readsStaged = readsStaged & (output.beta != 0);
  }
}

Ptr ResultWriter::getData(Int buffer) const {
  return boxes + buffer * (int64_t{kResultBoxRows} * boxColumns);
}

SharedTile ResultWriter::getTile(Int buffer) const {
  return {getData(buffer), kResultBoxRows, boxColumns,
          16 / boxes.getElementBytes()};
}

SmallVector<Ptr> ResultWriter::getPairs(int box) const {
  SharedTile tile = getTile(b.i32(box % config.resultBoxes));
  SumLayout lane(b);
  Int place = tile.locate(lane.row, lane.column);
  SmallVector<Ptr> pairs;
  for (int i = 0; i < SumLayout::countRows(kResultBoxRows); ++i)
    for (int j = 0; j < SumLayout::countColumns(boxColumns); j += 2)
      pairs.push_back(
          tile.at(place, SumLayout::getDown(i), SumLayout::getRight(j)));
  return pairs;
}

Share ResultWriter::locate(const Share &corner, Int box) const {
  return {corner.matrix, corner.range,
          corner.row + box / boxesInRow * kOperandBoxRows,
          corner.column + box % boxesInRow * boxColumns};
}

Epilogue ResultWriter::loadExtras(const Share &corner, int box) const {
  Share start = locate(corner, b.i32(box));
  SumLayout lane(b);
  return {output,
          {start.matrix, start.row + lane.row, start.column + lane.column,
           SumLayout::countRows(kResultBoxRows), boxColumns / 8},
          staged};
}

Epilogue ResultWriter::prepare(const Share &corner) const {
  if (!staged)
    return loadExtras(corner, 0);
  waitForBoxStores(b, 0);
  syncWarp(b);
  b.forRange(select(readsStaged, b.i32(boxCount), 0), [&](Int box) {
    Share start = locate(corner, box);
    Matrix source = (*staged)[start.matrix].from(start.row, start.column);
    b.when((source.rows > 0) & (source.columns > 0),
           [&] { loadTileAsync(getTile(box), source, kWarpSize); });
  });
  commitCopies(b);
  return loadExtras(corner, 0);
}

Numbers ResultWriter::readStaged(int box) const {
  Numbers elements;
  Bool isRead =
      output.c && staged == &*output.c ? output.beta != 0 : b.boolean(true);
  for (Ptr pair : getPairs(box))
    for (Number element : pair.loadVector(2))
      elements.push_back(select(isRead, element, 0));
  return elements;
}

void ResultWriter::writeBox(ArrayRef<Number> values, const Share &corner,
                            int box) const {
  if (!staged && (box == 0 || box >= config.resultBoxes)) {
    waitForBoxStores(b, box == 0 ? 0 : config.resultBoxes - 1);
    syncWarp(b);
  }
  Type element = boxes.getElementType();
  for (auto [i, pair] : llvm::enumerate(getPairs(box)))
    pair.storeVector(
        {values[2 * i].to(element), values[2 * i + 1].to(element)});
  publishToCopyEngine(b);
  syncWarp(b);

  Int buffer = b.i32(box % config.resultBoxes);
  Share start = locate(corner, b.i32(box));
  b.when(
      config.isResultMapped != 0,
      [&] {
        b.when(getLaneIndex(b) == 0, [&] {
          config.resultMap.store(
              getData(buffer),
              {start.matrix, start.row.toI32(), start.column.toI32()});
        });
      },
      [&] {
        storeTileByElements(
            getTile(buffer),
            output.d[start.matrix].from(start.row, start.column), kWarpSize);
      });
}

void ResultWriter::write(ArrayRef<FragmentVar> sums, const Share &corner,
                         Epilogue first) const {
  if (staged) {
    waitForCopies(b, 0);
    Matrix source = (*staged)[corner.matrix];
    b.forRange(
        select(source.isColumnMajor(), b.i32(boxCount), 0),
        [&](Int box) { finishTileLoad(getTile(box), source, kWarpSize); });
    syncWarp(b);
  }
  Epilogue next = std::move(first);
  for (int box = 0; box < boxCount; ++box) {
    Epilogue current = next;
    if (box + 1 < boxCount)
      next = loadExtras(corner, box + 1);
    Fragment part = sums[box / boxesInRow].get(
        {0, box % boxesInRow * boxColumns, kResultBoxRows, boxColumns});
    Numbers mine;
    for (int i = 0; i < part.getRows(); ++i)
      mine.append(part.getRow(i));
    writeBox(current.apply(mine, staged ? readStaged(box) : Numbers()), corner,
             box);
  }
}

} // namespace mlir::kx

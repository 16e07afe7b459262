//===- Strip.cpp - A warp's rows of 32 columns of C -----------------------===//
//
// Columns do not interact, so a thread may take any four: adjacent ones for
// vector accesses, and otherwise every eighth, which fills whole sectors.
//
//===----------------------------------------------------------------------===//

#include "Strip.h"

namespace mlir::kx {

static constexpr int kVector = 4;

/// A run spans so many of the thread's columns, or of its rows.
void Strip::forEachRun(const Matrix &matrix, int across, int down,
                       Visit visit) {
  Matrix mine = matrix.from(layout.column, layout.row * across);
  Int columns = min(mine.columns, getHeight()).toI32();
  for (int j = 0; j < getColumns(); j += down) {
    if (j > 0 && j % inBand == 0)
      mine = mine.from(step, step.constant(0));
    for (int i = 0; i < getRows(); i += across) {
      SmallVector<Var<Number> *> run;
      for (int e = 0; e < across * down; ++e)
        run.push_back(&(*this)(i + e % across, j + e % down));
      int row = SumLayout::getRight(j % inBand), column = SumLayout::getDown(i);
      visit(run, mine.data + mine.rowStride * row + mine.columnStride * column,
            (mine.rows.toI32() > row) & (columns > column));
    }
  }
}

void Strip::forEachRun(const Matrix &matrix, Visit visit) {
  Builder &b = isVector.getBuilder();
  Matrix byRows = matrix, byColumns = matrix;
  byRows.columnStride = byColumns.rowStride = b.i64(1);
  b.when(
      isVector, [&] { forEachRun(byRows, kVector, 1, visit); },
      [&] {
        b.when(
            matrix.transposed().hasRowsAlignedTo(
                2 * matrix.data.getElementBytes()) &
                ((matrix.rows & 1) == 0),
            [&] { forEachRun(byColumns, 1, 2, visit); },
            [&] { forEachRun(matrix, 1, 1, visit); });
      });
}

Strip::Strip(const Matrix &source, int rows, Bool isVector, int band, Int step)
    : FragmentVar(kSplitWidth, rows, source.data.getZero()),
      layout(isVector.getBuilder()), isVector(isVector),
      inBand(SumLayout::countColumns(band)), step(step) {
  forEachRun(source, [](ArrayRef<Var<Number> *> run, Ptr address, Bool exists) {
    if (run.size() == 1) {
      *run.front() = address.loadIf(exists);
      return;
    }
    exists.getBuilder().when(exists, [&] {
      Numbers loaded = address.loadVector(static_cast<int>(run.size()));
      for (auto [element, value] : llvm::zip_equal(run, loaded))
        *element = value;
    });
  });
}

void Strip::store(const Matrix &target) {
  forEachRun(target, [](ArrayRef<Var<Number> *> run, Ptr address, Bool exists) {
    exists.getBuilder().when(exists, [&] {
      address.storeVector(llvm::map_to_vector(
          run, [](Var<Number> *x) -> Number { return *x; }));
    });
  });
}

Int Strip::getSourceRow(int j) const {
  return layout.getColumn(j % inBand) + step * (j / inBand);
}

Int Strip::getSourceColumn(int i) const {
  return select(isVector, layout.row * kVector + i, layout.getRow(i));
}

} // namespace mlir::kx

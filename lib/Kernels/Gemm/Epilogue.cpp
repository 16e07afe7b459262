//===- Epilogue.cpp - From a product's sums to elements of D --------------===//

#include "Kx/Kernels/Gemm/Epilogue.h"

#include "Activation.h"
#include "Kx/Dialect/Epilogue.h"
#include "Kx/Kernels/Layouts/Fragments.h"

namespace mlir::kx {

Epilogue::Epilogue(const GemmOutput &output, const Patch &patch,
                   const Batch *staged)
    : output(&output), patch(patch) {
  if (output.c)
    c = &*output.c == staged ? Loaded() : load({*output.c}, output.beta != 0);
  for (const Broadcast &extra : output.extras)
    extras.push_back(&extra.batch == staged
                         ? Loaded()
                         : load(extra, patch.row.getBuilder().boolean(true)));
}

/// Below the last row, that row is read again.
Epilogue::Loaded Epilogue::load(const Broadcast &source, Bool isNeeded) const {
  Builder &b = patch.row.getBuilder();
  Matrix matrix = source.batch[patch.matrix];
  if (!source.hasRows)
    matrix.rowStride = b.i64(0);
  SmallVector<Ptr> rows;
  for (int i = 0; i < (source.hasRows ? patch.rows : 1); ++i)
    rows.push_back(
        matrix.getRow(min(patch.row + SumLayout::getDown(i), matrix.rows - 1)));
  if (!source.hasColumns)
    return {source, llvm::map_to_vector(rows, std::mem_fn(&Ptr::load))};

  bool isPacked = matrix.data.getElementBytes() == 2;
  Type word = isPacked ? b.getF32Type() : matrix.getElementType();
  int pairWords = isPacked ? 1 : 2;
  Registers<Number> words(static_cast<int>(rows.size()),
                          patch.pairs * pairWords, b.real(word, 0));
  auto loadPairs = [&](function_ref<Numbers(Ptr row, int right)> loadPair) {
    Numbers all;
    for (Ptr row : rows)
      for (int pair = 0; pair < patch.pairs; ++pair)
        all.append(loadPair(row, pair * patch.pairStep));
    words.assign(all);
  };
  auto loadTogether = [&](Ptr row, int right) {
    return (row + patch.column + right).as(word).loadVector(pairWords);
  };
  int width = (patch.pairs - 1) * patch.pairStep + 2;
  Int room = min(matrix.columns - patch.column, width).toI32();
  auto loadApart = [&](Ptr row, int right) {
    Numbers pair;
    for (int at : {right, right + 1})
      pair.push_back(
          (row + (patch.column + at) * matrix.columnStride).loadIf(room > at));
    return isPacked ? Numbers{Number(b, packVector(pair, word))} : pair;
  };
  b.when(isNeeded, [&] {
    b.when((room == width) &
               matrix.hasRowsAlignedTo(2 * matrix.data.getElementBytes()),
           [&] { loadPairs(loadTogether); }, [&] { loadPairs(loadApart); });
  });
  return {source, words.read()};
}

Number Epilogue::get(const Loaded &loaded, ArrayRef<Number> staged, int row,
                     int column) const {
  if (loaded.words.empty())
    return staged[row * 2 * patch.pairs + column].to(output->sumType);
  Ptr data = loaded.source.batch.first.data;
  int index = loaded.source.hasRows ? row : 0;
  if (loaded.source.hasColumns)
    index = index * 2 * patch.pairs + column;
  Number element = loaded.source.hasColumns && data.getElementBytes() == 2
                       ? unpackVector(loaded.words[index / 2],
                                      data.getElementType(), 2)[index % 2]
                       : loaded.words[index];
  return element.to(output->sumType);
}

Numbers Epilogue::apply(ArrayRef<Number> sums, ArrayRef<Number> staged) const {
  Builder &b = patch.row.getBuilder();
  auto activateValue = [&](Activation function, Value x) {
    return activate(function, {b, x}, output->d.first.getElementType())
        .getValue();
  };
  Numbers results;
  for (int i = 0; i < patch.rows; ++i)
    for (int j = 0; j < 2 * patch.pairs; ++j) {
      Number x = sums[results.size()] * output->alpha;
      if (c)
        x = fma(output->beta, get(*c, staged, i, j), x);
      if (output->epilogue) {
        SmallVector<Value> arguments{x.getValue()};
        for (const Loaded &extra : extras)
          arguments.push_back(get(extra, staged, i, j).getValue());
        x = {b, inlineEpilogue(b, *output->epilogue, arguments, activateValue)};
      }
      results.push_back(x);
    }
  return results;
}

void storeRun(const GemmOutput &output, Int matrix, Int row, Int column,
              ArrayRef<Number> sums) {
  int count = static_cast<int>(sums.size());
  Patch patch{matrix, row, column, 1, count / 2, /*pairStep=*/2};
  Numbers results = Epilogue(output, patch).apply(sums);
  Matrix d = output.d[matrix];
  Ptr first = d.at(row, column);
  Int columns = d.columns.to(column.getType());
  for (int j = 0; j < count; ++j)
    (first + d.columnStride * j)
        .storeIf(column + j < columns, results[j].to(d.getElementType()));
}

} // namespace mlir::kx

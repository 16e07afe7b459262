//===- Masks.cpp - Batches whose matrices have their own sizes ------------===//

#include "Masks.h"
#include "Entries.h"
#include "Expansions.h"
#include "Tile/Views.h"

namespace mlir::kx {

/// `counts` limit the dimensions after the batch, in order.
static void fillBeyond(Builder &b, Value source, ValueRange counts,
                       double filler, Value target) {
  SmallVector<Value> inputs(counts);
  if (source != target)
    inputs.push_back(source);
  forEachEntry(b, inputs, target, [&](const Entry &entry) {
    Bool isInside = entry.b.boolean(true);
    for (size_t i = 0; i < counts.size(); ++i) {
      Int index = entry.getIndex(i + 1);
      isInside = isInside & (index < entry.getInt(i).to(index.getType()));
    }
    return select(isInside, entry.getNumber(counts.size()), filler);
  });
}

void copyMasked(Builder &b, Value source, Value rows, Value columns,
                Value target) {
  SmallVector<Value> counts{rows};
  if (columns)
    counts.push_back(columns);
  fillBeyond(b, source, counts, 0, target);
}

void padDiagonal(Builder &b, Value matrices, Value first) {
  Value diagonal = getDiagonal(matrices, getSize(b, matrices, 1));
  fillBeyond(b, diagonal, first, 1, diagonal);
}

bool expand(Builder &b, MaskOp op) {
  copyMasked(b, op.getX(), op.getRows(), op.getColumns(), op.getY());
  return true;
}

} // namespace mlir::kx

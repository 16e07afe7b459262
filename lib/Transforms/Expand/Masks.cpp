//===- Masks.cpp - Batches whose matrices have their own sizes ------------===//

#include "Masks.h"
#include "Expansions.h"
#include "Tile/Views.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::kx {

/// `counts` limit the dimensions after the batch, in order.
static void fillBeyond(Builder &outside, Value source, ValueRange counts,
                       double filler, Value target) {
  auto rank =
      static_cast<unsigned>(cast<MemRefType>(target.getType()).getRank());
  AffineMap all = outside.getMultiDimIdentityMap(rank);
  SmallVector<Value> inputs(counts);
  SmallVector<AffineMap> maps(counts.size(), all.getMajorSubMap(1));
  if (source != target)
    inputs.push_back(source);
  maps.resize(inputs.size() + 1, all);

  auto fillBody = [&](OpBuilder &inside, Location loc, ValueRange arguments) {
    Block *body = inside.getInsertionBlock();
    Builder b(loc, body, body->end());
    Bool isInside = b.boolean(true);
    for (size_t i = 0; i < counts.size(); ++i) {
      Int index(b, linalg::IndexOp::create(b, i + 1));
      isInside = isInside & (index < Int(b, arguments[i]).to(index.getType()));
    }
    Number entry(b, arguments[counts.size()]);
    linalg::YieldOp::create(b, select(isInside, entry, filler).getValue());
  };
  linalg::GenericOp::create(
      outside, inputs, target, maps,
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
      fillBody);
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

//===- Entries.cpp - A formula for each entry of a batch ------------------===//

#include "Entries.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::kx {

static unsigned getRank(Value memref) {
  return static_cast<unsigned>(cast<MemRefType>(memref.getType()).getRank());
}

Int Entry::getIndex(uint64_t dimension) const {
  return {b, linalg::IndexOp::create(b, dimension)};
}

void forEachEntry(Builder &b, ValueRange inputs, Value target,
                  function_ref<Scalar(const Entry &)> formula) {
  auto ranks = llvm::map_to_vector(inputs, getRank);
  ranks.push_back(getRank(target));
  AffineMap all = b.getMultiDimIdentityMap(*llvm::max_element(ranks));
  auto maps = llvm::map_to_vector(
      ranks, [&](unsigned rank) { return all.getMajorSubMap(rank); });
  SmallVector<utils::IteratorType> loops(ranks.back(),
                                         utils::IteratorType::parallel);
  loops.resize(all.getNumDims(), utils::IteratorType::reduction);

  auto fillBody = [&](OpBuilder &outer, Location loc, ValueRange arguments) {
    Block *body = outer.getInsertionBlock();
    Builder inside(loc, body, body->end());
    linalg::YieldOp::create(inside, formula({inside, arguments}).getValue());
  };
  linalg::GenericOp::create(b, inputs, target, maps, loops, fillBody);
}

} // namespace mlir::kx

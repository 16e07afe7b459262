//===- Quads.cpp - A thread's runs of four entries ------------------------===//

#include "Kx/Kernels/Layouts/Quads.h"

namespace mlir::kx {

void QuadAccess::forEachAccess(const Matrix &mine, ArrayRef<Quad> quads,
                               function_ref<void(Ptr, int, int)> access) const {
  constexpr int64_t kFar = 1 << 20;
  Builder &b = isVector.getBuilder();
  Int rows = min(mine.rows, kFar).toI32(),
      columns = min(mine.columns, kFar).toI32();
  auto accessAll = [&](int width) {
    int first = 0;
    for (Quad quad : quads) {
      Ptr row = mine.getRow(b.i32(quad.row));
      for (int e = quad.column; e < quad.column + 4; e += width, first += width)
        b.when((rows > quad.row) & (columns > e),
               [&] { access(row + e, first, width); });
    }
  };
  b.when(isVector, [&] { accessAll(4); }, [&] { accessAll(1); });
}

Reals QuadAccess::load(const Matrix &mine, ArrayRef<Quad> quads) const {
  Registers<Real> entries(4 * static_cast<int>(quads.size()), 1,
                          isVector.getBuilder().f32(0));
  forEachAccess(mine, quads, [&](Ptr address, int first, int count) {
    for (Real entry : address.loadVector(count))
      entries(first++) = entry;
  });
  return entries.read();
}

void QuadAccess::store(const Matrix &mine, ArrayRef<Quad> quads,
                       ArrayRef<Real> values) const {
  forEachAccess(mine, quads, [&](Ptr address, int first, int count) {
    address.storeVector(values.slice(first, count));
  });
}

} // namespace mlir::kx

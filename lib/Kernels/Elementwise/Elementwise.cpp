//===- Elementwise.cpp - Writes every element of a strided array ----------===//

#include "Kx/Kernels/Elementwise/Elementwise.h"

#include "Kx/Kernels/Hardware/PartsScale.h"

namespace mlir::kx {

ElementTile::ElementTile(Int thread, Int number,
                         ArrayRef<TiledDimension> dimensions, Bool takesRun)
    : takesRun(takesRun), fields(dimensions.size()) {
  Int spacing = select(takesRun, thread.constant(1), kThreads);
  thread = select(takesRun, thread * kItems, thread);
  for (size_t d = dimensions.size(); d-- > 0;) {
    Int bits = dimensions[d].bits.toI32(), tiles = dimensions[d].tiles.toI32();
    Int tile = number, shift = dimensions[d].shift.toI32();
    if (d > 0) {
      tile = number % tiles;
      number = number / tiles;
    }
    Int mask = (1 << bits) - 1;
    Int first = (tile.toI64() << bits) + ((thread >> shift) & mask);
    Int room = min(dimensions[d].size - first, 1 << kBits).toI32();
    fields[d] = {spacing, shift, mask, first, room};
  }
}

Bool ElementTile::isInside(Int item) const {
  Bool inside = fields.front().room.getBuilder().boolean(true);
  for (const Field &field : fields)
    inside = inside & (field.getStep(item) < field.room);
  return inside;
}

Int ElementTile::getIndex(Int item, int dimension) const {
  return fields[dimension].first + fields[dimension].getStep(item);
}

Ptr ElementTile::locate(const StridedArray &array, Int item) const {
  Ptr address = array.data;
  for (auto [field, stride] : llvm::zip_equal(fields, array.strides))
    address = address + (field.first + field.getStep(item)) * stride;
  return address;
}

Ptr ElementTile::locate(const StridedArray &array, int item) const {
  // An item is another one plus its lowest bit. Once common terms are shared,
  // that is one addition for each item.
  int lowest = item & -item;
  Int offset = array.data.getBuilder().i64(0);
  for (auto [field, stride] : llvm::zip_equal(fields, array.strides))
    offset =
        offset + (item ? field.getStep(getItem(lowest)) : field.first) * stride;
  return (item ? locate(array, item - lowest) : array.data) + offset;
}

void ElementTile::assign(const StridedArray &target,
                         function_ref<Scalar(int)> compute) const {
  auto values = llvm::map_to_vector(llvm::seq(kItems), compute);
  for (int item = 0; item < kItems; ++item) {
    Ptr address = locate(target, item);
    address.storeIf(isInside(item), values[item]);
  }
}

Bool ElementTile::isVector(const StridedArray &array) const {
  int alignment = std::min(kItems * array.data.getElementBytes(), 16);
  return takesRun & (array.strides.back() == 1) & isInside(0) &
         ((locate(array, 0).getAddress() & (alignment - 1)) == 0);
}

SmallVector<Numbers> ElementTile::load(ArrayRef<StridedArray> arrays) const {
  Builder &b = takesRun.getBuilder();
  auto isRepeated = [](const StridedArray &array) {
    return (array.strides.back() == 0).isAlways();
  };
  // With a branch for each array, one would arrive before the next is asked
  // for.
  Bool areVectors = takesRun & isInside(0);
  std::vector<Registers<Number>> values;
  for (const StridedArray &array : arrays) {
    values.emplace_back(kItems, 1, array.data.getZero());
    if (!isRepeated(array))
      areVectors = areVectors & isVector(array);
  }
  b.when(
      areVectors,
      [&] {
        for (auto [array, items] : llvm::zip_equal(arrays, values))
          items.assign(isRepeated(array)
                           ? Numbers(kItems, locate(array, 0).load())
                           : locate(array, 0).loadVector(kItems));
      },
      [&] {
        for (auto [array, items] : llvm::zip_equal(arrays, values))
          for (int item = 0; item < kItems; ++item)
            items(item) = locate(array, item).loadIf(isInside(item));
      });
  return llvm::map_to_vector(values, std::mem_fn(&Registers<Number>::read));
}

void ElementTile::store(const StridedArray &array,
                        ArrayRef<Number> values) const {
  array.data.getBuilder().when(
      isVector(array), [&] { locate(array, 0).storeVector(values); },
      [&] { assign(array, [&](int item) { return values[item]; }); });
}

void emitCopy(const ElementTile &tile, const StridedArray &source,
              const StridedArray &target) {
  tile.assign(target, [&](int item) {
    return tile.locate(source, item)
        .loadIf(tile.isInside(item))
        .to(target.data.getElementType());
  });
}

void emitConjugate(const ElementTile &tile, const StridedArray &source,
                   const StridedArray &target) {
  tile.assign(target, [&](int item) {
    return conj(tile.locate(source, item).loadIf(tile.isInside(item)));
  });
}

void emitFill(const ElementTile &tile, Scalar value,
              const StridedArray &target) {
  tile.assign(target, [&](int) { return value; });
}

void emitSplit(const ElementTile &tile, const StridedArray &source,
               const StridedArray &target, int parts, Int partStride) {
  Numbers rests;
  for (int item = 0; item < ElementTile::kItems; ++item)
    rests.push_back(tile.locate(source, item).loadIf(tile.isInside(item)));
  for (Number &rest : rests)
    rest = rest * kPartsScale;
  for (int part = 0; part < parts; ++part)
    tile.assign({target.data + partStride * part, target.strides},
                [&](int item) {
                  Number rounded = rests[item].to(target.data.getElementType());
                  rests[item] = rests[item] - rounded.to(rests[item].getType());
                  return rounded;
                });
}

/// `entry`, negated if the diagonal entry of `h` is negative that lies in the
/// item's row (`dimension` 1) or column (2).
static Number matchSign(const ElementTile &tile, int item, Number entry,
                        const StridedArray &h, int dimension, Bool isValid) {
  Ptr diagonal =
      h.data + (tile.getIndex(item, 0) * h.strides[0] +
                tile.getIndex(item, dimension) * (h.strides[1] + h.strides[2]));
  return select(getRealPart(diagonal.loadIf(isValid)) < 0, -entry, entry);
}

void emitExtractR(const ElementTile &tile, const StridedArray &h,
                  const StridedArray &r, bool positive) {
  tile.assign(r, [&](int item) {
    Bool isStored = tile.isInside(item) &
                    (tile.getIndex(item, 1) <= tile.getIndex(item, 2));
    Number entry = tile.locate(h, item).loadIf(isStored);
    return positive ? matchSign(tile, item, entry, h, 1, isStored) : entry;
  });
}

void emitClearLower(const ElementTile &tile, const StridedArray &r) {
  Number zero = r.data.getBuilder().real(r.data.getElementType(), 0);
  for (int item = 0; item < ElementTile::kItems; ++item)
    tile.locate(r, item).storeIf(
        tile.isInside(item) & (tile.getIndex(item, 1) > tile.getIndex(item, 2)),
        zero);
}

void emitFlipColumns(const ElementTile &tile, const StridedArray &h,
                     const StridedArray &q) {
  tile.assign(q, [&](int item) {
    Bool isInside = tile.isInside(item);
    return matchSign(tile, item, tile.locate(q, item).loadIf(isInside), h, 2,
                     isInside);
  });
}

void emitUnpackV(const ElementTile &tile, const StridedArray &h,
                 const StridedArray &v) {
  tile.assign(v, [&](int item) {
    Int row = tile.getIndex(item, 1), column = tile.getIndex(item, 2);
    Bool isStored = tile.isInside(item) & (row > column);
    Number entry = tile.locate(h, item).loadIf(isStored);
    return select(row != column, entry, 1);
  });
}

} // namespace mlir::kx

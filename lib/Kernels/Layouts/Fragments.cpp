//===- Fragments.cpp - A warp's operands and sums for mma -----------------===//

#include "Kx/Kernels/Layouts/Fragments.h"

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

MmaShape MmaShape::of(Type element, bool hasWideF64) {
  element = getPartType(element);
  if (element.isF64() && hasWideF64)
    return {MmaType::WideF64, 16, 8, 4, 2};
  if (element.isF64())
    return {MmaType::F64, 8, 4, 1, 1};
  if (element.isF32())
    return {MmaType::TF32, 16, 8, 4, 2};
  return {element.isBF16() ? MmaType::BF16 : MmaType::F16, 16, 16, 4, 2};
}

/// ldmatrix moves an f32 as two halves, which a transpose would separate.
bool OperandLayout::usesLoadMatrices(int elementBytes) const {
  return elementBytes < 4 || (elementBytes == 4 && !hasDepthAsRows);
}

SharedTile OperandLayout::makeTile(Ptr data, int outer, int depth) const {
  // A line's worth of lanes reads 16 bytes of 8 rows, 32 bytes of 4, or 64
  // of 2.
  int bytes = data.getElementBytes();
  int unit = (usesLoadMatrices(bytes)        ? 16
              : bytes > 8 && !hasDepthAsRows ? 64
                                             : 32) /
             bytes;
  return hasDepthAsRows ? SharedTile(data, depth, outer, unit)
                        : SharedTile(data, outer, depth, unit);
}

Ints OperandLayout::loadFragments(const SharedTile &tile, Int origin,
                                  int extent, int depth) const {
  Int lane = getLaneIndex(origin.getBuilder());
  auto locate = [&](Int outer, Int k) {
    return hasDepthAsRows ? tile.locate(k, origin + outer)
                          : tile.locate(origin + outer, k);
  };
  auto at = [&](Int place, int outer, int k) {
    return hasDepthAsRows ? tile.at(place, depth + k, outer)
                          : tile.at(place, outer, depth + k);
  };

  // A register covers 8 outer indices and a `part` of the depth. Of those for
  // 16 outer indices, A lists the outer ones first, and B the parts.
  int parts = shape.rhsRegisters, part = shape.depth / parts;
  auto getOuter = [&](auto index) {
    return (isLhs ? index % 2 : index / parts) * 8;
  };
  auto getDepth = [&](auto index) {
    return (isLhs ? index / 2 : index % parts) * part;
  };

  Ints registers;
  if (usesLoadMatrices(tile.getElementBytes())) {
    Int outer = getOuter(lane / 8), k = getDepth(lane / 8), row = lane % 8;
    Int place =
        hasDepthAsRows ? locate(outer, k + row) : locate(outer + row, k);
    for (int first = 0; first < extent; first += 16)
      registers.append(loadMatrices(at(place, first, 0), 4, hasDepthAsRows));
    return registers;
  }
  Int place = locate(lane / 4, lane % 4);
  for (int first = 0; first < extent; first += 16)
    for (int i = 0; i < 2 * parts; ++i)
      for (Number x : getParts(conjIf(
               conjugates, at(place, first + getOuter(i), getDepth(i)).load())))
        registers.push_back(x.getBits());
  return registers;
}

SumLayout::SumLayout(Int top, Int left) {
  Int lane = getLaneIndex(top.getBuilder());
  row = top + lane / 4;
  column = left + lane % 4 * 2;
}

} // namespace mlir::kx

//===- ElementwiseStage.cpp - A thread for each few elements --------------===//

#include "ElementwiseStage.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::kx {

/// With a transposed operand, a tile is 2^this wide: both operands then use all
/// of each sector that they touch.
static constexpr int kTransposeBits = 4;

/// The bits of an index below `size`.
static Int countIndexBits(Int size) {
  Builder &b = size.getBuilder();
  Int largest = (max(size, 1) - 1).toI64();
  Int zeros(b, b.emit<LLVM::CountLeadingZerosOp>(b.getI64Type(),
                                                 largest.getValue(),
                                                 /*is_zero_poison=*/false));
  return (64 - zeros).to(size.getType());
}

/// Hands out the bits of a tile, from the last dimension to the first. If it
/// `isTurned`, the last two change places.
static SmallVector<TiledDimension> chooseTile(Ints sizes, Bool isTurned,
                                              Bool isMixed) {
  Builder &b = isMixed.getBuilder();
  auto turn = [&](Ints &values) {
    if (size_t last = values.size() - 1; last > 0)
      std::tie(values[last - 1], values[last]) =
          std::pair(select(isTurned, values[last], values[last - 1]),
                    select(isTurned, values[last - 1], values[last]));
  };
  Ints bits = sizes, shifts = sizes;
  turn(bits);
  Int spare = b.index(ElementTile::kBits);
  Int most = select(isMixed, b.index(kTransposeBits), spare);
  for (Int &each : llvm::reverse(bits)) {
    each = min(countIndexBits(each), most);
    most = spare = spare - each;
  }
  bits.back() = bits.back() + spare;
  shifts.back() = b.index(0);
  for (size_t d = sizes.size() - 1; d > 0; --d)
    shifts[d - 1] = shifts[d] + bits[d];
  turn(bits);
  turn(shifts);

  SmallVector<TiledDimension> dimensions;
  for (auto [size, width, shift] : llvm::zip_equal(sizes, bits, shifts))
    dimensions.push_back(
        {size, width, shift, (size + (1 << width) - 1) >> width});
  return dimensions;
}

StridedArray ElementwiseStage::pass(Ptr data, Layout layout) {
  if (layout.sizes.empty())
    layout.sizes = layout.strides = {operands.getHost().index(1)};
  layouts.push_back(layout);
  return {data, llvm::map_to_vector(layout.strides, [&](Int stride) {
            return operands.pass(stride);
          })};
}

Stage ElementwiseStage::finish(std::function<void(const ElementTile &)> emit,
                               bool wantsRuns) {
  Builder &host = operands.getHost();
  const Layout &target = layouts.back();
  size_t last = target.sizes.size() - 1, other = last > 0 ? last - 1 : last;
  Bool isTurned = (target.strides[other] == 1) & (target.strides[last] > 1);
  Bool isMixed = host.boolean(false);
  for (const Layout &layout : layouts)
    isMixed = isMixed | (select(isTurned, layout.strides[other],
                                layout.strides[last]) > 1);

  // Under a selection, a tile lies within one matrix.
  bool isSelective = operands.isSelective() && last > 0;
  SmallVector<TiledDimension> tile = chooseTile(
      Ints(ArrayRef(target.sizes).drop_front(isSelective)), isTurned, isMixed);
  if (Int batch = target.sizes[0]; isSelective)
    tile.insert(tile.begin(), {batch, host.index(0), host.index(0), batch});
  Int tasks = host.index(1);
  SmallVector<TiledDimension> dimensions;
  for (auto [size, bits, shift, tiles] : tile) {
    tasks = tasks * tiles;
    dimensions.push_back({operands.pass(size), operands.pass(bits),
                          operands.pass(shift), operands.pass(tiles)});
  }
  std::optional<Int> runs;
  if (Int length = target.sizes[last]; wantsRuns)
    runs = operands.pass(
        select(!isTurned & !isMixed & (length % ElementTile::kItems == 0),
               host.index(1), 0));
  Stage stage{
      .tasks = tasks,
      .emit =
          [dimensions, runs, emit = std::move(emit)](const Team &team,
                                                     Int task) {
            Bool takesRun =
                runs ? *runs != 0 : task.getBuilder().boolean(false);
            emit(ElementTile(team.getThread(), task, dimensions, takesRun));
          },
      .warps = ElementTile::kThreads / kWarpSize};
  if (isSelective)
    stage.getMatrix = [=](Int task) {
      for (const TiledDimension &each : llvm::drop_begin(dimensions))
        task = task / each.tiles.toI32();
      return task;
    };
  return stage;
}

} // namespace mlir::kx

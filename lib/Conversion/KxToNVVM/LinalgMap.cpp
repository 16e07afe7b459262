//===- LinalgMap.cpp - Launches of a linalg op that does not sum ----------===//
//
// It takes the tiles of a copy. A thread loads all its items before it computes
// any, so that they are in flight together.
//
//===----------------------------------------------------------------------===//

#include "ElementwiseStage.h"
#include "LinalgBody.h"

namespace mlir::kx {

static constexpr int kItems = ElementTile::kItems;
/// With more registers for the items of all operands, a thread takes one item
/// at a time. They would spill, and ptxas 13.0 miscompiles a loop that carries
/// hundreds of spilled values.
static constexpr int kMaxItemRegisters = 128;

namespace {
class Map {
public:
  Map(linalg::LinalgOp op, ArrayRef<unsigned> loops, KernelLaunch &launch);

  Stage prepare() {
    int words = 0;
    for (const StridedArray &array :
         llvm::concat<StridedArray>(sources, targets))
      words += llvm::divideCeilSigned(array.data.getElementBytes(), 4);
    bool holdsAll = words * kItems <= kMaxItemRegisters;
    return stage.finish(
        [this, holdsAll](const ElementTile &tile) {
          holdsAll ? emit(tile) : emitOneByOne(tile);
        },
        /*wantsRuns=*/holdsAll);
  }

private:
  Numbers compute(const ElementTile &tile, Int item,
                  ArrayRef<Number> loaded) const;
  void emit(const ElementTile &tile) const;
  void emitOneByOne(const ElementTile &tile) const;

  mutable linalg::LinalgOp op;
  ArrayRef<unsigned> loops;
  Builder &b;
  LinalgBody body;
  ElementwiseStage stage;
  /// The operands that the tile loads. The body reads the others by itself.
  SmallVector<OpOperand *> operands;
  SmallVector<StridedArray> sources, targets;
  /// Whether the body may run beyond the arrays' ends, where it is given zeros.
  bool isHarmless;
};
} // namespace

Map::Map(linalg::LinalgOp op, ArrayRef<unsigned> loops, KernelLaunch &launch)
    : op(op), loops(loops), b(launch.getDevice()), body(op, launch),
      stage(launch),
      isHarmless(llvm::all_of(op.getBlock()->without_terminator(),
                              [](Operation &step) { return isPure(&step); })) {
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<Layout> layout = body.getLayout(operand, loops);
    if (!layout) {
      isHarmless &= op.isScalar(&operand);
      continue;
    }
    StridedArray array = stage.pass(body.getData(operand), *layout);
    for (auto [stride, passed] : llvm::zip(layout->strides, array.strides))
      if ((stride == 0).isAlways())
        passed = b.i64(0);
    if (op.payloadUsesValueFromOperand(&operand)) {
      operands.push_back(&operand);
      sources.push_back(array);
    }
    if (op.isDpsInit(&operand))
      targets.push_back(array);
  }
}

/// What the outputs store for one item, given what each source holds for it.
Numbers Map::compute(const ElementTile &tile, Int item,
                     ArrayRef<Number> loaded) const {
  std::vector<Var<Number>> results;
  for (const StridedArray &target : targets)
    results.emplace_back(target.data.getZero());
  b.when(isHarmless ? b.boolean(true) : tile.isInside(item), [&] {
    Ints point(loops.size());
    for (auto [dimension, loop] : llvm::enumerate(loops))
      point[loop] = tile.getIndex(item, static_cast<int>(dimension));
    SmallVector<Scalar> elements(op->getNumOperands());
    for (auto [operand, stored] : llvm::zip_equal(operands, loaded))
      elements[operand->getOperandNumber()] =
          LinalgBody::fromStored(stored, getElementTypeOrSelf(operand->get()));
    for (auto [result, value] :
         llvm::zip_equal(results, body.evaluate(point, elements)))
      result = Number(b, LinalgBody::toStored(value).getValue());
  });
  return {results.begin(), results.end()};
}

void Map::emit(const ElementTile &tile) const {
  // No index into registers may be a run-time value. So each step takes the
  // first item, puts its result last, and moves all of them up by one.
  std::vector<Registers<Number>> inputs, outputs;
  for (const Numbers &items : tile.load(sources))
    inputs.emplace_back(kItems, 1, items.front()).assign(items);
  for (const StridedArray &target : targets)
    outputs.emplace_back(kItems, 1, target.data.getZero());
  auto push = [](Registers<Number> &queue, Number last) {
    Numbers items = queue.read();
    items.push_back(last);
    queue.assign(ArrayRef(items).drop_front());
  };
  auto step = [&](Int item) {
    Numbers loaded;
    for (Registers<Number> &queue : inputs) {
      loaded.push_back(queue(0));
      push(queue, queue(kItems - 1));
    }
    for (auto [queue, result] :
         llvm::zip_equal(outputs, compute(tile, item, loaded)))
      push(queue, result);
  };
  if (body.isLong())
    b.forRange(b.i32(kItems), step);
  else
    for (int item = 0; item < kItems; ++item)
      step(b.i32(item));
  for (auto [target, queue] : llvm::zip_equal(targets, outputs))
    tile.store(target, queue.read());
}

void Map::emitOneByOne(const ElementTile &tile) const {
  b.forRange(b.i32(kItems), [&](Int item) {
    b.when(tile.isInside(item), [&] {
      Numbers loaded;
      for (const StridedArray &source : sources)
        loaded.push_back(tile.locate(source, item).load());
      for (auto [target, result] :
           llvm::zip_equal(targets, compute(tile, item, loaded)))
        tile.locate(target, item).store(result);
    });
  });
}

LogicalResult lowerMap(KernelOp kernel, linalg::LinalgOp op,
                       ArrayRef<unsigned> loops, KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels);
  return launchAlone(Map(op, loops, launch).prepare(), launch);
}

} // namespace mlir::kx

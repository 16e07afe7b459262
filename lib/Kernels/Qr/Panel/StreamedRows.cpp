//===- StreamedRows.cpp - The rows of a panel that stay in memory ---------===//

#include "Kx/Kernels/Qr/Panel/StreamedRows.h"

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"

#include <limits>

namespace mlir::kx {

/// A pending reflection costs a shuffle for each element in each sweep. With
/// more of them, a sweep would wait for the shuffles and not for memory.
static constexpr int kMaxPending = 4;
/// With 32 warps on a multiprocessor, enough to cover the latency of memory.
static constexpr int kBytesInFlight = 64;

Number scaleKeepingNonzero(Number entry, Number scale) {
  double smallest = getElement(entry.getType()).getSmallest();
  return mapParts(entry, [&](Number part) {
    Number scaled = part * scale;
    return select((scaled != 0) | (part == 0), scaled, smallest);
  });
}

//===----------------------------------------------------------------------===//
// ColumnDot
//===----------------------------------------------------------------------===//

ColumnDot::ColumnDot(const ColumnLayout &layout, Int column, Type element)
    : layout(layout), column(column),
      total(column.getBuilder().real(getWideType(element), 0)), carry(total),
      floor(column.getBuilder().real(getPartType(element), 0)) {}

void ColumnDot::add(ArrayRef<Number> entries) {
  constexpr size_t kChains = 4;
  Numbers chains(std::min(kChains, entries.size()), floor.constant(0));
  for (auto [i, entry] : llvm::enumerate(entries)) {
    Number &chain = chains[i % kChains];
    chain = fma(conj(layout.getFromColumn(entry, column)), entry, chain);
  }
  Number before = total, term = sum(chains);
  if (term.getType() == total.getType()) {
    term = term + carry;
    total = before + term;
    carry = term - (total - before);
  } else {
    total = before + term.to(total.getType());
  }
  floor = max(floor, getSquaresFloor(entries));
}

Number ColumnDot::getTotal() const {
  return total + select(layout.getColumn() == column, floor, 0).widen();
}

//===----------------------------------------------------------------------===//
// StreamedRows
//===----------------------------------------------------------------------===//

int StreamedRows::getDepth(Type element) {
  return kBytesInFlight / getElementBytes(element);
}

/// A thread's run of entries among the rows that its warp takes at once.
class StreamedRows::Chunk {
public:
  /// The warp's rows start at `first`, and `count` of them exist.
  Chunk(const ColumnLayout &layout, Int first, Int count, Bool isLive)
      : layout(layout), first(first), count(count), isLive(isLive) {}

  /// Entries that do not exist, or whose column is not live, are zero.
  std::vector<Var<Number>> load(const Matrix &matrix) const {
    Type element = matrix.getElementType();
    std::vector<Var<Number>> entries(getDepth(element),
                                     first.getBuilder().real(element, 0));
    forEachRun(matrix, [&](int i, Ptr address, int length) {
      llvm::copy(address.loadVector(length), entries.begin() + i);
    });
    return entries;
  }

  void store(const Matrix &matrix, ArrayRef<Var<Number>> entries) const {
    Numbers values(entries.begin(), entries.end());
    forEachRun(matrix, [&](int i, Ptr address, int length) {
      address.storeVector(ArrayRef(values).slice(i, length));
    });
  }

private:
  void forEachRun(const Matrix &matrix,
                  function_ref<void(int, Ptr, int length)> access) const {
    Builder &b = first.getBuilder();
    int depth = getDepth(matrix.getElementType());
    Int row = layout.getRowInWarp() * depth;
    Ptr start = matrix.at(first + row, layout.getColumn());
    auto accessEach = [&](bool isWhole) {
      Ptr address = start;
      for (int i = 0; i < depth; ++i, address = address + matrix.rowStride)
        b.when(b.boolean(isWhole) | (count - row > i),
               [&] { access(i, address, 1); });
    };
    auto accessAll = [&] {
      b.when(
          matrix.transposed().hasRowsAlignedTo(16),
          [&] { access(0, start, depth); }, [&] { accessEach(true); });
    };
    b.when(isLive, [&] {
      b.when(count == depth * layout.getRowsPerWarp(), accessAll,
             [&] { accessEach(false); });
    });
  }

  const ColumnLayout &layout;
  Int first, count;
  Bool isLive;
};

StreamedRows::StreamedRows(Builder &b, const ColumnLayout &layout,
                           const Matrix &a, const Matrix &h)
    : b(b), layout(layout), a(a), h(h), isUntouched(b.boolean(true)),
      mustStore(b.boolean(false)), runsBackward(b.boolean(false)),
      stored(b.i32(0)), pending(b.i32(0)),
      coefficients(layout.allocateForWarp(a.getElementType(),
                                          kMaxPending * layout.getColumns())),
      factor(b.real(a.getElementType(), 1)) {}

Ptr StreamedRows::locateCoefficient(Int reflection) const {
  return coefficients + (reflection * layout.getColumns() + layout.getColumn());
}

void StreamedRows::forEachChunk(function_ref<void(const Chunk &)> visit) {
  int height = getDepth(a.getElementType()) * layout.getRowsPerWarp();
  Int stride = layout.getWarpCount() * height;
  Int passes = ceilDiv(a.rows, stride).toI32();
  Bool isLive =
      (layout.getColumn() >= stored) & (layout.getColumn() < a.columns);
  b.forRange(passes, [&](Int i) {
    Int pass = select(runsBackward, passes - 1 - i, i);
    Int first = pass.toI64() * stride + layout.getWarp() * height;
    b.when(first < a.rows, [&] {
      visit(Chunk(layout, first, min(a.rows - first, height).toI32(), isLive));
    });
  });
  // The next sweep starts with the rows that are still in the cache.
  runsBackward = !runsBackward;
}

Number StreamedRows::findLargest() {
  Var<Number> largest = b.real(a.getElementType(), 0);
  forEachChunk([&](const Chunk &chunk) {
    for (const Number &entry : chunk.load(a))
      largest = max(largest, absParts(entry));
  });
  return largest;
}

void StreamedRows::sweep(function_ref<void(ArrayRef<Number>)> consume) {
  Matrix source = select(isUntouched, a, h);
  forEachChunk([&](const Chunk &chunk) {
    std::vector<Var<Number>> entries = chunk.load(source);
    b.when(isUntouched, [&] {
      for (Var<Number> &entry : entries)
        entry = scaleKeepingNonzero(entry, inputScale);
    });
    b.forRange(pending, [&](Int i) {
      Number coefficient = locateCoefficient(i).load();
      for (Var<Number> &entry : entries)
        entry =
            fma(layout.getFromColumn(entry, stored + i), coefficient, entry);
    });
    // Until they are stored, the factors are those of finished columns, whose
    // products nobody reads.
    b.when(mustStore, [&] {
      for (Var<Number> &entry : entries)
        entry = entry * factor;
      chunk.store(h, entries);
    });
    consume(Numbers(entries.begin(), entries.end()));
  });
}

void StreamedRows::accumulate(ColumnDot &dot) {
  sweep([&](ArrayRef<Number> entries) { dot.add(entries); });
  b.when(mustStore, [&] {
    isUntouched = mustStore = b.boolean(false);
    stored = stored + pending;
    pending = b.i32(0);
    factor = b.real(factor.getType(), 1);
  });
}

void StreamedRows::boost(Number columnFactor) {
  factor = factor * columnFactor;
  mustStore = b.boolean(true);
}

void StreamedRows::reflect(Number coefficient, Number columnFactor) {
  locateCoefficient(pending).storeIf(layout.getRowInWarp() == 0, coefficient);
  syncWarp(b);
  factor = factor * columnFactor;
  pending = pending + 1;
  mustStore = pending == kMaxPending;
}

void StreamedRows::finish() {
  mustStore = b.boolean(true);
  sweep([](ArrayRef<Number>) {});
}

} // namespace mlir::kx

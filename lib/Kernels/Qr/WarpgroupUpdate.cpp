//===- WarpgroupUpdate.cpp - kx.apply_wy with wgmma and bulk copies -------===//
//
// For each block of 32 reflectors, with the strip transposed:
//
//   W = C V        each warpgroup over its rows, then summed over all
//   Y = W T        by each warpgroup for itself
//   C = C - Y V^T  each warpgroup over its rows
//
// A warpgroup waits for each chunk's products, and adds them outside the tensor
// cores. Meanwhile another warpgroup of the multiprocessor keeps those busy.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/FusedUpdate.h"

#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Qr/Reflector.h"
#include "SplitBlock.h"
#include "SplitForm.h"
#include "TeamSum.h"
#include "WideStrip.h"

namespace mlir::kx {

static constexpr int kRowBytes = kSplitRow * 2;
static constexpr int kTileBytes = kSplitTile * 2;
static constexpr int kSwizzleAlignment = 8 * kRowBytes;
static constexpr int kGroupThreads = WideStrip::kGroupWarps * kWarpSize;
static constexpr int64_t kChunkElements = WideStrip::kChunkRows * kSplitRow;
/// The vectors in a thread's part of W.
static constexpr int kQuads = kSlabRegisters / 4;

/// `lhs` times the split rows at `tile`, 32 wide, or times the transpose of 64
/// of them. The result carries `kSplitScale`.
static Reals multiply(const SplitSlab &lhs, Ptr tile, bool transpose,
                      int terms) {
  constexpr int kDepth = 16, kLow = kRowBytes / 2;
  Ints registers;
  SmallVector<int> offsets;
  auto addTerm = [&](ArrayRef<Int> left, int right) {
    llvm::append_range(registers, left);
    for (size_t step = 0; step < left.size() / 4; ++step)
      offsets.push_back(right + static_cast<int>(step) * kDepth *
                                    (transpose ? 2 : kRowBytes));
  };
  // Tensor cores round toward zero, so the small terms come first.
  if (terms > 1) {
    addTerm(lhs.low, 0);
    addTerm(lhs.high, kLow);
  }
  addTerm(lhs.high, 0);
  return multiplyInWarpgroup(registers, tile, offsets,
                             transpose ? WideStrip::kChunkRows : kSplitWidth,
                             /*transposed=*/!transpose);
}

namespace {

class WarpgroupUpdate {
public:
  WarpgroupUpdate(FusedUpdateAttr shape, const Matrix &v, const Matrix &t,
                  Int rows);
  void run(const Matrix &c, const Matrix &d, const Matrix &next);

private:
  // Blocks of reflectors use two buffers in turn.
  Ptr getT(Int block) const { return sharedT + (block & 1) * kSplitTile; }
  Ptr getV(Int block, Int place) const {
    return sharedV + ((block & 1) * groups * chunks + place) * kChunkElements;
  }
  Mailbox getMailbox(Int block) const {
    return Mailbox(mailboxes + (block & 1));
  }
  Bool isFetcher() const;
  void fetch(Int block) const;
  void forEachChunk(Int block, function_ref<void(int chunk, Ptr v)> body) const;

  void load(const Matrix &c);
  SmallVector<ColumnScale> equilibrate();
  void rescale(function_ref<Real(int column)> getFactor);
  Reals project(Int block);
  void subtract(Int block, const SplitSlab &y);

  Builder &b;
  FusedUpdateAttr shape;
  Matrix v, t;
  int chunks;
  Int rows, groups, group, thread;
  TeamSum sums;
  Ptr mailboxes, sharedT, sharedV;
  WideStrip strip;
  Bool on() {
    return (rows == knob("UROWS", -1)) & (t.rows == knob("UBLOCKS", 4));
  } // KNOB
};

} // namespace

WarpgroupUpdate::WarpgroupUpdate(FusedUpdateAttr shape, const Matrix &v,
                                 const Matrix &t, Int rows)
    : b(rows.getBuilder()), shape(shape), v(v), t(t),
      chunks(shape.getRows() / WideStrip::kChunkRows), rows(rows),
      groups(getBlockSize(b) / kGroupThreads),
      group(getWarpIndex(b) / WideStrip::kGroupWarps),
      thread(getThreadIndex(b) % kGroupThreads),
      sums(b, b.getF32Type(),
           {kQuads * kGroupThreads, shape.getGroups(), shape.getBlocks(),
            /*hasManyRounds=*/true},
           groups),
      mailboxes(allocateShared(b, b.getI64Type(), 2)),
      sharedT(
          allocateShared(b, b.getF16Type(), 2 * kSplitTile, kSwizzleAlignment)),
      sharedV(allocateShared(b, b.getF16Type(), 0, kSwizzleAlignment)),
      // The two buffers of V are together as large as the strip.
      strip(shape, rows, sharedV.as(b.getF32Type())) {
  b.when(isFetcher(), [&] {
    for (int block = 0; block < 2; ++block)
      getMailbox(b.i32(block)).initialize();
  });
}

/// The last warpgroup has the fewest rows.
Bool WarpgroupUpdate::isFetcher() const {
  return getThreadIndex(b) == getBlockSize(b) - kWarpSize;
}

void WarpgroupUpdate::fetch(Int block) const {
  b.when(isFetcher() & (block < t.rows), [&] {
    // The stored rows reach from a chunk's start, but not always to its end.
    Int top = block * kSplitWidth & -WideStrip::kChunkRows;
    Int first = max(strip.getBegin(), top);
    Int end = ceilDiv(strip.getEnd(), kSplitWidth) * kSplitWidth;
    Int count = max(end - first, 0), padding = count % WideStrip::kChunkRows;
    Mailbox mailbox = getMailbox(block);
    mailbox.expect((count + padding) * kRowBytes + kTileBytes);
    for (auto [row, size] : {std::pair{first, count}, {end, padding}})
      b.when(size > 0, [&] {
        mailbox.fetch(getV(block, b.i32(0)) +
                          (row - strip.getBegin()) * kSplitRow,
                      locateRowsOfV(v, block, row, rows), size * kRowBytes);
      });
    mailbox.fetch(getT(block), t.getRow(block), b.i32(kTileBytes));
  });
}

/// Visits the chunks that `block` acts on.
void WarpgroupUpdate::forEachChunk(Int block,
                                   function_ref<void(int, Ptr)> body) const {
  for (int chunk = 0; chunk < chunks; ++chunk) {
    Int first = strip.getFirstRow(b.i32(chunk));
    b.when((first < strip.getEnd()) &
               (first + WideStrip::kChunkRows > block * kSplitWidth),
           [&] { body(chunk, getV(block, strip.getPlace(b.i32(chunk)))); });
  }
}

void WarpgroupUpdate::load(const Matrix &c) {
  strip.startLoad(c);
  mark(on(), 1); // KNOB
  // The first buffer is free once every warp has read half of the chunks.
  int half = (chunks + 1) / 2;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    strip.finishLoad(chunk, c.columns);
    if (chunk == half)
      fetch(b.i32(0));
  }
  if (half == chunks) {
    syncBlock(b);
    fetch(b.i32(0));
  }
}

void WarpgroupUpdate::rescale(function_ref<Real(int column)> getFactor) {
  for (int chunk = 0; chunk < chunks; ++chunk)
    for (int i = 0; i < WideStrip::kChunkRegisters; ++i)
      strip(chunk, i) = strip(chunk, i) * getFactor(WideStrip::getColumnOf(i));
}

SmallVector<ColumnScale> WarpgroupUpdate::equilibrate() {
  Reals largest(4, b.f32(0));
  for (int chunk = 0; chunk < chunks; ++chunk)
    for (auto [i, entry] : llvm::enumerate(strip.getChunk(chunk)))
      largest[i % 4] = max(largest[i % 4], abs(entry));
  for (int i : {0, 2}) {
    largest[i] = max(largest[i], largest[i + 1]);
    for (int laneMask : {1, 2})
      largest[i] = max(largest[i], shuffleXor(largest[i], laneMask));
  }
  Int vector = thread / 4;
  mark(on() & (largest[0] + largest[2] != 123.), 2); // KNOB
  b.when(thread % 4 == 0, [&] { sums.post(group, vector, largest); });
  sums.connect();
  largest = sums.combine(kGroupThreads / 4, TeamSum::Kind::Max, vector);

  SmallVector<ColumnScale> scales;
  for (int i : {0, 2})
    scales.push_back(ColumnScale::of(largest[i], kColumnExponent));
  rescale([&](int column) { return scales[column].forward; });
  return scales;
}

/// W, summed over all the warpgroups.
Reals WarpgroupUpdate::project(Int block) {
  Registers<Real> w(kSlabRegisters, 1, b.f32(0));
  forEachChunk(block, [&](int chunk, Ptr tile) {
    Reals part = multiply(SplitSlab::from(strip.getChunk(chunk)), tile,
                          /*transpose=*/false, shape.getProducts());
    for (int i = 0; i < kSlabRegisters; ++i)
      w(i) = chunk == 0 ? part[i] : w(i) + part[i];
  });
  mark(on(), 5, block * 5); // KNOB
  Ints vectors;
  for (int quad = 0; quad < kQuads; ++quad) {
    vectors.push_back(thread + int64_t{quad} * kGroupThreads);
    sums.post(group, vectors.back(),
              ArrayRef<Real>(w.read()).slice(size_t{4} * quad, 4));
  }
  return sums.combine(kQuads * kGroupThreads, TeamSum::Kind::Sum, vectors);
}

void WarpgroupUpdate::subtract(Int block, const SplitSlab &y) {
  Real factor = b.f32(-1 / kSplitScale);
  mark(on(), 7, block * 5); // KNOB
  forEachChunk(block, [&](int chunk, Ptr tile) {
    Reals product = multiply(y, tile, /*transpose=*/true, shape.getProducts());
    for (int i = 0; i < WideStrip::kChunkRegisters; ++i)
      strip(chunk, i) = fma(product[i], factor, strip(chunk, i));
  });
}

void WarpgroupUpdate::run(const Matrix &c, const Matrix &d,
                          const Matrix &next) {
  load(c);
  SmallVector<ColumnScale> scales = equilibrate();
  strip.prefetch(next);
  mark(on(), 3); // KNOB
  b.forRange(t.rows.toI32(), [&](Int block) {
    getMailbox(block).wait(block >> 1 & 1);
    mark(on(), 4, block * 5); // KNOB
    SplitSlab w = SplitSlab::fromProduct(project(block));
    mark(on(), 6, block * 5); // KNOB
    // The sum's barrier has freed the other buffer.
    fetch(block + 1);
    subtract(block, SplitSlab::fromProduct(
                        multiply(w, getT(block), /*transpose=*/false, 3)));
    mark(on(), 8, block * 5); // KNOB
  });
  rescale([&](int column) { return scales[column].backward; });
  syncBlock(b);
  strip.store(d);
  mark(on(), 4, t.rows.toI32() * 5); // KNOB
}

void applyWyInWarpgroups(FusedUpdateAttr shape, const Matrix &v,
                         const Matrix &t, const Matrix &c, const Matrix &d,
                         const Matrix &next) {
  mark((c.rows == knob("UROWS", -1)) & (t.rows == knob("UBLOCKS", 4)),
       0); // KNOB
  WarpgroupUpdate(shape, v, t, c.rows.toI32()).run(c, d, next);
}

} // namespace mlir::kx

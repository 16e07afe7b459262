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
static constexpr int kGroupThreads = WideStrip::kGroupThreads;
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
  if (!transpose && terms > 1 && knob("N64", 0)) {
    addTerm(lhs.low, 0);
    addTerm(lhs.high, 0);
    Reals both = multiplyInWarpgroup(registers, tile, offsets, 64, true), sums;
    for (int i = 0; i < 16; ++i)
      sums.push_back(both[i] + both[i + 16]);
    return sums;
  }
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
                  const Matrix &c, Bool isVector);
  void run(const Matrix &d, const Matrix &next);

private:
  // Blocks use two buffers in turn. Part i is chunk i of the warpgroup's V, and
  // the last part is T.
  Ptr getBuffer(Int block, Int part) const;
  Mailbox getMailbox(Int block, Int part) const {
    return Mailbox(mailboxes + ((block & 1) * (chunks + 1) + part));
  }
  Bool isReflected(Int block, Int chunk) const;
  void fetch(Int block);
  Ptr await(Int block, int part) const;

  SmallVector<ColumnScale> equilibrate();
  void rescale(function_ref<Real(int column)> getFactor);
  Reals project(Int block);
  void subtract(Int block, const SplitSlab &y);

  Builder &b;
  FusedUpdateAttr shape;
  Matrix v, t;
  int chunks;
  Int rows, group, thread;
  TeamSum sums;
  WideStrip strip;
  Ptr mailboxes, myT, myV;
  Bool on() { return (rows == knob("UROWS", -1)) & (t.rows == 4); } // KNOB
};

} // namespace

WarpgroupUpdate::WarpgroupUpdate(FusedUpdateAttr shape, const Matrix &v,
                                 const Matrix &t, const Matrix &c,
                                 Bool isVector)
    : b(isVector.getBuilder()), shape(shape), v(v), t(t),
      chunks(shape.getRows() / WideStrip::kChunkRows), rows(c.rows.toI32()),
      group(getWarpIndex(b) / shape.getGroupWarps()),
      thread(getThreadIndex(b) % kGroupThreads),
      sums(b, b.getF32Type(),
           {kQuads * kGroupThreads, shape.getGroups(), shape.getBlocks(),
            /*hasManyRounds=*/true},
           getBlockSize(b) / kGroupThreads),
      strip(shape, c, isVector) {
  int perGroup = 2 * (chunks + 1);
  mailboxes = allocateShared(b, b.getI64Type(), shape.getGroups() * perGroup) +
              group * perGroup;
  myT = allocateShared(b, b.getF16Type(), 2 * kSplitTile, kSwizzleAlignment);
  myV = allocateShared(b, b.getF16Type(), 0, kSwizzleAlignment) +
        group * (2 * kChunkElements * chunks);
  // A thread initializes the mailboxes that it fetches to. The others wait for
  // them only after a block barrier.
  b.when(thread <= chunks, [&] {
    for (int block = 0; block < 2; ++block)
      getMailbox(b.i32(block), thread).initialize();
  });
}

Ptr WarpgroupUpdate::getBuffer(Int block, Int part) const {
  return select(part == chunks, myT + (block & 1) * kSplitTile,
                myV + ((block & 1) * chunks + part) * kChunkElements);
}

Bool WarpgroupUpdate::isReflected(Int block, Int chunk) const {
  Int first = strip.getFirstRow(chunk);
  return (first < rows) & (first + WideStrip::kChunkRows > block * kSplitWidth);
}

/// One thread for each part.
void WarpgroupUpdate::fetch(Int block) {
  b.when((thread <= chunks) & (block < t.rows), [&] {
    Mailbox mailbox = getMailbox(block, thread);
    Ptr buffer = getBuffer(block, thread);
    b.when((thread == chunks) & (group == 0), [&] {
      mailbox.expect(b.i32(kTileBytes));
      mailbox.fetch(buffer, t.getRow(block), kTileBytes);
    });
    // A chunk that one block passes over is passed over by all later ones.
    b.when((thread < chunks) & isReflected(block, thread), [&] {
      mailbox.expect(b.i32(int64_t{2} * kTileBytes));
      for (int half = 0; half < 2; ++half)
        mailbox.fetch(
            buffer + half * kSplitTile,
            locateRowsOfV(v, block,
                          strip.getFirstRow(thread) + half * kSplitWidth, rows),
            kTileBytes);
    });
  });
}

Ptr WarpgroupUpdate::await(Int block, int part) const {
  // The first warpgroup fetches T for all.
  Int shift = part == chunks ? group * (-2 * int64_t{chunks + 1}) : b.i32(0);
  getMailbox(block, shift + part).wait(block >> 1 & 1);
  return getBuffer(block, b.i32(part));
}

void WarpgroupUpdate::rescale(function_ref<Real(int column)> getFactor) {
  for (int chunk = 0; chunk < chunks; ++chunk)
    for (int i = 0; i < strip.Registers::getColumns(); ++i)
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
  for (int chunk = 0; chunk < chunks; ++chunk)
    b.when(isReflected(block, b.i32(chunk)), [&] {
      Ptr tile = await(block, chunk);
      if (chunk == 0)
        mark(on(), 4, block * 5); // KNOB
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
  for (int chunk = 0; chunk < chunks; ++chunk)
    b.when(isReflected(block, b.i32(chunk)), [&] {
      Reals product = multiply(y, getBuffer(block, b.i32(chunk)),
                               /*transpose=*/true, shape.getProducts());
      for (int i = 0; i < strip.Registers::getColumns(); ++i)
        strip(chunk, i) = fma(product[i], factor, strip(chunk, i));
    });
}

void WarpgroupUpdate::run(const Matrix &d, const Matrix &next) {
  fetch(b.i32(0));
  mark(on(), 1); // KNOB
  SmallVector<ColumnScale> scales = equilibrate();
  strip.prefetch(next);
  mark(on(), 3); // KNOB
  b.forRange(t.rows.toI32(), [&](Int block) {
    SplitSlab w = SplitSlab::fromProduct(project(block));
    // The sum's barrier has freed the other buffer.
    mark(on(), 6, block * 5); // KNOB
    fetch(block + 1);
    subtract(block, SplitSlab::fromProduct(multiply(w, await(block, chunks),
                                                    /*transpose=*/false, 3)));
    mark(on(), 8, block * 5); // KNOB
  });
  rescale([&](int column) { return scales[column].backward; });
  strip.store(d);
  mark(on(), 24); // KNOB
}

void applyWyInWarpgroups(FusedUpdateAttr shape, const Matrix &v,
                         const Matrix &t, const Matrix &c, const Matrix &d,
                         const Matrix &next) {
  Bool isVector = c.hasRowsAlignedTo(8) & d.hasRowsAlignedTo(8) &
                  (min(c.columns, WideStrip::kColumns) % 2 == 0);
  mark((c.rows == knob("UROWS", -1)) & (t.rows == 4), 0); // KNOB
  WarpgroupUpdate(shape, v, t, c, isVector).run(d, next);
}

} // namespace mlir::kx

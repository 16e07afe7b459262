//===- FusedUpdate.cpp - kx.apply_wy on a strip in registers --------------===//
//
// For each block of 32 reflectors, with the strip transposed:
//
//   W = C V        each warp over its rows, then summed over the warps
//   Y = W T        once for each slab
//   C = C - Y V^T  each warp over its rows
//
// A warp needs only its own rows of V. It keeps them in shared memory, and
// replaces each chunk by the next block's as soon as it has used it twice.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Qr/FusedUpdate.h"

#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Qr/Reflector.h"
#include "SplitForm.h"
#include "Strip.h"

namespace mlir::kx {

static constexpr int kSlabQuads = kSlabRegisters / 4;
/// Warps pass their registers as quads: four of every lane.
static constexpr int64_t kQuadElements = int64_t{4} * kWarpSize;
static constexpr int kSumBytes = Strip::kSlabs * kSlabQuads * kQuadElements * 4;

int getStripBytesPerWarp(FusedUpdateAttr shape) {
  return kSumBytes +
         shape.getRows() / Strip::kChunkRows * SplitBlock::kElements * 2;
}

namespace {

class StripUpdate {
public:
  StripUpdate(FusedUpdateAttr shape, const StripOperands &operands);
  void run();

private:
  SplitBlock getChunkOfV(int chunk) const {
    return SplitBlock(myV + int64_t{chunk} * SplitBlock::kElements);
  }
  void fetchT(Int step);
  void fetchV(Int step, int chunk);

  Ptr getPosting(Int source, Int quad) const {
    return postings +
           (source * (getStripBytesPerWarp(shape) / 4) + quad * kQuadElements);
  }
  void post(ArrayRef<Real> values) const;
  Reals collect(Int first, int quads,
                function_ref<Real(Real, Real)> combine) const;

  SmallVector<ColumnScale> equilibrate(Strip &strip);
  void postProjection(Strip &strip);
  SmallVector<SplitSlab> shareCoefficients();
  void subtract(Strip &strip, ArrayRef<SplitSlab> y, Int nextStep);

  Builder &b;
  FusedUpdateAttr shape;
  const StripOperands &operands;
  Int lane, warp, warps, firstRow, rows;
  Ptr sharedT, sharedY, postings, myV;
};

} // namespace

StripUpdate::StripUpdate(FusedUpdateAttr shape, const StripOperands &operands)
    : b(operands.blocks.getBuilder()), shape(shape), operands(operands),
      lane(getLaneIndex(b)), warp(getWarpIndex(b)),
      warps(getBlockSize(b) / kWarpSize), rows(operands.c.rows.toI32()) {
  firstRow = warp * shape.getRows();

  constexpr int kRowBytes = 128;
  sharedT = allocateShared(b, b.getF16Type(), SplitBlock::kElements, kRowBytes);
  sharedY = allocateShared(b, b.getF32Type(), kSumBytes / 4) + lane * 4;
  Ptr perWarp = allocateShared(b, b.getI8Type(), 0, kRowBytes);
  int bytes = getStripBytesPerWarp(shape);
  postings = perWarp.as(b.getF32Type()) + lane * 4;
  myV = (perWarp + warp * bytes + kSumBytes).as(b.getF16Type());
}

void StripUpdate::fetchT(Int step) {
  b.when(step < operands.blocks, [&] {
    SplitBlock(sharedT).copyFrom(operands.t.getRow(operands.getBlock(step)),
                                 getThreadIndex(b), getBlockSize(b));
  });
}

void StripUpdate::fetchV(Int step, int chunk) {
  b.when(step < operands.blocks, [&] {
    getChunkOfV(chunk).copyInWarp(
        locateRowsOfV(operands.v, operands.getBlock(step),
                      firstRow + int64_t{chunk} * Strip::kChunkRows, rows));
  });
  commitCopies(b);
}

/// Offers `values` to the other warps. Includes a block barrier.
void StripUpdate::post(ArrayRef<Real> values) const {
  for (int quad = 0; quad < static_cast<int>(values.size()) / 4; ++quad)
    getPosting(warp, b.i32(quad))
        .storeVector(values.slice(size_t{4} * quad, 4));
  syncBlock(b);
}

/// Combines some quads over all warps, always in one order.
Reals StripUpdate::collect(Int first, int quads,
                           function_ref<Real(Real, Real)> combine) const {
  // Two warps at a time, to have their loads in flight together.
  Registers<Real> totals(4 * quads, 1, b.f32(0));
  b.forRange(b.i32(0), warps, b.i32(2), [&](Int source) {
    for (int quad = 0; quad < quads; ++quad) {
      Reals one = getPosting(source, first + quad).loadVector(4);
      Reals other =
          getPosting(min(source + 1, warps - 1), first + quad).loadVector(4);
      for (int e = 0; e < 4; ++e) {
        Var<Real> &total = totals(4 * quad + e);
        total = combine(
            total, combine(one[e], select(source + 1 < warps, other[e], 0)));
      }
    }
  });
  return totals.read();
}

SmallVector<ColumnScale> StripUpdate::equilibrate(Strip &strip) {
  Reals largest(strip.getColumns(), b.f32(0));
  for (int c = 0; c < strip.getColumns(); ++c) {
    for (int r = 0; r < strip.getRows(); ++r)
      largest[c] = max(largest[c], abs(strip(r, c)));
    for (int laneMask : {1, 2})
      largest[c] = max(largest[c], shuffleXor(largest[c], laneMask));
  }
  post(largest);
  largest = collect(b.i32(0), 1, [](Real x, Real y) { return max(x, y); });
  syncBlock(b);

  SmallVector<ColumnScale> scales;
  for (int c = 0; c < strip.getColumns(); ++c) {
    scales.push_back(ColumnScale::of(largest[c], kColumnExponent));
    for (int r = 0; r < strip.getRows(); ++r)
      strip(r, c) = strip(r, c) * scales[c].forward;
  }
  return scales;
}

void StripUpdate::postProjection(Strip &strip) {
  Reals w;
  for (int chunk = 0; chunk < strip.getChunks(); ++chunk) {
    SmallVector<SplitSlab> slabs;
    for (int slab = 0; slab < Strip::kSlabs; ++slab)
      slabs.push_back(SplitSlab::from(strip.getSlab(chunk, slab)));
    waitForCopies(b, strip.getChunks() - 1 - chunk);
    syncWarp(b);
    Reals part;
    for (const Slab &slab : getChunkOfV(chunk).multiply(
             slabs, /*transpose=*/false, shape.getProducts()))
      part.append(slab);
    for (auto [total, term] : llvm::zip(w, part))
      term = total + term;
    w = part;
  }
  post(w);
}

/// One warp for each slab finishes W and multiplies it by T. All receive Y.
SmallVector<SplitSlab> StripUpdate::shareCoefficients() {
  // A split slab travels as four quads, each one operand of an mma.
  auto getQuad = [&](Int slab, int quad) {
    return sharedY + (slab * kSlabQuads + quad) * kQuadElements;
  };

  b.forRange(warp, b.i32(Strip::kSlabs), warps, [&](Int slab) {
    Slab w = collect(slab * kSlabQuads, kSlabQuads, std::plus<>());
    SplitSlab y = SplitSlab::fromProduct(
        SplitBlock(sharedT)
            .multiply(SplitSlab::fromProduct(w),
                      /*transpose=*/operands.kind != UpdateKind::Forward)
            .front());
    Ints words = y.high;
    words.append(y.low);
    for (int quad = 0; quad < kSlabQuads; ++quad)
      getQuad(slab, quad)
          .storeVector(ArrayRef(words).slice(size_t{4} * quad, 4));
  });
  syncBlock(b);

  SmallVector<SplitSlab> y(Strip::kSlabs);
  for (int slab = 0; slab < Strip::kSlabs; ++slab)
    for (int quad = 0; quad < kSlabQuads; ++quad)
      for (Real word : getQuad(b.i32(slab), quad).loadVector(4))
        (quad < 2 ? y[slab].high : y[slab].low).push_back(word.getBits());
  return y;
}

void StripUpdate::subtract(Strip &strip, ArrayRef<SplitSlab> y, Int nextStep) {
  Real factor = b.f32(-1 / kSplitScale);
  for (int chunk = 0; chunk < strip.getChunks(); ++chunk) {
    SmallVector<Slab> products =
        getChunkOfV(chunk).multiply(y, /*transpose=*/true, shape.getProducts());
    syncWarp(b);
    fetchV(nextStep, chunk);
    for (int slab = 0; slab < Strip::kSlabs; ++slab)
      for (int i = 0; i < kSlabRegisters; ++i) {
        Var<Real> &entry = strip.at(chunk, slab, i);
        entry = fma(products[slab][i], factor, entry);
      }
  }
}

void StripUpdate::run() {
  Matrix c = operands.getSource(shape.getColumns()), d = operands.d;
  Bool isVector = c.hasRowsAlignedTo(16) & d.hasRowsAlignedTo(16) &
                  (min(c.columns, shape.getColumns()) % 4 == 0);
  Strip strip(c.from(firstRow, b.i32(0)), shape.getRows(), isVector);
  // T joins the group of V's first chunk.
  fetchT(b.i32(0));
  for (int chunk = 0; chunk < strip.getChunks(); ++chunk)
    fetchV(b.i32(0), chunk);
  if (operands.kind == UpdateKind::Expand)
    for (int r = 0; r < strip.getRows(); ++r)
      for (int j = 0; j < strip.getColumns(); ++j)
        strip(r, j) = operands.getInitial(
            strip(r, j), firstRow + strip.getRow(r), strip.getColumn(j));
  SmallVector<ColumnScale> scales = equilibrate(strip);

  b.forRange(operands.blocks, [&](Int step) {
    postProjection(strip);
    SmallVector<SplitSlab> y = shareCoefficients();
    fetchT(step + 1);
    subtract(strip, y, step + 1);
  });

  for (int column = 0; column < strip.getColumns(); ++column)
    for (int r = 0; r < strip.getRows(); ++r)
      strip(r, column) = strip(r, column) * scales[column].backward;
  strip.store(d.from(firstRow, b.i32(0)));
  waitForCopies(b, 0);
}

void applyWyToStrip(FusedUpdateAttr shape, const StripOperands &operands) {
  StripUpdate(shape, operands).run();
}

} // namespace mlir::kx

//===- TileCopy.cpp - Between global memory and a shared tile -------------===//

#include "Kx/Kernels/Layouts/TileCopy.h"

#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

static constexpr int kWidestBytes = 16;
static constexpr int kNarrowestAsyncBytes = 4;

namespace {
/// What one access moves: neighbouring elements of a row.
struct Piece {
  Ptr shared, global;
  /// Whether it starts inside the matrix, and then how many bytes are inside.
  Bool isInside;
  Int bytesInside;
};

/// Deals a tile's pieces to the threads, in row-major order.
class TileCopy {
public:
  TileCopy(const SharedTile &tile, const Matrix &matrix, int threads)
      : b(matrix.data.getBuilder()), tile(tile), matrix(matrix),
        threads(threads) {}

  Bool isAlignedTo(int bytes) const { return matrix.hasRowsAlignedTo(bytes); }
  Bool isWhole() const {
    return (matrix.rows >= tile.getRows()) &
           (matrix.columns >= tile.getColumns());
  }

  /// Hands the thread's pieces of `bytes` bytes to `copy`, `unroll` at a time.
  void forPieces(int bytes, int unroll,
                 function_ref<void(ArrayRef<Piece>)> copy) const;

  void loadWhole(int bytes) const;
  void loadMasked(int bytes) const;
  void loadThroughRegisters() const;
  void storeWhole(int bytes) const;
  void storeMasked() const;

private:
  /// The piece's address if it is inside, else one that is.
  Ptr getSafeSource(const Piece &piece) const {
    return select(piece.isInside, piece.global, matrix.data);
  }

  Builder &b;
  const SharedTile &tile;
  const Matrix &matrix;
  int threads;
};
} // namespace

void TileCopy::forPieces(int bytes, int unroll,
                         function_ref<void(ArrayRef<Piece>)> copy) const {
  int width = bytes / tile.getElementBytes();
  int columns = tile.getColumns();
  int elements = tile.getRows() * columns;
  int round = threads * width;
  unroll = std::clamp(elements / round, 1, unroll);
  Int rowsInside = min(matrix.rows, tile.getRows()).toI32();
  Int columnsInside = min(matrix.columns, columns).toI32();

  auto copyFrom = [&](Int first) {
    Int row = first / columns, column = first % columns;
    Int place = tile.locate(row, column);
    Ptr start = matrix.data + (row * matrix.rowStride + column);
    Int rowsLeft = rowsInside - row, columnsLeft = columnsInside - column;
    Int rowStep = matrix.rowStride * std::max(round / columns, 1);
    SmallVector<Piece> pieces;
    for (int i = 0; i < unroll; ++i) {
      int down = i * round / columns, right = i * round % columns;
      if (i > 0 && right == 0)
        start = start + rowStep;
      Int inside = min(columnsLeft - right, width);
      pieces.push_back(
          {tile.at(place, down, right), start + right,
           (rowsLeft > down) & (columnsLeft > right),
           width == 1 ? b.i32(bytes) : inside * tile.getElementBytes()});
    }
    copy(pieces);
  };

  Int first = getThreadIndex(b) % threads * width;
  if (round * unroll == elements)
    copyFrom(first);
  else if (round > elements)
    b.when(first < elements, [&] { copyFrom(first); });
  else
    b.forRange(b.i32(0), b.i32(elements), b.i32(round * unroll),
               [&](Int done) { copyFrom(first + done); });
}

void TileCopy::loadWhole(int bytes) const {
  forPieces(bytes, /*unroll=*/16, [&](ArrayRef<Piece> pieces) {
    for (const Piece &piece : pieces)
      copyAsync(piece.shared, piece.global, bytes);
  });
}

void TileCopy::loadMasked(int bytes) const {
  forPieces(bytes, /*unroll=*/4, [&](ArrayRef<Piece> pieces) {
    for (const Piece &piece : pieces)
      copyAsync(piece.shared, getSafeSource(piece), bytes,
                select(piece.isInside, piece.bytesInside, 0));
  });
}

void TileCopy::loadThroughRegisters() const {
  // All loads come before the first store, so that they wait together.
  forPieces(tile.getElementBytes(), /*unroll=*/16, [&](ArrayRef<Piece> pieces) {
    Reals loaded;
    for (const Piece &piece : pieces)
      loaded.push_back(getSafeSource(piece).load());
    for (auto [piece, value] : llvm::zip_equal(pieces, loaded))
      piece.shared.store(select(piece.isInside, value, 0));
  });
}

void TileCopy::storeWhole(int bytes) const {
  Type word = b.getF32Type();
  forPieces(bytes, /*unroll=*/8, [&](ArrayRef<Piece> pieces) {
    SmallVector<Reals> loaded;
    for (const Piece &piece : pieces)
      loaded.push_back(piece.shared.as(word).loadVector(bytes / 4));
    for (auto [piece, words] : llvm::zip_equal(pieces, loaded))
      piece.global.as(word).storeVector(words);
  });
}

void TileCopy::storeMasked() const {
  forPieces(tile.getElementBytes(), /*unroll=*/4, [](ArrayRef<Piece> pieces) {
    Reals loaded;
    for (const Piece &piece : pieces)
      loaded.push_back(piece.shared.load());
    for (auto [piece, value] : llvm::zip_equal(pieces, loaded))
      piece.global.storeIf(piece.isInside, value);
  });
}

void loadTileAsync(const SharedTile &tile, const Matrix &source, int threads) {
  Builder &b = source.data.getBuilder();
  TileCopy copy(tile, source, threads);
  if (source.getElementType().isFloat(8))
    return copy.loadThroughRegisters();
  auto loadPieces = [&](int bytes) {
    b.when(
        copy.isWhole(), [&] { copy.loadWhole(bytes); },
        [&] { copy.loadMasked(bytes); });
  };
  auto loadNarrow = [&] {
    if (tile.getElementBytes() >= kNarrowestAsyncBytes)
      return loadPieces(tile.getElementBytes());
    b.when(
        copy.isAlignedTo(kNarrowestAsyncBytes),
        [&] { copy.loadMasked(kNarrowestAsyncBytes); },
        [&] { copy.loadThroughRegisters(); });
  };
  b.when(
      copy.isAlignedTo(kWidestBytes), [&] { loadPieces(kWidestBytes); },
      loadNarrow);
}

void storeTileByElements(const SharedTile &tile, const Matrix &target,
                         int threads) {
  TileCopy(tile, target, threads).storeMasked();
}

void storeTile(const SharedTile &tile, const Matrix &target, int threads) {
  Builder &b = target.data.getBuilder();
  TileCopy copy(tile, target, threads);
  int bytes = tile.getElementBytes();
  auto storeNarrow = [&] {
    b.when(
        bytes >= 4 ? copy.isWhole() : b.boolean(false),
        [&] { copy.storeWhole(bytes); }, [&] { copy.storeMasked(); });
  };
  b.when(
      copy.isWhole() & copy.isAlignedTo(kWidestBytes),
      [&] { copy.storeWhole(kWidestBytes); }, storeNarrow);
}

} // namespace mlir::kx

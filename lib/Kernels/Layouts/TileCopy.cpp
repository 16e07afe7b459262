//===- TileCopy.cpp - Between global memory and a shared tile -------------===//
//
// A tile is row-major whatever its matrix is. Aligned columns of a column-major
// matrix still move 16 bytes at a time: a thread takes a small square, and
// turns it in its registers.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Layouts/TileCopy.h"

#include "Kx/Dialect/Elements.h"
#include "Kx/Kernels/Hardware/AsyncCopy.h"
#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

static constexpr int kWidestBytes = 16;
static constexpr int kNarrowestAsyncBytes = 4;

namespace {

/// What one access moves: neighbouring elements of a row, or of a column.
struct Piece {
  Ptr shared, global;
  /// Whether it starts inside the matrix, and then how many bytes are inside.
  Bool isInside;
  Int bytesInside;
};

/// Deals a tile's pieces to the threads. If it goes `byColumns`, the pieces of
/// several elements come in squares, whose rows in the tile stand for the
/// matrix's columns.
class TileCopy {
public:
  TileCopy(const SharedTile &tile, const Matrix &matrix, int threads,
           bool byColumns = false)
      : b(matrix.data.getBuilder()), tile(tile), matrix(matrix),
        threads(threads), byColumns(byColumns) {}

  Bool isAlignedTo(int bytes) const {
    return (byColumns ? matrix.transposed() : matrix).hasRowsAlignedTo(bytes);
  }
  Bool isWhole() const {
    return (matrix.rows >= tile.getRows()) &
           (matrix.columns >= tile.getColumns());
  }

  /// Hands the thread's pieces of `bytes` bytes to `copy`, `unroll` at a time.
  void forPieces(int bytes, int unroll,
                 function_ref<void(ArrayRef<Piece>)> copy) const;

  void loadWhole(int bytes) const;
  void loadMasked(int bytes) const;
  void load(int bytes) const {
    b.when(isWhole(), [&] { loadWhole(bytes); }, [&] { loadMasked(bytes); });
  }
  void loadThroughRegisters() const;
  void turnSquares() const;
  void storeWhole(int bytes) const;
  void storeMasked() const;

private:
  /// What the tile has for `pieces`, with each square turned.
  SmallVector<Numbers> read(ArrayRef<Piece> pieces, int bytes) const;
  /// The piece's address if it is inside, else one that is.
  Ptr getSafeSource(const Piece &piece) const {
    return select(piece.isInside, piece.global, matrix.data);
  }

  Builder &b;
  const SharedTile &tile;
  const Matrix &matrix;
  int threads;
  bool byColumns;
};
} // namespace

void TileCopy::forPieces(int bytes, int unroll,
                         function_ref<void(ArrayRef<Piece>)> copy) const {
  int size = tile.getElementBytes(), width = bytes / size;
  // A cell is a piece or a square. Cells are numbered down a band of rows, and
  // then along it. A band has one sector of a column.
  int height = byColumns ? width : 1;
  int band = byColumns ? kSectorBytes / bytes : 1;
  int across = tile.getColumns() / width;
  int cells = tile.getRows() / height * across;
  auto getRow = [&](auto cell) {
    return (cell / (band * across) * band + cell % band) * height;
  };
  auto getColumn = [&](auto cell) { return cell / band % across * width; };
  unroll = std::clamp(cells / threads, 1, std::max(unroll / height, 1));
  Int rowsInside = min(matrix.rows, tile.getRows()).toI32();
  Int columnsInside = min(matrix.columns, tile.getColumns()).toI32();
  // A piece of a row has a unit stride.
  Matrix view = matrix;
  if (byColumns || width > 1)
    (byColumns ? view.rowStride : view.columnStride) = b.i64(1);

  auto copyFrom = [&](Int first) {
    Int row = getRow(first), column = getColumn(first);
    Int place = tile.locate(row, column);
    Ptr start = view.at(row, column);
    Int rowsLeft = rowsInside - row, columnsLeft = columnsInside - column;
    Int rowStep = view.rowStride * std::max(getRow(threads), band * height);
    SmallVector<Piece> pieces;
    for (int i = 0; i < unroll; ++i) {
      int down = getRow(i * threads), right = getColumn(i * threads);
      if (i > 0 && right == 0)
        start = start + rowStep;
      Int inside =
          min(byColumns ? rowsLeft - down : columnsLeft - right, width);
      for (int j = 0; j < height; ++j)
        pieces.push_back({tile.at(place, down + j, right),
                          start + view.columnStride * (right + j),
                          (rowsLeft > down) & (columnsLeft > right + j),
                          width == 1 ? b.i32(bytes) : inside * size});
    }
    copy(pieces);
  };
  bool isRare = byColumns || (bytes < kWidestBytes && threads == kWarpSize);
  Int first =
      (isRare ? pinHere(getThreadIndex(b)) : getThreadIndex(b)) % threads;
  if (threads * unroll == cells)
    copyFrom(first);
  else if (threads > cells)
    b.when(first < cells, [&] { copyFrom(first); });
  else
    b.forRange(b.i32(0), b.i32(cells), b.i32(threads * unroll),
               [&](Int done) { copyFrom(first + done); });
}

SmallVector<Numbers> TileCopy::read(ArrayRef<Piece> pieces, int bytes) const {
  Type word = tile.getElementBytes() >= 8 ? b.getF64Type() : b.getF32Type();
  SmallVector<Numbers> loaded;
  for (const Piece &piece : pieces)
    loaded.push_back(
        piece.shared.as(word).loadVector(bytes / getElementBytes(word)));
  size_t order = byColumns ? bytes / tile.getElementBytes() : 1;
  for (size_t i = 0; i < loaded.size(); ++i)
    for (size_t j = 0; j < i % order; ++j)
      std::swap(loaded[i][j], loaded[i - i % order + j][i % order]);
  return loaded;
}

void TileCopy::turnSquares() const {
  forPieces(kWidestBytes, /*unroll=*/4, [&](ArrayRef<Piece> pieces) {
    for (auto [piece, words] :
         llvm::zip_equal(pieces, read(pieces, kWidestBytes)))
      piece.shared.as(words.front().getType()).storeVector(words);
  });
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
    Numbers loaded;
    for (const Piece &piece : pieces)
      loaded.push_back(getSafeSource(piece).load());
    for (auto [piece, value] : llvm::zip_equal(pieces, loaded))
      piece.shared.store(select(piece.isInside, value, 0));
  });
}

void TileCopy::storeWhole(int bytes) const {
  forPieces(bytes, /*unroll=*/byColumns ? 4 : 8, [&](ArrayRef<Piece> pieces) {
    for (auto [piece, words] : llvm::zip_equal(pieces, read(pieces, bytes)))
      piece.global.as(words.front().getType()).storeVector(words);
  });
}

void TileCopy::storeMasked() const {
  forPieces(tile.getElementBytes(), /*unroll=*/4, [](ArrayRef<Piece> pieces) {
    Numbers loaded;
    for (const Piece &piece : pieces)
      loaded.push_back(piece.shared.load());
    for (auto [piece, value] : llvm::zip_equal(pieces, loaded))
      piece.global.storeIf(piece.isInside, value);
  });
}

/// Narrower elements cannot be copied one by one.
static Bool goesByColumns(const Matrix &matrix) {
  return matrix.data.getElementBytes() < kNarrowestAsyncBytes
             ? matrix.data.getBuilder().boolean(false)
             : matrix.isColumnMajor();
}

void loadTileAsync(const SharedTile &tile, const Matrix &source, int threads) {
  Builder &b = source.data.getBuilder();
  TileCopy rows(tile, source, threads), columns(tile, source, threads, true);
  int size = tile.getElementBytes();
  if (source.getElementType().isFloat(8))
    return rows.loadThroughRegisters();

  auto loadColumns = [&] {
    b.when(
        columns.isAlignedTo(kWidestBytes),
        [&] { columns.loadMasked(kWidestBytes); },
        [&] { columns.loadMasked(size); });
  };
  auto loadNarrow = [&] {
    if (size >= kNarrowestAsyncBytes)
      return b.when(goesByColumns(source), loadColumns,
                    [&] { rows.load(size); });
    b.when(
        rows.isAlignedTo(kNarrowestAsyncBytes),
        [&] { rows.loadMasked(kNarrowestAsyncBytes); },
        [&] { rows.loadThroughRegisters(); });
  };
  b.when(
      rows.isAlignedTo(kWidestBytes), [&] { rows.load(kWidestBytes); },
      loadNarrow);
}

void finishTileLoad(const SharedTile &tile, const Matrix &source, int threads) {
  TileCopy columns(tile, source, threads, true);
  source.data.getBuilder().when(goesByColumns(source) &
                                    columns.isAlignedTo(kWidestBytes),
                                [&] { columns.turnSquares(); });
}

void loadAlignedTileAsync(const SharedTile &tile, const Matrix &source,
                          int threads) {
  TileCopy(tile, source, threads).load(kWidestBytes);
}

void loadWholeTileAsync(const SharedTile &tile, const Matrix &source,
                        int threads) {
  TileCopy(tile, source, threads).loadWhole(kWidestBytes);
}

void storeWholeTile(const SharedTile &tile, const Matrix &target, int threads) {
  TileCopy(tile, target, threads).storeWhole(kWidestBytes);
}

void storeTileByElements(const SharedTile &tile, const Matrix &target,
                         int threads) {
  target.data.getBuilder().when(
      goesByColumns(target),
      [&] { TileCopy(tile, target, threads, true).storeMasked(); },
      [&] { TileCopy(tile, target, threads).storeMasked(); });
}

void storeTileByRows(const SharedTile &tile, const Matrix &target,
                     int threads) {
  Builder &b = target.data.getBuilder();
  TileCopy rows(tile, target, threads);
  int size = tile.getElementBytes();
  b.when(
      rows.isWhole() & rows.isAlignedTo(kWidestBytes),
      [&] { rows.storeWhole(kWidestBytes); },
      [&] {
        b.when(
            size >= 4 ? rows.isWhole() : b.boolean(false),
            [&] { rows.storeWhole(size); }, [&] { rows.storeMasked(); });
      });
}

void storeTile(const SharedTile &tile, const Matrix &target, int threads) {
  Builder &b = target.data.getBuilder();
  TileCopy columns(tile, target, threads, true);
  b.when(
      !goesByColumns(target), [&] { storeTileByRows(tile, target, threads); },
      [&] {
        b.when(
            columns.isWhole() & columns.isAlignedTo(kWidestBytes),
            [&] { columns.storeWhole(kWidestBytes); },
            [&] { columns.storeMasked(); });
      });
}

} // namespace mlir::kx

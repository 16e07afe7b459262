//===- TileCopy.h - Between global memory and a shared tile -----*- C++ -*-===//
//
// A warp or a whole block, of `threads` threads, shares a copy. The tile stands
// for the top left corner of a matrix of any size and strides: a uniform
// branch picks the widest accesses that it allows. One of 8 or 16-bit elements
// must not be empty.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_LAYOUTS_TILECOPY_H
#define KX_KERNELS_LAYOUTS_TILECOPY_H

#include "Kx/Kernels/Layouts/Matrix.h"
#include "Kx/Kernels/Layouts/SharedTile.h"

namespace mlir::kx {

/// Fills `tile`, with zeros where `source` ends. The caller commits the copies,
/// waits for them, calls `finishTileLoad` and passes a barrier. A source of
/// 8-bit floats fills an f16 tile.
void loadTileAsync(const SharedTile &tile, const Matrix &source, int threads);
/// `source` need only have the strides and the alignment of the one loaded.
void finishTileLoad(const SharedTile &tile, const Matrix &source, int threads);

/// For a matrix whose rows are aligned to 16 bytes. It needs no finish.
void loadAlignedTileAsync(const SharedTile &tile, const Matrix &source,
                          int threads);
/// For a matrix that covers the tile, and whose rows are aligned to 16 bytes.
void loadWholeTileAsync(const SharedTile &tile, const Matrix &source,
                        int threads);
void storeWholeTile(const SharedTile &tile, const Matrix &target, int threads);

void storeTile(const SharedTile &tile, const Matrix &target, int threads);
/// The same with less code, for a target that is known not to be column-major.
void storeTileByRows(const SharedTile &tile, const Matrix &target, int threads);
/// Likewise for one that is known not to be aligned.
void storeTileByElements(const SharedTile &tile, const Matrix &target,
                         int threads);

} // namespace mlir::kx

#endif // KX_KERNELS_LAYOUTS_TILECOPY_H

//===- ResultWriter.h - A warp's way from its sums to D ---------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_GEMM_RESULTWRITER_H
#define KX_LIB_KERNELS_GEMM_RESULTWRITER_H

#include "Kx/Kernels/Gemm/WarpgroupGemm.h"
#include "Shares.h"

namespace mlir::kx {

/// A warp writes its rows box by box, through shared memory of its own, and so
/// waits for no other. While it finishes one box, the last is being stored and
/// the next one's extras are being loaded. If there is room for all its boxes,
/// C or a residual is staged in them during the products.
class ResultWriter {
public:
  ResultWriter(const Team &team, const WarpgroupGemmConfig &config,
               const GemmOperands &operands);

  /// Starts the loads that can precede the products, for the rows at `corner`.
  Epilogue prepare(const Share &corner) const;

  /// `sums[i]` holds the 16 rows that start 64 i rows below `corner`.
  void write(ArrayRef<FragmentVar> sums, const Share &corner,
             Epilogue first) const;

  /// Due before the warp exits.
  void finish() const { waitForBoxStores(b, 0); }

private:
  Ptr getData(Int buffer) const;
  SharedTile getTile(Int buffer) const;
  /// The lane's pairs of neighbours in a box, row by row.
  SmallVector<Ptr> getPairs(int box) const;
  Share locate(const Share &corner, Int box) const;
  Epilogue loadExtras(const Share &corner, int box) const;
  Numbers readStaged(int box) const;
  void writeBox(ArrayRef<Number> values, const Share &corner, int box) const;

  Builder &b;
  const WarpgroupGemmConfig &config;
  const GemmOutput &output;
  int boxColumns, boxesInRow, boxCount;
  Ptr boxes;
  /// Null if nothing is staged.
  const Batch *staged = nullptr;
  /// Whether a call has to read it.
  Bool readsStaged;
};

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_GEMM_RESULTWRITER_H

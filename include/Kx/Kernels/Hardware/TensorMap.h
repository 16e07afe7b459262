//===- TensorMap.h - Hopper's copies of whole boxes -------------*- C++ -*-===//

#ifndef KX_KERNELS_HARDWARE_TENSORMAP_H
#define KX_KERNELS_HARDWARE_TENSORMAP_H

#include "Kx/Kernels/Hardware/Cluster.h"

namespace mlir::kx {

/// A kernel's argument that `kx.tensor_map` made. One thread calls each method.
/// A box in shared memory is aligned to `kBoxAlignment`.
class TensorMap : public Scalar {
public:
  static constexpr int kRowBytes = 128, kBoxAlignment = 8 * kRowBytes;
  /// Of every row in global memory.
  static constexpr int kAlignment = 16;

  /// Where a box starts, in i32.
  struct Corner {
    Int matrix, row, column;
  };

  using Scalar::Scalar;

  void prefetch() const;
  /// Brings a box to `shared` in the first `blocks` blocks of the cluster, or
  /// with 1 in this block, and tells the `mailbox` of each.
  void load(Ptr shared, const Corner &corner, Mailbox mailbox,
            int blocks) const;
  /// Starts to store a box, as a group of its own.
  void store(Ptr shared, const Corner &corner) const;
};

/// On the host: whether `kx.tensor_map` takes the address and the strides of
/// `memref`.
Bool canMapTensor(Builder &host, Value memref);

/// Lets the copy engine see the thread's earlier stores to shared memory.
void publishToCopyEngine(Builder &b);

/// Waits until all but the thread's last `pending` stores have read their box.
void waitForBoxStores(Builder &b, int pending);

} // namespace mlir::kx

#endif // KX_KERNELS_HARDWARE_TENSORMAP_H

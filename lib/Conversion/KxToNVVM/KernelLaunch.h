//===- KernelLaunch.h - Both sides of one launch ----------------*- C++ -*-===//

#ifndef KX_CONVERSION_KXTONVVM_KERNELLAUNCH_H
#define KX_CONVERSION_KXTONVVM_KERNELLAUNCH_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/TensorMap.h"
#include "Kx/Kernels/Layouts/Matrix.h"
#include "Kx/Planning/Chip.h"

#include "llvm/ADT/StringMap.h"

namespace mlir::kx {

/// The kernels generated so far for one module.
struct KernelTable {
  const Chip &chip;
  SymbolTable symbols;
  /// For each kernel, the shared memory that its emitter reserved.
  llvm::StringMap<int> sharedBytes;
};

/// What does not change between the launches of one kernel.
struct KernelInfo {
  /// Spells out all that the body depends on: equal names share one kernel.
  std::string name;
  int maxThreads;
  /// ptxas limits the registers so that a multiprocessor holds this many
  /// blocks.
  int minBlocks = 1;
  /// Shared memory for each warp of the launch, after the reserved bytes.
  int sharedBytesPerWarp = 0;
  /// The emitter calls `joinDependentLaunch` itself, after its set-up.
  bool joinsLate = false;
};

/// Host values of type index.
struct LaunchGrid {
  Int blocks, threads, cluster;
  bool cooperative = false;
};

/// The blocks of a kernel that fit a multiprocessor's registers, if each thread
/// needs `registers`.
int countBlocksThatFit(int threads, int registers);

/// One cluster for each of `teams`, with the fewest warps that hold `rows`, in
/// the fewest blocks.
LaunchGrid coverRows(Int teams, Int rows, int rowsPerWarp, int maxWarps);

/// Builds a `kx.launch` before an op, and the kernel that it names. Each `pass`
/// adds arguments on both sides, and returns them as the device sees them.
class KernelLaunch {
public:
  KernelLaunch(Operation *op, KernelTable &kernels);

  const Chip &getChip() const { return kernels.chip; }
  Builder &getHost() { return host; }
  Builder &getDevice() { return device; }
  /// A dimension of `memref`, on the host.
  Int getSize(Value memref, int dimension);

  /// A memref of rank 2 or 3 with unit column stride.
  Batch passBatch(Value memref);
  /// The address of the first element of any memref.
  Ptr passPointer(Value memref);
  /// The result of a `kx.tensor_map`.
  TensorMap passTensorMap(Value map);
  /// An index, which arrives as an i64.
  Int pass(Int index);
  Real pass(Real number);

  /// Emits the launch, and calls `emitBody` unless the kernel exists already.
  /// Fails if the kernel does not fit the chip.
  LogicalResult finish(const KernelInfo &info, const LaunchGrid &grid,
                       function_ref<void(Builder &)> emitBody);

private:
  Value addArgument(Value operand, Type type);
  void defineKernel(const KernelInfo &info);

  KernelTable &kernels;
  Region body;
  Builder host, device;
  SmallVector<Value> operands;
};

/// `type` as part of a kernel's name.
std::string getTypeName(Type type);

} // namespace mlir::kx

#endif // KX_CONVERSION_KXTONVVM_KERNELLAUNCH_H

//===- KernelLaunch.h - Both sides of one launch ----------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTONVVM_KERNELLAUNCH_H
#define KX_LIB_CONVERSION_KXTONVVM_KERNELLAUNCH_H

#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Hardware/TensorMap.h"
#include "Operands.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::kx {

/// The kernels generated so far for one module.
struct KernelTable {
  const Chip &chip;
  SymbolTable symbols;
  SmallVector<LLVM::LLVMFuncOp> functions = {};
};

/// What does not change between the launches of one kernel.
struct KernelInfo {
  int maxWarps;
  /// ptxas limits the registers so that a multiprocessor holds this many
  /// blocks.
  int minBlocks = 1;
  /// The emitter calls `joinDependentLaunch` itself, after its set-up.
  bool joinsLate = false;
};

/// Host values of type index.
struct LaunchGrid {
  Int blocks, threads, cluster;
  /// Whether the blocks wait for each other, and so must all be resident.
  std::optional<Bool> cooperates = std::nullopt;
  /// Bytes of shared memory after the arena's.
  std::optional<Int> moreShared = std::nullopt;
};

/// The scratch of `GridShare`s of up to `blocks` blocks in all: a counter for
/// each, and then the partial sums of each block.
class GridScratch {
public:
  /// A counter has a line of the cache to itself, or its team would queue
  /// behind the others.
  static constexpr int64_t kCounterWords = 32;

  GridScratch(int64_t blocks, int64_t partialsPerBlock)
      : blocks(blocks), partialsPerBlock(partialsPerBlock),
        counterBytes(llvm::alignToPowerOf2(4 * kCounterWords * blocks, 256)) {}

  Value allocate(Builder &host) const;
  /// What `clearWords` must zero for so many teams.
  static Int countWords(Int teams) { return teams * kCounterWords; }
  /// The same with the partial sums of so many blocks.
  Int countWordsWithPartials(Int used) const {
    return (used * (8 * partialsPerBlock) + counterBytes) / 4;
  }
  /// This block's part, when each `count` consecutive blocks share a matrix.
  GridShare getShare(Ptr scratch, Int count) const;

private:
  int64_t blocks, partialsPerBlock, counterBytes;
};

/// The blocks of a kernel that fit a multiprocessor's registers, if each thread
/// needs `registers`.
int countBlocksThatFit(int warps, int registers);

/// As many of `blocks` as keep the card busy. Under a `kx.where` these take the
/// others' work too, as every block costs time even if it has none.
Int limitToCard(Int blocks, const Chip &chip);

/// Shared memory that keeps `blocks` small blocks apart. A dependent launch
/// would put them all on the multiprocessors that fall idle first.
Int getSpreadingBytes(Int blocks, const Chip &chip);

/// One cluster for each of `teams`, with the fewest warps that hold `rows`, in
/// the fewest blocks.
LaunchGrid coverRows(Int teams, Int rows, int rowsPerWarp, int maxWarps);

/// Builds a `kx.launch` before a `kx.kernel`, and the kernel that it names.
/// Each `pass` adds arguments on both sides.
class KernelLaunch : public Operands {
public:
  /// The kernel is named after the stages, and after its `role` if they take
  /// more than one launch.
  KernelLaunch(KernelOp kernel, KernelTable &kernels, StringRef role = "");

  Builder &getHost() override { return host; }
  Layout getLayout(Value memref) override;
  Value getScalar(Value operand) override { return operand; }
  Int pass(Int index) override;
  Number pass(Number number) override;
  Ptr passPointer(Value memref) override;
  /// The result of a `kx.tensor_map`.
  TensorMap passTensorMap(Value map);
  /// A number of any type, which it keeps.
  Value passScalar(Value number);

  Builder &getDevice() { return device; }
  SharedArena &getArena() { return arena; }

  /// Ends the kernel and emits the launch. Of two kernels that are the same op
  /// for op, only the first is kept. Fails if the kernel does not fit the chip.
  LogicalResult finish(const KernelInfo &info, const LaunchGrid &grid);

private:
  Value addArgument(Value operand, Type type);
  std::string getName();
  OwningOpRef<LLVM::LLVMFuncOp> takeFunction(const KernelInfo &info);
  StringAttr findOrDefine(OwningOpRef<LLVM::LLVMFuncOp> function);

  KernelTable &kernels;
  StringRef role;
  Region body;
  Builder host, device;
  SharedArena arena;
  SmallVector<Value> operands;
  DenseMap<Value, Layout> layouts;
};

} // namespace mlir::kx

#endif // KX_LIB_CONVERSION_KXTONVVM_KERNELLAUNCH_H

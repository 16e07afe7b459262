//===- Kx.h - The kx dialect, its attributes and its ops --------*- C++ -*-===//

#ifndef KX_DIALECT_KX_H
#define KX_DIALECT_KX_H

#include "Kx/Dialect/Elements.h"
#include "Kx/Dialect/Signature.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "Kx/Dialect/KxDialect.h.inc"
#include "Kx/Dialect/KxEnums.h.inc"

#include "Kx/Dialect/KxAttrInterfaces.h.inc"
#define GET_ATTRDEF_CLASSES
#include "Kx/Dialect/KxAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "Kx/Dialect/KxTypes.h.inc"

namespace mlir::kx {
struct QrScheduleAttr::Fields {
  Attribute panel = {};
  int outer = 0;
  FusedUpdateAttr update = {}, narrowUpdate = {};
  bool lookAhead = false;
  ResidentAttr tail = {};
  int64_t maxBatch = 0;
  FusedUpdateAttr qUpdate = {};
  int qOuter = 0;
  bool wide = false;
  BudgetAttr budget = {};
  WideGramAttr gram = {};
  int farColumns = 0;
  HalvesAttr halves = {};
  bool twoStreams = false;
  int64_t farEntries = 0;
  QrScheduleAttr rest = {};
};

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

template <typename OpTy>
struct ReadsFactors : OpTrait::TraitBase<OpTy, ReadsFactors> {};

// What the interfaces' default methods call.
namespace detail {
MutableOperandRange getOutputs(Operation *op, ArrayRef<ArrayOperand> arrays);
void getEffects(Operation *op, Effects &effects);
Speculation::Speculatability getSpeculatability(Operation *op);
/// The tile of a lone schedule that holds the whole matrix, or null.
ResidentAttr getWholeTile(ArrayAttr schedules);
LogicalResult verifyTensorsOrMemRefs(Operation *op);
LogicalResult verifyNotEmpty(Operation *op, ArrayAttr schedules);
} // namespace detail
} // namespace mlir::kx

#include "Kx/Dialect/KxInterfaces.h.inc"
#define GET_OP_CLASSES
#include "Kx/Dialect/KxOps.h.inc"

namespace mlir::kx {

/// The split form of `kx.build_wy`: the reflectors in a block, the f16 values
/// in one row and in 32 of them, and the factor on each stored entry.
inline constexpr int64_t kSplitWidth = 32;
inline constexpr int64_t kSplitRow = 2 * kSplitWidth;
inline constexpr int64_t kSplitTile = kSplitWidth * kSplitRow;
inline constexpr double kSplitScale = 0x1p14;
/// Two parts of f16 hold 19 bits of an entry as small as the first, and none
/// that is larger than the second.
inline constexpr double kSmallestOfV = 0x1p-20;
inline constexpr double kLargestNarrow = 65504 / kSplitScale;
/// The bit of a split row's first low part that says that the row is wide.
inline constexpr int64_t kWideMark = 1;

/// The f16 values in a split V of `rows` rows, which is a number or a value.
template <typename T>
T getSplitLength(T rows) {
  return (rows + (2 * kSplitWidth - 1)) / kSplitWidth * kSplitTile;
}

/// The columns of C that one team of a `#kx.fused_update` holds.
inline int getStripColumns(Instruction instruction) {
  return instruction == Instruction::Wgmma ? 64 : 32;
}

/// The columns of a panel that tries its Gram matrix, and the warps of a block.
inline constexpr int kGramColumns = 32;
inline constexpr int kGramWarps = 8;

/// A `#kx.wide_gram` has the least number of columns, or a multiple of the step
/// up to the most.
inline constexpr int kMinWideGram = 8, kWideGramStep = 16;
inline int getMaxWideGram(Type element) { return 128 / countParts(element); }

/// The rows of the `spectrum` and of the `terms` of a `kx.merge_blocks`.
inline constexpr int kSpectrumRows = 3, kTermRows = 16;
/// The largest `size` of a `kx.solve_blocks`.
inline constexpr int kMaxLeaf = 64;
/// Up to so many rows, eigh and svd are one `kx.solve_spectrum`.
inline constexpr int kMaxSmallSpectrum = 24;

/// The most reflectors that a generated `kx.build_t` takes.
inline int getMaxOrderOfT(Type element) {
  return getElementBytes(element) > 8 ? 64 : 128;
}

} // namespace mlir::kx

#endif // KX_DIALECT_KX_H

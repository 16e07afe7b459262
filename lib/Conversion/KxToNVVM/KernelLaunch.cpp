//===- KernelLaunch.cpp - Both sides of one launch ------------------------===//

#include "KernelLaunch.h"

#include "Kx/Dialect/Fusion.h"
#include "Kx/Runtime/Calls.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::kx {

/// Enough for any swizzle of shared memory.
static constexpr int kSharedAlignment = 1024;

int countBlocksThatFit(int warps, int registers) {
  int threads = warps * kWarpSize;
  constexpr int kRegisterFile = 64 * 1024, kMostBlocks = 16,
                kMostThreads = 1536;
  return std::clamp(kRegisterFile / (threads * registers), 1,
                    std::min(kMostBlocks, kMostThreads / threads));
}

Int limitToCard(Int blocks, const Chip &chip) {
  constexpr int64_t kBlocksPerMultiprocessor = 8;
  return min(blocks, kBlocksPerMultiprocessor * chip.multiprocessors);
}

Int getSpreadingBytes(Int blocks, const Chip &chip) {
  constexpr int64_t kMaxSpread = 8;
  Int each = ceilDiv(blocks, chip.multiprocessors);
  if (!chip.hasDependentLaunch)
    return blocks.constant(0);
  return select(each <= kMaxSpread,
                chip.sharedBytes / (max(each, 1) + 1) + 1024, 0);
}

LaunchGrid coverRows(Int teams, Int rows, int rowsPerWarp, int maxWarps) {
  Int warps = ceilDiv(max(rows, 1), rowsPerWarp);
  Int cluster = ceilDiv(warps, maxWarps);
  return {teams * cluster, ceilDiv(warps, cluster) * kWarpSize, cluster};
}

Value GridScratch::allocate(Builder &host) const {
  int64_t bytes = counterBytes + 8 * partialsPerBlock * blocks;
  return ScratchOp::create(host, MemRefType::get(bytes, host.getI8Type()));
}

GridShare GridScratch::getShare(Ptr scratch, Int count) const {
  Builder &b = scratch.getBuilder();
  Int block = getBlockIndex(b), rank = block % count;
  return {rank, count,
          scratch.as(b.getI32Type()) + block / count * kCounterWords, b.i32(0),
          (scratch + counterBytes).as(b.getF64Type()) +
              (block - rank) * partialsPerBlock};
}

KernelLaunch::KernelLaunch(KernelOp kernel, KernelTable &kernels,
                           StringRef role)
    : Operands(kernel, kernels.chip, Owner::Grid), kernels(kernels), role(role),
      host(kernel), device(kernel.getLoc(), &body.emplaceBlock(), {}),
      arena(device) {
  device.setInsertionPointToEnd(&body.front());
}

Layout KernelLaunch::getLayout(Value memref) {
  auto [entry, isNew] = layouts.try_emplace(memref);
  if (isNew)
    entry->second = Layout::of(host, memref);
  return entry->second;
}

Value KernelLaunch::addArgument(Value operand, Type type) {
  operands.push_back(operand);
  return body.addArgument(type, device.getLoc());
}

Int KernelLaunch::pass(Int index) {
  return {device, addArgument(index.getValue(), device.getI64Type())};
}

Number KernelLaunch::pass(Number number) {
  return mapParts(number, [&](Number part) {
    return Number(device, addArgument(part.getValue(), part.getType()));
  });
}

Ptr KernelLaunch::passPointer(Value memref) {
  auto type = LLVM::LLVMPointerType::get(
      device.getContext(),
      static_cast<unsigned>(NVVM::NVVMMemorySpace::Global));
  return {device, addArgument(memref, type),
          cast<MemRefType>(memref.getType()).getElementType()};
}

TensorMap KernelLaunch::passTensorMap(Value map) {
  return {device,
          addArgument(map, LLVM::LLVMPointerType::get(device.getContext()))};
}

Value KernelLaunch::passScalar(Value number) {
  if (auto constant = number.getDefiningOp<arith::ConstantOp>())
    return device.clone(*constant)->getResult(0);
  if (isComplex(number.getType()))
    return pass(Number(host, number)).getValue();
  // It travels in the bits of an index.
  bool isFloat = isa<FloatType>(number.getType());
  Int bits = isFloat ? Number(host, number).getBits() : Int(host, number);
  Int passed = pass(bits.to(host.getIndexType())).to(bits.getType());
  return isFloat ? Number::fromBits(passed, number.getType()).getValue()
                 : passed.getValue();
}

std::string KernelLaunch::getName() {
  SetVector<StringRef> words;
  kernel.getRegion().walk([&](Operation *op) {
    if (isStage(op))
      words.insert(op->getName().stripDialect());
  });
  if (!role.empty())
    words.insert(role);
  return "kx_" + llvm::join(words, "_");
}

OwningOpRef<LLVM::LLVMFuncOp>
KernelLaunch::takeFunction(const KernelInfo &info) {
  LLVM::ReturnOp::create(device, ValueRange());
  // The flags of a selection are read first of all.
  if (chip.hasDependentLaunch && (!info.joinsLate || isSelective())) {
    Builder start(device.getLoc(), &body.front(), body.front().begin());
    joinDependentLaunch(start);
  }

  MLIRContext *context = device.getContext();
  ImplicitLocOpBuilder b(device.getLoc(), context);
  auto function = LLVM::LLVMFuncOp::create(
      b, getName(),
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(context),
                                  llvm::to_vector(body.getArgumentTypes())));
  function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                    b.getUnitAttr());
  function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                    b.getDenseI32ArrayAttr({info.maxWarps * kWarpSize, 1, 1}));
  function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                    b.getI32IntegerAttr(info.minBlocks));
  for (auto [index, operand] : llvm::enumerate(operands)) {
    if (!isa<TensorMapType>(operand.getType()))
      continue;
    Type bytes = LLVM::LLVMArrayType::get(b.getI8Type(), sizeof(KxTensorMap));
    function.setArgAttr(index, LLVM::LLVMDialect::getByValAttrName(),
                        TypeAttr::get(bytes));
    function.setArgAttr(index, LLVM::LLVMDialect::getAlignAttrName(),
                        b.getI64IntegerAttr(alignof(KxTensorMap)));
    function.setArgAttr(index, NVVM::NVVMDialect::getGridConstantAttrName(),
                        b.getUnitAttr());
  }
  function.getBody().takeBody(body);
  return function;
}

static bool isSameKernel(LLVM::LLVMFuncOp x, LLVM::LLVMFuncOp y) {
  NamedAttrList attributes = x->getAttrDictionary();
  attributes.set(x.getSymNameAttrName(), y.getSymNameAttr());
  return attributes.getDictionary(x.getContext()) == y->getAttrDictionary() &&
         OperationEquivalence::isRegionEquivalentTo(
             &x.getBody(), &y.getBody(), OperationEquivalence::IgnoreLocations);
}

StringAttr KernelLaunch::findOrDefine(OwningOpRef<LLVM::LLVMFuncOp> function) {
  for (LLVM::LLVMFuncOp known : kernels.functions)
    if (isSameKernel(known, *function))
      return known.getSymNameAttr();

  MLIRContext *context = device.getContext();
  ImplicitLocOpBuilder b(device.getLoc(), context);
  Attribute target = NVVM::NVVMTargetAttr::get(
      context, /*optLevel=*/3, "nvptx64-nvidia-cuda", chip.name);
  auto module =
      gpu::GPUModuleOp::create(b, function->getName(), ArrayRef(target));
  StringAttr name = kernels.symbols.insert(module);
  function->setSymNameAttr(name);
  b.setInsertionPointToStart(module.getBody());
  LLVM::GlobalOp::create(b, LLVM::LLVMArrayType::get(b.getI8Type(), 0),
                         /*isConstant=*/false, LLVM::Linkage::External,
                         kSharedSymbol, Attribute(), kSharedAlignment,
                         static_cast<unsigned>(NVVM::NVVMMemorySpace::Shared));
  kernels.functions.push_back(function.release());
  b.insert(kernels.functions.back());
  return name;
}

LogicalResult KernelLaunch::finish(const KernelInfo &info,
                                   const LaunchGrid &grid) {
  if (arena.getBytes() > chip.sharedBytes)
    return host.emitError("kernel ")
           << getName() << " needs " << arena.getBytes()
           << " bytes of shared memory, but " << chip.name << " has "
           << chip.sharedBytes;

  Int absent = info.maxWarps - grid.threads / kWarpSize;
  Int shared = arena.getBytes() - absent * arena.getBytesPerWarp();
  if (grid.moreShared)
    shared = shared + *grid.moreShared;
  StringAttr name = findOrDefine(takeFunction(info));
  // Where that is decided at run time, one of two launches has no blocks.
  Bool cooperates = grid.cooperates.value_or(host.boolean(false));
  for (bool cooperative : {true, false}) {
    Bool isTaken = cooperative ? cooperates : !cooperates;
    if (!isTaken.isNever())
      LaunchOp::create(
          host, SymbolRefAttr::get(name, FlatSymbolRefAttr::get(name)),
          select(isTaken, grid.blocks, 0).getValue(), grid.threads.getValue(),
          grid.cluster.getValue(), shared.getValue(), operands, cooperative,
          chip.hasDependentLaunch && !cooperative);
  }
  return success();
}

} // namespace mlir::kx

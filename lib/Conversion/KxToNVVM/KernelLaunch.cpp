//===- KernelLaunch.cpp - Both sides of one launch ------------------------===//

#include "KernelLaunch.h"

#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Runtime/Calls.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

/// Enough for any swizzle of shared memory.
static constexpr int kSharedAlignment = 1024;

std::string getTypeName(Type type) {
  std::string name;
  llvm::raw_string_ostream(name) << type;
  return name;
}

int countBlocksThatFit(int threads, int registers) {
  constexpr int kRegisterFile = 64 * 1024, kMostBlocks = 16,
                kMostThreads = 1536;
  return std::clamp(kRegisterFile / (threads * registers), 1,
                    std::min(kMostBlocks, kMostThreads / threads));
}

LaunchGrid coverRows(Int teams, Int rows, int rowsPerWarp, int maxWarps) {
  Int warps = ceilDiv(max(rows, 1), rowsPerWarp);
  Int cluster = ceilDiv(warps, maxWarps);
  return {teams * cluster, ceilDiv(warps, cluster) * kWarpSize, cluster};
}

KernelLaunch::KernelLaunch(Operation *op, KernelTable &kernels)
    : kernels(kernels), host(op->getLoc(), op->getBlock(), op->getIterator()),
      device(op->getLoc(), &body.emplaceBlock(), {}) {
  device.setInsertionPointToEnd(&body.front());
}

Int KernelLaunch::getSize(Value memref, int dimension) {
  return {host, host.emit<memref::DimOp>(memref, dimension)};
}

Value KernelLaunch::addArgument(Value operand, Type type) {
  operands.push_back(operand);
  return body.addArgument(type, device.getLoc());
}

Int KernelLaunch::pass(Int index) {
  return {device, addArgument(index.getValue(), device.getI64Type())};
}

Real KernelLaunch::pass(Real number) {
  return {device, addArgument(number.getValue(), number.getType())};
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

Batch KernelLaunch::passBatch(Value memref) {
  auto metadata = memref::ExtractStridedMetadataOp::create(host, memref);
  ValueRange sizes = metadata.getSizes(), strides = metadata.getStrides();
  bool isVector = sizes.size() == 2;
  Batch batch;
  batch.first.data = passPointer(memref);
  batch.size = pass(Int(host, sizes.front()));
  batch.stride = pass(Int(host, strides.front()));
  batch.first.rows = isVector ? device.i64(1) : pass(Int(host, sizes[1]));
  batch.first.rowStride =
      isVector ? device.i64(0) : pass(Int(host, strides[1]));
  batch.first.columns = pass(Int(host, sizes.back()));
  return batch;
}

void KernelLaunch::defineKernel(const KernelInfo &info) {
  MLIRContext *context = device.getContext();
  ImplicitLocOpBuilder b(device.getLoc(), context);
  Attribute target = NVVM::NVVMTargetAttr::get(
      context, /*optLevel=*/3, "nvptx64-nvidia-cuda", getChip().name);
  auto module = gpu::GPUModuleOp::create(b, info.name, ArrayRef(target));
  kernels.symbols.insert(module);

  b.setInsertionPointToStart(module.getBody());
  LLVM::GlobalOp::create(b, LLVM::LLVMArrayType::get(b.getI8Type(), 0),
                         /*isConstant=*/false, LLVM::Linkage::External,
                         kSharedSymbol, Attribute(), kSharedAlignment,
                         static_cast<unsigned>(NVVM::NVVMMemorySpace::Shared));
  auto function = LLVM::LLVMFuncOp::create(
      b, info.name,
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(context),
                                  llvm::to_vector(body.getArgumentTypes())));
  function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                    b.getUnitAttr());
  function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                    b.getDenseI32ArrayAttr({info.maxThreads, 1, 1}));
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
}

LogicalResult KernelLaunch::finish(const KernelInfo &info,
                                   const LaunchGrid &grid,
                                   function_ref<void(Builder &)> emitBody) {
  const Chip &chip = getChip();
  auto [entry, isNew] = kernels.sharedBytes.try_emplace(info.name);
  if (isNew) {
    if (chip.hasDependentLaunch && !info.joinsLate)
      joinDependentLaunch(device);
    emitBody(device);
    LLVM::ReturnOp::create(device, ValueRange());
    entry->second = device.getSharedBytes();
    defineKernel(info);
  }

  int reserved = entry->second;
  int most = reserved + info.sharedBytesPerWarp * (info.maxThreads / kWarpSize);
  if (most > chip.sharedBytes)
    return host.emitError("kernel ")
           << info.name << " needs " << most << " bytes of shared memory, but "
           << chip.name << " has " << chip.sharedBytes;

  Int shared = grid.threads / kWarpSize * info.sharedBytesPerWarp + reserved;
  StringAttr name = host.getStringAttr(info.name);
  LaunchOp::create(host, SymbolRefAttr::get(name, FlatSymbolRefAttr::get(name)),
                   grid.blocks.getValue(), grid.threads.getValue(),
                   grid.cluster.getValue(), shared.getValue(), operands,
                   grid.cooperative,
                   chip.hasDependentLaunch && !grid.cooperative);
  return success();
}

} // namespace mlir::kx

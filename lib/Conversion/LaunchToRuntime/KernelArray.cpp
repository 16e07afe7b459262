//===- KernelArray.cpp - A module's array of KxKernel ---------------------===//

#include "KernelArray.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Emulator/Passes.h"
#include "Kx/Runtime/Calls.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::kx;
using namespace mlir::kx::host;

namespace {
/// What is absent is empty or null.
struct KernelCode {
  StringRef name, chip, ptx, cubin;
  LLVM::LLVMFuncOp hostEntry;
};
} // namespace

static FailureOr<KernelCode> findCode(LaunchOp launch, SymbolTable &symbols,
                                      Device device) {
  SymbolRefAttr kernel = launch.getKernel();
  Operation *container = symbols.lookup(kernel.getRootReference());
  KernelCode code{.name = kernel.getLeafReference().getValue()};
  auto readChip = [&](Attribute target) {
    if (auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(target))
      code.chip = nvvm.getChip();
  };

  if (device == Device::Emulate) {
    if (auto module = dyn_cast<gpu::GPUModuleOp>(container);
        module && module.getTargets())
      llvm::for_each(*module.getTargets(), readChip);
    code.hostEntry =
        symbols.lookup<LLVM::LLVMFuncOp>(getEmulatedKernelName(kernel));
    if (!code.hostEntry)
      return emitError(launch.getLoc())
             << kernel << " has no host code; run --kx-emulate-kernels first";
    return code;
  }

  if (auto binary = dyn_cast<gpu::BinaryOp>(container))
    for (auto object : binary.getObjects().getAsRange<gpu::ObjectAttr>()) {
      readChip(object.getTarget());
      bool isPtx = object.getFormat() == gpu::CompilationTarget::Assembly;
      (isPtx ? code.ptx : code.cubin) = object.getObject().getValue();
    }
  if (code.ptx.empty())
    return emitError(launch.getLoc())
           << kernel << " has no PTX; run --kx-compile-kernels first";
  return code;
}

/// The fields of a KxKernel, in order.
static SmallVector<Value> getFields(ImplicitLocOpBuilder &b,
                                    ModuleSymbols &symbols,
                                    const KernelCode &code) {
  static_assert(sizeof(KxKernel) == 8 * 8 && KX_KERNEL_VERSION == 1);
  Value null =
      LLVM::ZeroOp::create(b, LLVM::LLVMPointerType::get(b.getContext()));
  auto integer = [&](int64_t value) -> Value {
    return LLVM::ConstantOp::create(b, b.getI64Type(), value);
  };
  auto string = [&](StringRef bytes) -> Value {
    return LLVM::AddressOfOp::create(b, symbols.getString(bytes));
  };
  return {integer(KX_KERNEL_VERSION),
          string(code.name),
          string(code.chip),
          code.ptx.empty() ? null : string(code.ptx),
          code.cubin.empty() ? null : string(code.cubin),
          integer(code.cubin.size()),
          code.hostEntry ? LLVM::AddressOfOp::create(b, code.hostEntry) : null,
          null};
}

static LLVM::GlobalOp emitArray(ImplicitLocOpBuilder b, ModuleSymbols &symbols,
                                ArrayRef<KernelCode> codes) {
  Type i64 = b.getI64Type(), ptr = LLVM::LLVMPointerType::get(b.getContext());
  auto type = LLVM::LLVMArrayType::get(
      LLVM::LLVMStructType::getLiteral(
          b.getContext(), {i64, ptr, ptr, ptr, ptr, i64, ptr, ptr}),
      codes.size());
  auto array = symbols.add(LLVM::GlobalOp::create(
      b, type, /*isConstant=*/false, LLVM::Linkage::Internal, "kx.kernels",
      /*value=*/Attribute(), alignof(KxKernel)));

  b.createBlock(&array.getInitializerRegion());
  Value contents = LLVM::ZeroOp::create(b, type);
  for (auto [i, code] : llvm::enumerate(codes))
    for (auto [j, field] : llvm::enumerate(getFields(b, symbols, code)))
      contents = LLVM::InsertValueOp::create(
          b, contents, field, ArrayRef<int64_t>{int64_t(i), int64_t(j)});
  LLVM::ReturnOp::create(b, contents);
  return array;
}

static void emitDestructor(ImplicitLocOpBuilder b, ModuleOp module,
                           ModuleSymbols &symbols, LLVM::GlobalOp array,
                           int64_t count) {
  Type none = LLVM::LLVMVoidType::get(b.getContext());
  auto destructor = symbols.add(LLVM::LLVMFuncOp::create(
      b, "kx.release", LLVM::LLVMFunctionType::get(none, {}),
      LLVM::Linkage::Internal));
  b.setInsertionPointToStart(destructor.addEntryBlock(b));
  SmallVector<Value> arguments = {
      LLVM::AddressOfOp::create(b, array),
      LLVM::ConstantOp::create(b, b.getI64Type(), count)};
  LLVM::CallOp::create(b,
                       symbols.getFunction("kxReleaseKernels", none,
                                           TypeRange(ValueRange(arguments))),
                       arguments);
  LLVM::ReturnOp::create(b, ValueRange());

  constexpr int32_t kDefaultPriority = 65535;
  b.setInsertionPointToEnd(module.getBody());
  LLVM::GlobalDtorsOp::create(
      b, b.getArrayAttr({FlatSymbolRefAttr::get(destructor)}),
      b.getI32ArrayAttr({kDefaultPriority}),
      b.getArrayAttr({LLVM::ZeroAttr::get(b.getContext())}));
}

FailureOr<KernelArray>
KernelArray::emit(ModuleOp module, ModuleSymbols &symbols, Device device) {
  SmallVector<LaunchOp> launches;
  for (auto function : module.getOps<func::FuncOp>())
    function.walk([&](LaunchOp launch) { launches.push_back(launch); });

  KernelArray table;
  SmallVector<KernelCode> codes;
  for (LaunchOp launch : launches) {
    if (!table.positions.try_emplace(launch.getKernel(), codes.size()).second)
      continue;
    FailureOr<KernelCode> code = findCode(launch, symbols.table, device);
    if (failed(code))
      return failure();
    codes.push_back(*code);
  }
  if (!codes.empty()) {
    ImplicitLocOpBuilder b(module.getLoc(), module.getContext());
    table.array = emitArray(b, symbols, codes);
    emitDestructor(b, module, symbols, table.array, codes.size());
  }
  return table;
}

Value KernelArray::getEntry(AbiBuilder &b, SymbolRefAttr kernel) const {
  return b.advance(LLVM::AddressOfOp::create(b, array),
                   positions.at(kernel) * sizeof(KxKernel));
}

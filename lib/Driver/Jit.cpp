//===- Jit.cpp - Host code in this process's memory -----------------------===//

#include "Jit.h"
#include "HostCode.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::kx;
namespace orc = llvm::orc;

static constexpr StringLiteral kInitialize = "kx.initialize";
static constexpr StringLiteral kFinalize = "kx.finalize";

/// Resolves symbols in what this library links: the runtime, libm, libc and
/// libgcc. A search of the process would miss them under RTLD_LOCAL.
static llvm::Expected<orc::JITDylibSP> linkOwnLibraries(orc::LLJIT &engine) {
  static void *self = []() -> void * {
    Dl_info info;
    if (!dladdr(reinterpret_cast<void *>(&linkOwnLibraries), &info))
      return nullptr;
    return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  if (!self)
    return llvm::createStringError("the driver cannot find its own library");
  orc::JITDylib &libraries =
      engine.getExecutionSession().createBareJITDylib("libraries");
  libraries.addGenerator(std::make_unique<orc::DynamicLibrarySearchGenerator>(
      llvm::sys::DynamicLibrary(self),
      engine.getDataLayout().getGlobalPrefix()));
  return &libraries;
}

/// Replaces the module's list of constructors or destructors by a function that
/// calls them, since nothing else runs those of a loaded object.
static void gather(llvm::Module &module, StringRef list,
                   llvm::iterator_range<orc::CtorDtorIterator> entries,
                   StringRef name) {
  llvm::IRBuilder<> b(module.getContext());
  llvm::Function *function = llvm::Function::Create(
      llvm::FunctionType::get(b.getVoidTy(), /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, name, module);
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", function));
  for (orc::CtorDtorIterator::Element entry : entries)
    b.CreateCall(entry.Func);
  b.CreateRetVoid();
  if (llvm::GlobalVariable *variable = module.getNamedGlobal(list))
    variable->eraseFromParent();
}

FailureOr<std::string> Jit::compile(ModuleOp module, KxDevice device) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, context);
  if (!translated)
    return failure();
  prefixDefinitions(*translated);
  gather(*translated, "llvm.global_ctors", orc::getConstructors(*translated),
         kInitialize);
  gather(*translated, "llvm.global_dtors", orc::getDestructors(*translated),
         kFinalize);

  // For a GPU the host only launches, so its code serves any processor.
  llvm::Expected<orc::JITTargetMachineBuilder> host =
      device == KX_DEVICE_CUDA ? orc::JITTargetMachineBuilder(llvm::Triple(
                                     llvm::sys::getProcessTriple()))
                               : orc::JITTargetMachineBuilder::detectHost();
  llvm::Expected<std::string> object =
      host ? emitObject(*translated, *host, device) : host.takeError();
  if (!object)
    return emitError(module.getLoc())
           << "cannot compile the host code: " << toString(object.takeError());
  return std::move(*object);
}

Jit::Jit() = default;

Jit::~Jit() {
  if (finalize)
    finalize();
}

template <typename Pointer>
llvm::Error Jit::find(const Twine &symbol, Pointer &pointer) {
  auto address = engine->lookup(symbol.str());
  if (!address)
    return llvm::createStringError("cannot load the host code: " + errors +
                                   toString(address.takeError()));
  pointer = address->toPtr<Pointer>();
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<Jit>> Jit::load(StringRef object) {
  initializeHostTarget();
  std::unique_ptr<Jit> jit(new Jit);
  if (llvm::Error error = orc::LLJITBuilder()
                              .setPlatformSetUp(orc::setUpInactivePlatform)
                              .setProcessSymbolsJITDylibSetup(linkOwnLibraries)
                              .create()
                              .moveInto(jit->engine))
    return error;
  jit->engine->getExecutionSession().setErrorReporter(
      [&errors = jit->errors](llvm::Error error) {
        errors += toString(std::move(error)) + "; ";
      });
  if (llvm::Error error = jit->engine->addObjectFile(
          llvm::MemoryBuffer::getMemBufferCopy(object)))
    return error;
  void (*initialize)() = nullptr;
  if (llvm::Error error = jit->find(kInitialize, initialize))
    return error;
  initialize();
  if (llvm::Error error = jit->find(kFinalize, jit->finalize))
    return error;
  return jit;
}

llvm::Expected<Jit::Function> Jit::lookup(StringRef name) {
  Function function;
  if (llvm::Error error = find(kPublicPrefix + name, function.entry))
    return error;
  if (llvm::Error error = find(kPublicPrefix + name + "_query", function.query))
    return error;
  return function;
}

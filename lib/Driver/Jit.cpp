//===- Jit.cpp - Host code in this process's memory -----------------------===//

#include "Jit.h"
#include "HostCode.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::kx;
namespace orc = llvm::orc;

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

static llvm::Expected<std::unique_ptr<orc::LLJIT>>
createEngine(llvm::Module &module, KxDevice device) {
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  if (auto machine = prepareHostCode(module, *host, device); !machine)
    return machine.takeError();
  return orc::LLJITBuilder()
      .setJITTargetMachineBuilder(std::move(*host))
      .setProcessSymbolsJITDylibSetup(linkOwnLibraries)
      .create();
}

Jit::Jit() = default;

Jit::~Jit() {
  if (engine)
    llvm::consumeError(engine->deinitialize(engine->getMainJITDylib()));
}

std::unique_ptr<Jit> Jit::create(ModuleOp module, KxDevice device) {
  auto context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, *context);
  if (!translated)
    return nullptr;
  prefixDefinitions(*translated);

  std::unique_ptr<Jit> jit(new Jit);
  auto fail = [&](llvm::Error error) {
    emitError(module.getLoc()) << "cannot load the host code: " << jit->errors
                               << toString(std::move(error));
    return nullptr;
  };
  if (llvm::Error error =
          createEngine(*translated, device).moveInto(jit->engine))
    return fail(std::move(error));
  orc::LLJIT &engine = *jit->engine;
  engine.getExecutionSession().setErrorReporter(
      [&errors = jit->errors](llvm::Error error) {
        errors += toString(std::move(error)) + "; ";
      });
  if (llvm::Error error =
          engine.addIRModule({std::move(translated), std::move(context)}))
    return fail(std::move(error));
  if (llvm::Error error = engine.initialize(engine.getMainJITDylib()))
    return fail(std::move(error));
  return jit;
}

FailureOr<Jit::Function> Jit::lookup(StringRef name, Location loc) {
  auto refuse = [&](llvm::Error error) -> LogicalResult {
    return emitError(loc) << "cannot load @" << name << ": " << errors
                          << toString(std::move(error));
  };
  auto entry = engine->lookup((kPublicPrefix + name).str());
  if (!entry)
    return refuse(entry.takeError());
  auto query = engine->lookup((kPublicPrefix + name + "_query").str());
  if (!query)
    return refuse(query.takeError());
  return Function{entry->toPtr<KxEntry>(), query->toPtr<KxQuery>()};
}

//===- Jit.cpp - Host code in this process's memory -----------------------===//

#include "Jit.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

#include <dlfcn.h>
#include <mutex>

using namespace mlir;
using namespace mlir::kx;
namespace orc = llvm::orc;

/// Keeps a user's @memcpy or @sqrt apart from the C library's.
constexpr StringLiteral kPublicPrefix = "kx.public.";

/// Only the CPU's code does the arithmetic. For a GPU the host just launches,
/// and the emulator's kernels are too long to be worth optimising.
static void optimize(llvm::Module &module, llvm::TargetMachine &machine,
                     KxDevice device) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraphs;
  llvm::ModuleAnalysisManager modules;
  // The loops that matter are unrolled already, and the others are many.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = false;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);

  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(
      passes,
      device == KX_DEVICE_CPU ? "default<O2>" : "function(early-cse,adce)"));
  if (device != KX_DEVICE_EMULATE)
    passes.run(module, modules);
}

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
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  host->setCodeGenOptLevel(device == KX_DEVICE_CPU
                               ? llvm::CodeGenOptLevel::Default
                               : llvm::CodeGenOptLevel::None);
  auto machine = host->createTargetMachine();
  if (!machine)
    return machine.takeError();
  module.setTargetTriple((*machine)->getTargetTriple());
  module.setDataLayout((*machine)->createDataLayout());
  optimize(module, **machine, device);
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
  for (llvm::GlobalObject &object : translated->global_objects())
    if (!object.isDeclaration() && !object.hasAppendingLinkage())
      object.setName(kPublicPrefix + object.getName());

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

void *Jit::lookup(const Twine &name, Location loc) {
  auto address = engine->lookup((kPublicPrefix + name).str());
  if (address)
    return address->toPtr<void *>();
  emitError(loc) << "cannot load @" << name << ": " << errors
                 << toString(address.takeError());
  return nullptr;
}

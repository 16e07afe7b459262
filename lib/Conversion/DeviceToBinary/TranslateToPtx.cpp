//===- TranslateToPtx.cpp - A gpu.module through LLVM's NVPTX back end ----===//

#include "Ptx.h"

#include "Kx/Conversion/LLVMPasses.h"

#include "mlir/Target/LLVM/ModuleToObject.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace mlir;

static bool storesAsynchronously(Operation *module) {
  return module
      ->walk([](LLVM::InlineAsmOp op) {
        return op.getAsmString().contains("st.async") ? WalkResult::interrupt()
                                                      : WalkResult::advance();
      })
      .wasInterrupted();
}

/// The oldest ISA that has the chip and the module's instructions, so that old
/// drivers load the code. Every driver that the runtime accepts reads 8.0.
static StringRef getIsaFeature(Operation *module, StringRef chip) {
  return llvm::StringSwitch<StringRef>(chip)
      .Cases({"sm_80", "sm_86", "sm_87", "sm_89", "sm_90", "sm_90a"},
             storesAsynchronously(module) ? "+ptx81" : "+ptx80")
      .Cases({"sm_100", "sm_100a"}, "+ptx86")
      .Cases({"sm_120", "sm_120a"}, "+ptx87")
      .Cases({"sm_103", "sm_103a", "sm_121", "sm_121a"}, "+ptx88")
      .Cases({"sm_88", "sm_110", "sm_110a"}, "+ptx90")
      .Default("");
}

static std::unique_ptr<llvm::TargetMachine>
createTargetMachine(StringRef chip, StringRef features) {
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);

  // Kernels round where they say so: only an explicit fma is fused.
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;

  // LLVM offers 32-bit shared pointers only as a process-wide flag. The
  // constructor alone reads it, so other users of LLVM get their value back.
  auto &shortPointers = *static_cast<llvm::cl::opt<bool> *>(
      llvm::cl::getRegisteredOptions().lookup("nvptx-short-ptr"));
  bool saved = shortPointers;
  shortPointers = true;
  std::unique_ptr<llvm::TargetMachine> machine(target->createTargetMachine(
      triple, chip, features, options, std::nullopt));
  shortPointers = saved;
  return machine;
}

namespace {
/// These passes of the back end take a quarter of its time, and find nothing in
/// addresses that an emitter has already stepped.
struct SkippedPasses : llvm::OptPassGate {
  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef name, StringRef) const override {
    return name != "slsr" && name != "nary-reassociate";
  }
};
} // namespace

FailureOr<std::string> kx::translateToPtx(Operation *module, StringRef chip) {
  StringRef isa = getIsaFeature(module, chip);
  if (isa.empty())
    return emitError(module->getLoc())
           << "cannot emit PTX for the chip '" << chip << "'";
  std::unique_ptr<llvm::TargetMachine> machine = createTargetMachine(chip, isa);

  SkippedPasses skipped;
  llvm::LLVMContext context;
  context.setOptPassGate(skipped);
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, context);
  if (!translated)
    return failure();
  translated->setTargetTriple(machine->getTargetTriple());
  translated->setDataLayout(machine->createDataLayout());
  // Emitters unroll and schedule by themselves, and ptxas optimises again, so a
  // clean-up in about linear time is all that is wanted here.
  runLLVMPasses(
      *translated, *machine,
      "always-inline,function(sroa,early-cse,instsimplify,simplifycfg,adce)");

  auto ptx = LLVM::ModuleToObject::translateModuleToISA(
      *translated, *machine, [&] { return emitError(module->getLoc()); });
  if (failed(ptx))
    return failure();
  return std::string(*ptx);
}

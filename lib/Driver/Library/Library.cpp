//===- Library.cpp - A program as a shared library and a header -----------===//
//
// A plan suits one chip, so the program is compiled once for each, to an object
// of its own. The system's C compiler adds the interface, and links.
//
//===----------------------------------------------------------------------===//

#include "Library.h"

#include "CInterface.h"
#include "HostCode.h"

#include "Kx/Conversion/WriteFile.h"
#include "Kx/Runtime/Runtime.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>

namespace sys = llvm::sys;

namespace mlir::kx::library {

static LogicalResult check(llvm::Error error, Location loc) {
  if (error)
    return emitError(loc) << "cannot write the library: "
                          << toString(std::move(error));
  return success();
}

/// Gives the functions the names that the interface expects, and hides the
/// rest.
static void renameSymbols(llvm::Module &module, ArrayRef<Signature> functions,
                          size_t chip) {
  prefixDefinitions(module);
  for (llvm::GlobalObject &object : module.global_objects())
    if (!object.isDeclaration() && object.hasExternalLinkage())
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
  for (auto [index, signature] : llvm::enumerate(functions))
    for (const char *suffix : {"", "_query"}) {
      llvm::Function *function = module.getFunction(
          (kPublicPrefix + signature.name.getValue() + suffix).str());
      function->setName(CInterface::getEntryName(chip, index) + suffix);
      function->setLinkage(llvm::GlobalValue::ExternalLinkage);
      function->setVisibility(llvm::GlobalValue::HiddenVisibility);
    }
}

/// The object runs on any processor of this machine's architecture.
static LogicalResult writeObject(ModuleOp source, ArrayRef<Signature> functions,
                                 const Options &options, size_t chip,
                                 StringRef path) {
  OwningOpRef<ModuleOp> module = source.clone();
  if (failed(lowerToLLVM(*module, options)))
    return failure();
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(*module, context);
  if (!translated)
    return failure();
  renameSymbols(*translated, functions, chip);

  llvm::Expected<std::string> object = emitObject(
      *translated,
      llvm::orc::JITTargetMachineBuilder(llvm::Triple(sys::getProcessTriple())),
      options.device);
  return check(object ? writeFile(path, *object) : object.takeError(),
               source.getLoc());
}

/// The library looks for the runtime beside itself, and then where it is now.
static LogicalResult link(ArrayRef<std::string> inputs, StringRef output,
                          Location loc) {
  std::string name = sys::Process::GetEnv("CC").value_or("cc");
  llvm::ErrorOr<std::string> compiler = sys::findProgramByName(name);
  Dl_info runtime;
  SmallString<128> folder;
  if (!compiler)
    return emitError(loc) << "cannot link the library: the C compiler '" << name
                          << "' was not found; install one, or name it in CC";
  if (!dladdr(reinterpret_cast<void *>(&kxInitContext), &runtime) ||
      sys::fs::real_path(sys::path::parent_path(runtime.dli_fname), folder))
    return emitError(loc)
           << "cannot link the library: libKxRuntime.so was not found";

  SmallVector<StringRef> command{*compiler, "-shared", "-fPIC",
                                 "-O2",     "-o",      output};
  llvm::append_range(command, inputs);
  command.append(
      {"-L", folder, "-lKxRuntime", "-lm", "-Xlinker", "--no-undefined"});
  for (StringRef place : {StringRef("$ORIGIN"), folder.str()})
    command.append({"-Xlinker", "-rpath", "-Xlinker", place});
  std::string log = (output + ".log").str(), cause;
  if (sys::ExecuteAndWait(*compiler, command, /*Env=*/std::nullopt,
                          {StringRef(), StringRef(log), StringRef(log)},
                          /*SecondsToWait=*/0, /*MemoryLimit=*/0, &cause) == 0)
    return success();
  auto report = llvm::MemoryBuffer::getFile(log);
  return emitError(loc) << "cannot link the library: " << *compiler
                        << " failed: " << cause
                        << (report ? (*report)->getBuffer().rtrim() : "");
}

LogicalResult write(ModuleOp module, const Options &options, StringRef path) {
  Location loc = UnknownLoc::get(module.getContext());
  StringRef name = sys::path::filename(path);
  if (!name.consume_front("lib") || !name.consume_back(".so"))
    return emitError(loc) << "the library must be called libNAME.so, but is '"
                          << path << "'";
  SmallVector<Signature> functions = getSignatures(module);
  if (functions.empty())
    return emitError(loc) << "the program has no public function";
  SmallVector<StringRef> chips;
  StringRef(options.chip).split(chips, ',');
  if (chips.size() > 1 && options.device != KX_DEVICE_CUDA)
    return emitError(loc) << "only a library for cuda can hold several chips";
  FailureOr<CInterface> interface =
      CInterface::create(name, functions, options.device, chips, loc);
  if (failed(interface))
    return failure();

  // Beside the library, so that finished files can be renamed into place.
  SmallString<128> library(path);
  std::string work;
  auto succeeds = [&](std::error_code error) {
    return !error || succeeded(check(llvm::createFileError(path, error), loc));
  };
  if (!succeeds(sys::fs::make_absolute(library)) ||
      failed(check(createUniqueFolder(library + ".tmp").moveInto(work), loc)))
    return failure();
  llvm::scope_exit removeWork([&] { (void)sys::fs::remove_directories(work); });
  auto locate = [&](const Twine &file) { return (work + "/" + file).str(); };

  SmallVector<std::string> inputs;
  for (auto [index, chip] : llvm::enumerate(chips)) {
    Options single = options;
    single.chip = chip;
    inputs.push_back(locate(Twine(index) + ".o"));
    if (failed(writeObject(module, functions, single, index, inputs.back())))
      return failure();
  }
  inputs.push_back(locate("interface.c"));
  std::string source, declarations;
  llvm::raw_string_ostream sourceStream(source), headerStream(declarations);
  interface->printSource(sourceStream);
  interface->printHeader(headerStream);
  if (failed(check(writeFile(inputs.back(), source), loc)) ||
      failed(check(writeFile(locate("header"), declarations), loc)) ||
      failed(link(inputs, locate("library"), loc)))
    return failure();

  std::string header =
      (sys::path::parent_path(library) + "/" + name + ".h").str();
  for (StringRef target : {library.str(), StringRef(header)})
    if (sys::fs::exists(target) && !sys::fs::is_regular_file(target))
      return emitError(loc)
             << "cannot write the library: " << target << " is not a file";
  return success(succeeds(sys::fs::rename(locate("library"), library)) &&
                 succeeds(sys::fs::rename(locate("header"), header)));
}

} // namespace mlir::kx::library

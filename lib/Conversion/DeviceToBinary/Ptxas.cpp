//===- Ptxas.cpp - Find and run NVIDIA's assembler ------------------------===//

#include "Ptx.h"

#include "Kx/Conversion/Passes.h"
#include "Kx/Conversion/WriteFile.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace mlir;
namespace sys = llvm::sys;

std::optional<std::string> kx::findPtxas() {
  if (auto onPath = sys::findProgramByName("ptxas"))
    return *onPath;
  std::string bin =
      sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda") + "/bin";
  if (auto inToolkit = sys::findProgramByName("ptxas", {bin}))
    return *inToolkit;
  return std::nullopt;
}

/// Empty if the file cannot be read.
static std::string readFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  return buffer ? (*buffer)->getBuffer().str() : "";
}

FailureOr<kx::Assembled> kx::assemblePtx(StringRef ptxas, StringRef ptx,
                                         StringRef chip, Location loc) {
  SmallString<128> temporaries;
  sys::path::system_temp_directory(/*erasedOnReboot=*/true, temporaries);
  std::string folder;
  if (llvm::Error error =
          createUniqueFolder(temporaries + "/kx-").moveInto(folder))
    return emitError(loc) << "cannot create a temporary folder for ptxas: "
                          << toString(std::move(error));
  llvm::scope_exit removeFolder(
      [&] { (void)sys::fs::remove_directories(folder); });
  std::string input = folder + "/kernel.ptx";
  std::string output = folder + "/kernel.cubin";
  std::string log = folder + "/report.txt";
  if (llvm::Error error = writeFile(input, ptx))
    return emitError(loc) << "cannot write " << toString(std::move(error));

  std::string failure;
  int status = sys::ExecuteAndWait(
      ptxas, {ptxas, "-v", "--gpu-name", chip, input, "-o", output},
      /*Env=*/std::nullopt, {StringRef(), StringRef(log), StringRef(log)},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &failure);
  Assembled result{readFile(output), readFile(log)};
  StringRef report = StringRef(result.report).rtrim();
  if (status != 0 || result.cubin.empty())
    return emitError(loc) << ptxas << " failed for " << chip << " with status "
                          << status << ": " << failure << report;
  // These "infos" mean that setmaxnreg was ignored or wgmma serialised.
  if (report.contains("(C75"))
    return emitError(loc) << "ptxas did not keep the kernel's schedule: "
                          << report;
  return result;
}

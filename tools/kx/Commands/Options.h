//===- Options.h - The command line -----------------------------*- C++ -*-===//

#ifndef KX_TOOLS_KX_COMMANDS_OPTIONS_H
#define KX_TOOLS_KX_COMMANDS_OPTIONS_H

#include "Kx/Runtime/Abi.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace kx {

struct Options {
  std::string command;
  std::vector<std::string> operands, outputs;
  /// Nothing stands for `auto`.
  std::optional<KxDevice> device;
  std::optional<KxType> dtype;
  std::string chip, gemm, precision, entry, tuningDb;
  std::string mode;
  std::optional<double> rcond;
  /// For a regression: the column to fit, and once the table is read, the names
  /// of the entries of X.
  std::string target;
  std::vector<std::string> coefficients;
  bool intercept, positive, pivot, upper, autotune, check, time, explain;
};

/// Exits after --help and --version.
llvm::Expected<Options> parseOptions(int argc, char **argv);

} // namespace kx

#endif // KX_TOOLS_KX_COMMANDS_OPTIONS_H

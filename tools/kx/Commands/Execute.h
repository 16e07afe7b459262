//===- Execute.h - Compile a program, and run it on host arrays -*- C++ -*-===//

#ifndef KX_TOOLS_KX_COMMANDS_EXECUTE_H
#define KX_TOOLS_KX_COMMANDS_EXECUTE_H

#include "Array.h"
#include "Options.h"

#include "Kx/Driver/Driver.h"

namespace kx {

/// May change the inputs, once the function's own types for them are known.
using PrepareFn = llvm::function_ref<llvm::Error(llvm::ArrayRef<KxArrayType>)>;

/// Runs `source` where the options say, and prints what they ask for. Returns
/// the function's results or, if it has none, its arguments as it left them.
/// The options' output paths are checked against those before the run, but
/// for the results whose numbers are `unwritten`.
llvm::Expected<std::vector<Array>>
execute(llvm::StringRef source, llvm::StringRef sourceName,
        llvm::ArrayRef<Array> inputs, const Options &options,
        llvm::ArrayRef<size_t> unwritten = {}, PrepareFn prepare = nullptr);

} // namespace kx

#endif // KX_TOOLS_KX_COMMANDS_EXECUTE_H

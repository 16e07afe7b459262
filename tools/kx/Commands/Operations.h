//===- Operations.h - The commands that write their own program -*- C++ -*-===//

#ifndef KX_TOOLS_KX_COMMANDS_OPERATIONS_H
#define KX_TOOLS_KX_COMMANDS_OPERATIONS_H

#include "Array.h"
#include "Options.h"

#include "Kx/Driver/Driver.h"

namespace kx {

using Operation = llvm::Error(llvm::MutableArrayRef<Array> inputs,
                              const Options &options);

Operation runGeqrf, runLstsq, runMatmul, runQr;
/// eigh, eigvalsh, svd or svdvals.
Operation runSpectral;
/// The op of the dialect that the command names, with no attributes.
Operation runOp;

/// The names of the inputs or the outputs of a recipe's `ops`. None if there is
/// no such recipe.
std::vector<std::string> getArrayNames(const std::string &ops, bool outputs);
/// i32 for each input that must have it, and some float for the others.
std::vector<KxArrayType> getInputKinds(const std::string &ops);

} // namespace kx

#endif // KX_TOOLS_KX_COMMANDS_OPERATIONS_H

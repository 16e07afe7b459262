//===- Commands.h - What each command does ----------------------*- C++ -*-===//

#ifndef KX_TOOLS_KX_COMMANDS_COMMANDS_H
#define KX_TOOLS_KX_COMMANDS_COMMANDS_H

#include "Options.h"

namespace kx {

llvm::Error runCommand(Options options);

} // namespace kx

#endif // KX_TOOLS_KX_COMMANDS_COMMANDS_H

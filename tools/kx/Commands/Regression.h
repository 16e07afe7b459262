//===- Regression.h - A column fitted to the others -------------*- C++ -*-===//

#ifndef KX_TOOLS_KX_COMMANDS_REGRESSION_H
#define KX_TOOLS_KX_COMMANDS_REGRESSION_H

#include "Array.h"
#include "Options.h"

namespace kx {

/// A and b for `lstsq --target`. Gives `options` the names of the coefficients,
/// and the table's name for b too.
llvm::Expected<std::vector<Array>> loadRegression(Options &options);

} // namespace kx

#endif // KX_TOOLS_KX_COMMANDS_REGRESSION_H

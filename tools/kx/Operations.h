//===- Operations.h - The commands that write their own program -*- C++ -*-===//

#ifndef KX_TOOLS_KX_OPERATIONS_H
#define KX_TOOLS_KX_OPERATIONS_H

#include "Array.h"
#include "Options.h"

namespace kx {

using Operation = llvm::Error(llvm::MutableArrayRef<Array> inputs,
                              const Options &options);

Operation runGeqrf, runLstsq, runMatmul, runQr;

} // namespace kx

#endif // KX_TOOLS_KX_OPERATIONS_H

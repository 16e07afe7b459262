//===- Epilogue.h - The reference of a matmul's epilogue --------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_KXTOLOOPS_EPILOGUE_H
#define KX_LIB_CONVERSION_KXTOLOOPS_EPILOGUE_H

#include "Kx/Dialect/Kx.h"
#include "LoopBuilder.h"

namespace mlir::kx::loops {

/// What `op` makes of the `sum` for one element of D.
Number applyEpilogue(LoopBuilder &b, MatmulOp op, ValueRange batch, Int row,
                     Int column, Number sum);

} // namespace mlir::kx::loops

#endif // KX_LIB_CONVERSION_KXTOLOOPS_EPILOGUE_H

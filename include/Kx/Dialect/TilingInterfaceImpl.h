//===- TilingInterfaceImpl.h - Tiles and result shapes ----------*- C++ -*-===//

#ifndef KX_DIALECT_TILINGINTERFACEIMPL_H
#define KX_DIALECT_TILINGINTERFACEIMPL_H

namespace mlir {
class DialectRegistry;

namespace kx {

/// Gives the public ops `TilingInterface`, whose loops are the batch
/// dimensions, and `ReifyRankedShapedTypeOpInterface`.
void registerTilingInterfaceExternalModels(DialectRegistry &registry);

} // namespace kx
} // namespace mlir

#endif // KX_DIALECT_TILINGINTERFACEIMPL_H

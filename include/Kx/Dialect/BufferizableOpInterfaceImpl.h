//===- BufferizableOpInterfaceImpl.h - Public ops on buffers ----*- C++ -*-===//

#ifndef KX_DIALECT_BUFFERIZABLEOPINTERFACEIMPL_H
#define KX_DIALECT_BUFFERIZABLEOPINTERFACEIMPL_H

namespace mlir {
class DialectRegistry;

namespace kx {
void registerBufferizableOpInterfaceExternalModels(DialectRegistry &registry);
} // namespace kx
} // namespace mlir

#endif // KX_DIALECT_BUFFERIZABLEOPINTERFACEIMPL_H

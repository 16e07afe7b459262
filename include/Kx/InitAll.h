//===- InitAll.h - Registers all that Kx needs ------------------*- C++ -*-===//

#ifndef KX_INITALL_H
#define KX_INITALL_H

namespace mlir {
class DialectRegistry;

namespace kx {

/// Adds the kx dialect, the dialects that its passes read or write, and their
/// interface models.
void registerKxDialects(DialectRegistry &registry);

/// Makes Kx's passes and pipelines known to the command line.
void registerKxPasses();

} // namespace kx
} // namespace mlir

#endif // KX_INITALL_H

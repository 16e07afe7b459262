//===- InitAll.h - Registers all that Kx needs ------------------*- C++ -*-===//

#ifndef KX_INITALL_H
#define KX_INITALL_H

namespace mlir {
class DialectRegistry;

namespace kx {

/// Adds the kx dialect, the dialects that its passes read or write, their
/// interface models, and the translations to LLVM IR.
void registerKxDialects(DialectRegistry &registry);

/// Makes Kx's passes and pipelines known by name. A second call does nothing.
void registerKxPasses();

/// Both of these: all that a host compiler needs.
void registerKx(DialectRegistry &registry);

} // namespace kx
} // namespace mlir

#endif // KX_INITALL_H

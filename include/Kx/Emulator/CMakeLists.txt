set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name KxEmulator)
kx_add_generated_headers(KxEmulatorIncGen)

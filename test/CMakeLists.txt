find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(KX_LIT NAMES lit lit.py llvm-lit REQUIRED
  HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_TOOLS_BINARY_DIR}/../build/utils/lit)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
set(lit_command ${KX_LIT} -sv --show-unsupported ${CMAKE_CURRENT_BINARY_DIR})

add_custom_target(check-kx-lit
  COMMAND ${lit_command}
  COMMENT "Running the lit tests"
  USES_TERMINAL)
add_dependencies(check-kx-lit kx-opt)
add_test(NAME lit COMMAND ${lit_command})

add_subdirectory(Runtime)
add_subdirectory(Emulator)

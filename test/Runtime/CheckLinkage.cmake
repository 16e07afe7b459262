# Fails unless LIBRARY exports only kx* symbols, and links neither LLVM nor CUDA.

execute_process(COMMAND ${NM} -D --defined-only ${LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "[^\n]* kx[A-Za-z0-9_]+\n" "" others "${symbols}")
if(NOT symbols MATCHES " kxLaunch\n" OR NOT others STREQUAL "")
  message(FATAL_ERROR "${LIBRARY} has the wrong exports:\n${symbols}")
endif()

execute_process(COMMAND ${OBJDUMP} -p ${LIBRARY}
  OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
if(headers MATCHES "NEEDED +(lib(LLVM|MLIR|cu)[^\n]*)")
  message(FATAL_ERROR "${LIBRARY} links ${CMAKE_MATCH_1}")
endif()

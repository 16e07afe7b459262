kx_add_library(KxCAPIObjects Dialect.cpp ExecutionEngine.cpp Pipelines.cpp INTERNAL)
target_include_directories(KxCAPIObjects PRIVATE ../Driver)

# The shared MLIR lacks MLIR's own C API, so this library brings the core of it.
add_library(KxCAPI SHARED $<TARGET_OBJECTS:KxCAPIObjects>)
target_link_libraries(KxCAPI
  PUBLIC KxRuntime
  PRIVATE KxDriverCore MLIR LLVM ${CMAKE_DL_LIBS}
    -Wl,--whole-archive $<TARGET_FILE:MLIRCAPIIR> -Wl,--no-whole-archive)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
set_target_properties(KxCAPI PROPERTIES LINK_DEPENDS ${exports})
target_link_options(KxCAPI PRIVATE
  LINKER:--version-script=${exports} LINKER:--no-as-needed,--no-undefined)
kx_export(KxCAPI)

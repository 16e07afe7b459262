kx_add_library(KxDriverCore Driver.cpp Jit.cpp LINK KxInitAll)

# kx_add_driver(<target> [EXCLUDE_FROM_ALL])
# A libKxDriver.so that has yet to choose its MLIR.
function(kx_add_driver target)
  add_library(${target} SHARED ${ARGN} $<TARGET_OBJECTS:KxDriverCore>)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME KxDriver LINK_DEPENDS ${exports})
  # Compiled code calls the runtime, libm and libgcc; the driver itself may not.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:--no-as-needed)
  target_link_libraries(${target} PRIVATE KxInitAll KxRuntime ${CMAKE_DL_LIBS})
endfunction()

kx_add_driver(KxDriver)
target_link_libraries(KxDriver PRIVATE MLIR LLVM)

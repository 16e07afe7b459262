# The driver for hosts that have no LLVM.
kx_add_driver(KxDriverStatic EXCLUDE_FROM_ALL $<TARGET_OBJECTS:KxArc4Random>)
target_link_options(KxDriverStatic PRIVATE
  LINKER:--gc-sections,--no-undefined,--strip-all)
set_target_properties(KxDriverStatic PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/static
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH OFF)

# The imported static targets name the shared libLLVM and z3, so the linker picks
# from the archives themselves. GNU ld needs them after all of Kx's, which only
# this variable of the folder achieves.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
list(JOIN archives "\" \"" archives)
string(PREPEND CMAKE_CXX_STANDARD_LIBRARIES
  "-Wl,--start-group \"${archives}\" -Wl,--end-group ")
target_link_libraries(KxDriverStatic PRIVATE
  $<TARGET_NAME_IF_EXISTS:ZLIB::ZLIB>
  $<TARGET_NAME_IF_EXISTS:zstd::libzstd_shared>)

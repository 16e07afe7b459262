# The compiler stays behind the driver's C interface, so that a bundle holds one
# MLIR. The helpers that kx takes from LLVM are hidden from the driver's LLVM.
find_package(ZLIB REQUIRED)
add_executable(kx
  Array.cpp
  CheckLstsq.cpp
  CheckMatmul.cpp
  CheckQr.cpp
  Commands.cpp
  Compile.cpp
  Execute.cpp
  Files.cpp
  Input.cpp
  Main.cpp
  MatrixMarket.cpp
  Npy.cpp
  Operations.cpp
  Options.cpp
  Results.cpp)
# The bundle and the wheel copy it, so its search path has no padding, which would
# name the working directory.
set_target_properties(kx PROPERTIES CXX_VISIBILITY_PRESET hidden
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/${bin_to_lib}")
target_compile_definitions(kx PRIVATE KX_VERSION="${PROJECT_VERSION}")
target_compile_options(kx PRIVATE -fno-exceptions -fno-rtti)
target_precompile_headers(kx PRIVATE
  <llvm/ADT/StringExtras.h>
  <llvm/Support/Error.h>
  <llvm/Support/FormatVariadic.h>)
target_link_options(kx PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
target_link_libraries(kx PRIVATE KxArc4Random KxDriver KxRuntime LLVMSupport ZLIB::ZLIB)
install(TARGETS kx EXPORT KxTargets)

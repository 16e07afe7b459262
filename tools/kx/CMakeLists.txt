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
  Main.cpp
  MatrixMarket.cpp
  Npy.cpp
  Operations.cpp
  Options.cpp
  Results.cpp)
set_target_properties(kx PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(kx PRIVATE KX_VERSION="${PROJECT_VERSION}")
target_compile_options(kx PRIVATE -fno-exceptions -fno-rtti)
target_precompile_headers(kx PRIVATE
  <llvm/ADT/StringExtras.h>
  <llvm/Support/Error.h>
  <llvm/Support/FormatVariadic.h>)
target_link_options(kx PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
target_link_libraries(kx PRIVATE KxDriver KxRuntime LLVMSupport ZLIB::ZLIB)
install(TARGETS kx EXPORT KxTargets)

# The file formats and the checks, which a test's program takes too.
find_package(ZLIB REQUIRED)
find_library(KX_LIBCSV csv REQUIRED)
add_library(KxArrays OBJECT
  Array.cpp
  Checks/CheckLstsq.cpp
  Checks/CheckMatmul.cpp
  Checks/CheckPivots.cpp
  Checks/CheckQr.cpp
  Checks/CheckR.cpp
  Checks/CheckSpectra.cpp
  Checks/ForwardError.cpp
  Checks/Gates.cpp
  Checks/RowWeights.cpp
  Files/Files.cpp
  Files/Input.cpp
  Files/MatrixMarket.cpp
  Files/Npy.cpp
  Files/Numbers.cpp
  Files/Records.cpp
  Files/Table.cpp)
set_target_properties(KxArrays PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_options(KxArrays PUBLIC -fno-exceptions -fno-rtti)
target_include_directories(KxArrays PUBLIC .)
target_precompile_headers(KxArrays PUBLIC
  <llvm/ADT/StringExtras.h>
  <llvm/Support/Error.h>
  <llvm/Support/FormatVariadic.h>)
target_link_libraries(KxArrays PUBLIC KxRuntime LLVMSupport ZLIB::ZLIB ${KX_LIBCSV})

# The compiler stays behind the driver's C interface, so that a bundle holds one
# MLIR. The helpers that kx takes from LLVM are hidden from the driver's LLVM.
add_executable(kx
  Commands/Commands.cpp
  Commands/Compile.cpp
  Commands/Convert.cpp
  Commands/Execute.cpp
  Commands/Faults.cpp
  Commands/Operations.cpp
  Commands/Options.cpp
  Commands/Regression.cpp
  Commands/Results.cpp
  Main.cpp)
# The bundle and the wheel copy it, so its search path has no padding, which would
# name the working directory.
set_target_properties(kx PROPERTIES CXX_VISIBILITY_PRESET hidden
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/${bin_to_lib}")
target_compile_definitions(kx PRIVATE KX_VERSION="${PROJECT_VERSION}")
target_link_options(kx PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
target_link_libraries(kx PRIVATE KxArc4Random KxDriver KxArrays)
kx_join_sources(kx KxArrays)
install(TARGETS kx EXPORT KxTargets)

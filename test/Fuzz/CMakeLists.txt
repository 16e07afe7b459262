# EndToEnd/command/test_fuzz.py runs it, and skips it where there is no libFuzzer.
kx_has_sanitizers(KX_HAS_LIBFUZZER fuzzer-no-link,address,undefined)
if(NOT KX_HAS_LIBFUZZER)
  return()
endif()

find_package(ZLIB REQUIRED)
set(command ${PROJECT_SOURCE_DIR}/tools/kx)
add_executable(kx-fuzz-files
  FuzzFiles.cpp
  ${command}/Array.cpp
  ${command}/Files/Files.cpp
  ${command}/Files/Input.cpp
  ${command}/Files/MatrixMarket.cpp
  ${command}/Files/Npy.cpp
  ${command}/Files/Numbers.cpp
  ${command}/Files/Records.cpp
  ${command}/Files/Table.cpp
  ${PROJECT_SOURCE_DIR}/lib/Runtime/TuningFile.cpp)
kx_join_sources(kx-fuzz-files)
kx_sanitize(kx-fuzz-files fuzzer,address,undefined)
target_compile_options(kx-fuzz-files PRIVATE -fno-rtti -fno-sanitize=vptr)
target_include_directories(kx-fuzz-files PRIVATE ${command})
target_link_libraries(kx-fuzz-files PRIVATE KxRuntime LLVMSupport ZLIB::ZLIB ${KX_LIBCSV})

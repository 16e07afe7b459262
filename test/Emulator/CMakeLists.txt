find_package(GTest REQUIRED)

add_executable(kx-emulator-test
  ArithmeticTest.cpp
  CompiledKernelTest.cpp
  MemoryTest.cpp
  SynchronizationTest.cpp
  WarpTest.cpp)
target_compile_options(kx-emulator-test PRIVATE -O0)
target_compile_definitions(kx-emulator-test PRIVATE
  KX_KERNELS_FILE="${CMAKE_CURRENT_SOURCE_DIR}/Inputs/kernels.mlir")
target_link_libraries(kx-emulator-test PRIVATE
  KxEmulator KxRuntime MLIR LLVM GTest::gmock GTest::gtest_main)
add_test(NAME emulator COMMAND kx-emulator-test)

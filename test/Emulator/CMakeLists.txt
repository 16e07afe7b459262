find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(KxEmulatorTests
  ArithmeticTest.cpp
  CompiledKernelTest.cpp
  MemoryTest.cpp
  SynchronizationTest.cpp
  WarpTest.cpp)
kx_join_sources(KxEmulatorTests)
set_target_properties(KxEmulatorTests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(KxEmulatorTests PRIVATE -O0)
target_compile_definitions(KxEmulatorTests PRIVATE
  KX_KERNELS_FILE="${CMAKE_CURRENT_SOURCE_DIR}/Inputs/kernels.mlir")
target_link_libraries(KxEmulatorTests PRIVATE
  KxEmulator KxRuntime MLIR LLVM GTest::gmock GTest::gtest_main)
gtest_discover_tests(KxEmulatorTests
  TEST_PREFIX Emulator. DISCOVERY_MODE PRE_TEST)

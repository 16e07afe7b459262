# The runtime's unit tests. They need no GPU: dlopen returns a library that is
# already loaded under the soname that it asks for, here a fake.

find_package(GTest REQUIRED)
include(GoogleTest)
include_directories(${PROJECT_SOURCE_DIR}/lib/Runtime)
add_compile_options(-O0)

# Each has a folder of its own, where no other program looks for libraries.
function(kx_add_fake_library target name version)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${target})
endfunction()

kx_add_fake_library(KxFakeDriver cuda 1 FakeDriver.cpp)
kx_add_fake_library(KxFakeLt cublasLt 13 FakeLt.cpp)
kx_add_fake_library(KxHollowDriver cuda 1 Hollow.cpp)
kx_add_fake_library(KxHollowLt cublasLt 13 Hollow.cpp)
target_link_libraries(KxFakeLt PUBLIC KxFakeDriver)

function(kx_add_runtime_test target)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE KxRuntime GTest::gtest_main)
  gtest_discover_tests(${target} TEST_PREFIX Runtime. DISCOVERY_MODE PRE_TEST)
endfunction()

kx_add_runtime_test(KxRuntimeTests
  ChecksTest.cpp
  DeclarationsTest.cpp
  HostGemmTest.cpp
  HostTest.cpp
  LaunchTest.cpp
  MatmulTest.cpp
  OverlapTest.cpp
  TensorMapTest.cpp
  TuningTest.cpp)
target_link_options(KxRuntimeTests PRIVATE LINKER:--no-as-needed)
target_link_libraries(KxRuntimeTests PRIVATE KxFakeLt)

find_package(CUDAToolkit 12 QUIET)
if(TARGET CUDA::cublasLt)
  target_compile_definitions(KxRuntimeTests PRIVATE KX_HAS_CUDA_HEADERS)
  target_include_directories(KxRuntimeTests SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS})
endif()

kx_add_runtime_test(KxLoaderTests LoaderTest.cpp)
add_dependencies(KxLoaderTests KxFakeDriver KxHollowDriver KxHollowLt)
target_link_libraries(KxLoaderTests PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(KxLoaderTests PRIVATE
  KX_FAKE_DRIVER="$<TARGET_FILE:KxFakeDriver>"
  KX_HOLLOW_DRIVER="$<TARGET_FILE:KxHollowDriver>"
  KX_HOLLOW_LT="$<TARGET_FILE:KxHollowLt>")

add_test(NAME Runtime.Linkage COMMAND ${CMAKE_COMMAND}
  -DLIBRARY=$<TARGET_FILE:KxRuntime> -DNM=${CMAKE_NM} -DOBJDUMP=${CMAKE_OBJDUMP}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckLinkage.cmake)

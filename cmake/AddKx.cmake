# How the compiler's libraries and their generated headers are declared.

# Every TableGen output. The compiler's libraries wait for it.
add_custom_target(KxGeneratedHeaders)

# kx_add_generated_headers(<target>)
# Groups the preceding mlir_tablegen() calls.
macro(kx_add_generated_headers target)
  add_public_tablegen_target(${target})
  add_dependencies(KxGeneratedHeaders ${target})
  set(TABLEGEN_OUTPUT)
endmacro()

# The time of a compilation is spent inside MLIR and LLVM, so Kx's own compiler
# code is optimised lightly, for the sake of the build time.
set(KX_COMPILER_OPTIMIZATION -O1 CACHE STRING
  "Optimisation flag for the code that includes MLIR")

function(kx_set_compiler_options target)
  target_compile_options(${target} PRIVATE ${KX_COMPILER_OPTIMIZATION}
    -fno-exceptions -fvisibility-inlines-hidden
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  if(NOT LLVM_ENABLE_RTTI)
    target_compile_options(${target} PRIVATE -fno-rtti)
  endif()
endfunction()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(KxPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
kx_set_compiler_options(KxPrecompiled)
target_precompile_headers(KxPrecompiled PRIVATE
  <llvm/ADT/TypeSwitch.h>
  <llvm/Support/FormatVariadic.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/GPU/IR/GPUDialect.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/PatternMatch.h>
  <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>
  <mlir/Transforms/DialectConversion.h>)

# kx_export(<target>)
# Installs the library KxNAME, which the package then calls Kx::NAME.
function(kx_export target)
  string(REGEX REPLACE "^Kx" "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT KxTargets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

# kx_add_library(<name> <source>... [LINK <library>...] [INTERNAL])
# A position-independent archive that includes MLIR but does not link it: only
# final targets choose between the shared and the static MLIR. An INTERNAL one is
# not installed.
function(kx_add_library name)
  cmake_parse_arguments(ARG "INTERNAL" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  add_dependencies(${name} KxGeneratedHeaders)
  kx_set_compiler_options(${name})
  kx_join_sources(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_precompile_headers(${name} REUSE_FROM KxPrecompiled)
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  if(NOT ARG_INTERNAL)
    kx_export(${name})
  endif()
endfunction()

# A small compiler that embeds Kx, and a program that it compiles.
cmake_minimum_required(VERSION 3.22)
project(Embed LANGUAGES C CXX)

find_package(Kx REQUIRED)

add_executable(embed Embed.cpp)
target_link_libraries(embed PRIVATE Kx::InitAll)

set(EMBED_DEVICE cpu CACHE STRING "cpu or cuda")
add_custom_command(OUTPUT model.o
  COMMAND embed ${EMBED_DEVICE} ${CMAKE_CURRENT_SOURCE_DIR}/model.mlir model.ll
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llc -filetype=obj -relocation-model=pic model.ll -o model.o
  DEPENDS embed model.mlir)

# What it compiles needs only the runtime.
string(TOUPPER KX_DEVICE_${EMBED_DEVICE} device)
add_executable(model main.c model.o)
target_compile_definitions(model PRIVATE DEVICE=${device})
target_link_libraries(model PRIVATE Kx::Runtime m)

add_executable(kx-opt kx-opt.cpp)
kx_set_compiler_options(kx-opt)
target_link_libraries(kx-opt PRIVATE KxInitAll MLIR LLVM)
install(TARGETS kx-opt EXPORT KxTargets)

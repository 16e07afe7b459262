# With any MLIR but the shared one, each type would have a second identity.
add_library(KxPlugin MODULE Plugin.cpp)
kx_set_compiler_options(KxPlugin)
set_target_properties(KxPlugin PROPERTIES PREFIX "" EXPORT_NAME Plugin)
target_compile_definitions(KxPlugin PRIVATE KX_VERSION="${PROJECT_VERSION}")
target_link_libraries(KxPlugin PRIVATE KxInitAll MLIR LLVM)
install(TARGETS KxPlugin EXPORT KxTargets DESTINATION ${CMAKE_INSTALL_LIBDIR})

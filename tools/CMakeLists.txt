add_subdirectory(kx)
add_subdirectory(kx-opt)

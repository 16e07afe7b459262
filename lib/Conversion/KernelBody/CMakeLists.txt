kx_add_library(KxKernelBody KernelBody.cpp)

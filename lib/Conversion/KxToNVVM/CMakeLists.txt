kx_add_library(KxToNVVM
  KernelLaunch.cpp
  KxToNVVM.cpp

  LINK KxDialect KxKernels KxPlanning
)

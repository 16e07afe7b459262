kx_add_library(KxToNVVM
  KernelLaunch.cpp
  KxToNVVM.cpp
  LowerElementwise.cpp
  LowerPlainStages.cpp

  LINK KxDialect KxKernels KxPlanning
)

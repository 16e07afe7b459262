kx_add_library(KxToNVVM
  KernelLaunch.cpp
  KxToNVVM.cpp
  LowerElementwise.cpp
  LowerPlainStages.cpp
  Matmul.cpp
  ResidentStages.cpp

  LINK KxDialect KxKernels KxPlanning
)

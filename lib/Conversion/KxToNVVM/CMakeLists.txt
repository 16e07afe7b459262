kx_add_library(KxToNVVM
  KernelLaunch.cpp
  KxToNVVM.cpp
  LowerElementwise.cpp
  LowerMatmul.cpp
  LowerPlainStages.cpp
  MatmulLaunch.cpp
  ResidentStages.cpp

  LINK KxDialect KxKernels KxPlanning
)

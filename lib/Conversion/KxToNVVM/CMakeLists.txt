kx_add_library(KxToNVVM
  KernelLaunch.cpp
  KxToNVVM.cpp
  LinalgBody.cpp
  LowerElementwise.cpp
  LowerLinalg.cpp
  LowerMatmul.cpp
  LowerPlainStages.cpp
  MatmulLaunch.cpp
  ResidentStages.cpp
  SolveStages.cpp
  SplitStages.cpp

  LINK KxDialect KxKernels KxPlanning
)

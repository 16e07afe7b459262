kx_add_library(KxDeviceToBinary
  DeviceToBinary.cpp
  DeviceToLLVM.cpp
  LLVMPasses.cpp
  Ptxas.cpp
  TranslateToPtx.cpp
  LINK KxDialect KxInlinePtx
)

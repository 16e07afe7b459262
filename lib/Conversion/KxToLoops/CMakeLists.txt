kx_add_library(KxToLoops
  BlockWy.cpp
  Epilogue.cpp
  Gram.cpp
  Householder.cpp
  KxToLoops.cpp
  LoopBuilder.cpp
  OutlineLoops.cpp
  Products.cpp
  SerialCrew.cpp
  Solves.cpp
  LINK KxDialect KxKernels
)

kx_add_library(KxKernels
  Builder/Builder.cpp
  Builder/Memory.cpp
  Builder/Values.cpp
  Hardware/AsyncCopy.cpp
  Hardware/Cluster.cpp
  Hardware/Math.cpp
  Hardware/Mma.cpp
  Hardware/Threads.cpp
  Qr/Reflector.cpp

  LINK KxDialect
)

kx_add_library(KxPlanning
  Chip.cpp
  PlanGemm.cpp
  PlanQr.cpp
  QrTable.cpp

  LINK KxDialect
)

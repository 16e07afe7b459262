kx_add_library(KxPlanning
  Chip.cpp
  PlanGemm.cpp

  LINK KxDialect
)

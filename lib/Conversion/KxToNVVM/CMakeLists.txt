kx_add_library(KxToNVVM
  CopyStages.cpp
  ElementwiseStage.cpp
  GramStages.cpp
  HalvesStages.cpp
  KernelLaunch.cpp
  KxToNVVM.cpp
  LinalgBody.cpp
  LinalgMap.cpp
  LinalgReduction.cpp
  LowerCondense.cpp
  LowerCrew.cpp
  LowerLinalg.cpp
  LowerMatmul.cpp
  LowerPivotedTile.cpp
  LowerStreamedPanel.cpp
  MatmulLaunch.cpp
  Operands.cpp
  OwnedKernel.cpp
  SolveStages.cpp
  Stage.cpp
  TileStages.cpp
  Turns.cpp
  WyStages.cpp

  LINK KxDialect KxKernels KxPlanning
)

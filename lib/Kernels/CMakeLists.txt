kx_add_library(KxKernels
  Builder/Builder.cpp
  Builder/Memory.cpp
  Builder/Values.cpp
  Elementwise/Elementwise.cpp
  Gemm/Accumulator.cpp
  Gemm/Activation.cpp
  Gemm/Epilogue.cpp
  Gemm/Gemm.cpp
  Gemm/OperandRing.cpp
  Gemm/ResultWriter.cpp
  Gemm/Shares.cpp
  Gemm/SplitSum.cpp
  Gemm/WarpgroupGemm.cpp
  Hardware/AsyncCopy.cpp
  Hardware/Cluster.cpp
  Hardware/Math.cpp
  Hardware/Mma.cpp
  Hardware/TensorMap.cpp
  Hardware/Threads.cpp
  Layouts/Fragments.cpp
  Layouts/SharedTile.cpp
  Layouts/TileCopy.cpp
  Layouts/Tile.cpp
  Qr/BuildT.cpp
  Qr/ColumnTeam.cpp
  Qr/FusedUpdate.cpp
  Qr/GramFactors.cpp
  Qr/GramPanel.cpp
  Qr/Reflector.cpp
  Qr/ResidentPanel.cpp
  Qr/ResidentWy.cpp
  Qr/SplitBlock.cpp
  Qr/SplitForm.cpp
  Qr/StreamedPanel.cpp
  Qr/StreamedRows.cpp
  Qr/Strip.cpp
  Qr/StripFeed.cpp
  Qr/TeamExchange.cpp
  Qr/TeamSum.cpp
  Qr/WarpgroupUpdate.cpp

  LINK KxDialect
)

kx_add_library(KxInlinePtx Hardware/InlinePtx.cpp LINK KxDialect)

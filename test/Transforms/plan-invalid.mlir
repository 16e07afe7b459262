// RUN: kx-opt %s --kx-plan=chip=sm_86 --split-input-file --verify-diagnostics

#panel = #kx.resident<lanes = 4 x 8, warps = 8 x 1, registers = 16 x 4, blocks = 2>
func.func @cluster(%a: memref<9x9xf32>, %tau: memref<9xf32>) {
  // expected-error @+1 {{schedule needs clusters of 2 blocks, but sm_86 has at most 1}}
  kx.qr ins(%a : memref<9x9xf32>) outs(%a, %tau : memref<9x9xf32>, memref<9xf32>)
      {schedules = [#kx.qr_schedule<panel = #panel, outer = 32>]}
  return
}

// -----

#panel = #kx.resident<lanes = 4 x 8, warps = 8 x 1, registers = 16 x 4>
func.func @shared_memory(%a: memref<9x9xf32>, %tau: memref<9xf32>) {
  // expected-error @+1 {{needs more than the 101376 bytes of shared memory of sm_86}}
  kx.qr ins(%a : memref<9x9xf32>) outs(%a, %tau : memref<9x9xf32>, memref<9xf32>)
      {schedules = [#kx.qr_schedule<panel = #panel, outer = 32, update = #kx.fused_update<rows = 128, warps = 8>>]}
  return
}

// -----

#panel = #kx.resident<lanes = 4 x 8, warps = 8 x 1, registers = 16 x 4>
func.func @split_f64(%a: memref<9x9xf64>, %tau: memref<9xf64>) {
  // expected-error @+1 {{a fused update by mma does not take 'f64'}}
  kx.qr ins(%a : memref<9x9xf64>) outs(%a, %tau : memref<9x9xf64>, memref<9xf64>)
      {schedules = [#kx.qr_schedule<panel = #panel, outer = 32, update = #kx.fused_update<rows = 64, warps = 2>>]}
  return
}

// -----

#panel = #kx.resident<lanes = 4 x 8, warps = 8 x 1, registers = 16 x 4>
#update = #kx.fused_update<columns = 64, rows = 64, warps = 8, blocks = 2>
func.func @update_cluster(%a: memref<9x9xf32>, %tau: memref<9xf32>) {
  // expected-error @+1 {{schedule needs clusters of 2 blocks, but sm_86 has at most 1}}
  kx.qr ins(%a : memref<9x9xf32>) outs(%a, %tau : memref<9x9xf32>, memref<9xf32>)
      {schedules = [#kx.qr_schedule<panel = #panel, outer = 32, update = #update>]}
  return
}

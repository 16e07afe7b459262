// RUN: kx-opt %s --kx-plan | FileCheck %s --check-prefixes=CHECK,HOPPER
// RUN: kx-opt %s --kx-plan=chip=sm_86 | FileCheck %s --check-prefixes=CHECK,AMPERE
// RUN: kx-opt %s --kx-plan="gemm=cublaslt precision=fast autotune" | FileCheck %s --check-prefix=OPTIONS
// RUN: kx-opt %s --kx-plan=explain -o %t 2>&1 | FileCheck %s --check-prefix=EXPLAIN
// RUN: not kx-opt %s --kx-plan=chip=sm_70 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: error: unknown chip 'sm_70'; the chips are sm_80, {{.*}}sm_90a

// CHECK-LABEL: @small
// CHECK: precision = #kx.precision<full>
// CHECK-SAME: schedules = [#kx.qr_schedule<tail = #kx.resident<lanes = 4 x 8, warps = 1 x 1, registers = 8 x 4>>]
// EXPLAIN: remark: kx.qr on sm_90a: one kernel holds the whole matrix, up to 32 x 32 in the registers of a warp
func.func @small(%a: memref<?x31x30xf32>, %tau: memref<?x30xf32>) {
  kx.qr ins(%a : memref<?x31x30xf32>) outs(%a, %tau : memref<?x31x30xf32>, memref<?x30xf32>)
  return
}

// CHECK-LABEL: @short_and_wide
// CHECK: schedules = [#kx.qr_schedule<tail = #kx.resident<lanes = 8 x 4, warps = 1 x 4, registers = 8 x 4>, wide = true>]
// EXPLAIN: remark: kx.qr on sm_90a: one kernel holds the leading square, up to 64 x 64
func.func @short_and_wide(%a: memref<?x50x900xf32>, %tau: memref<?x50xf32>) {
  kx.qr ins(%a : memref<?x50x900xf32>) outs(%a, %tau : memref<?x50x900xf32>, memref<?x50xf32>)
  return
}

// Without clusters, a panel this tall is narrower, and has no fused update.
// CHECK-LABEL: @large
// HOPPER: panel = #kx.resident<lanes = 4 x 8, {{[^>]*}}blocks = 8, gram = true>
// HOPPER-SAME: update = #kx.fused_update<instruction = wgmma, columns = 64
// HOPPER-SAME: look_ahead = true
// AMPERE-NOT: {{blocks|fused_update}}
// OPTIONS-LABEL: @large
// OPTIONS: precision = #kx.precision<fast>
// OPTIONS-NOT: {{fused_update|resident<[^>]*gram}}
func.func @large(%a: memref<2x2048x2048xf32>, %tau: memref<2x2048xf32>) {
  kx.qr ins(%a : memref<2x2048x2048xf32>) outs(%a, %tau : memref<2x2048x2048xf32>, memref<2x2048xf32>)
  return
}

// Below this order, one product would not meet the gates of `fast`.
// CHECK-LABEL: @fast
// CHECK: #kx.fused_update
// CHECK-NOT: products = 1
// CHECK: kx.qr
// CHECK-SAME: products = 1
func.func @fast(%a: memref<500x1023xf32>, %b: memref<500x1024xf32>, %tau: memref<500xf32>) {
  kx.qr ins(%a : memref<500x1023xf32>) outs(%a, %tau : memref<500x1023xf32>, memref<500xf32>)
      {precision = #kx.precision<fast>}
  kx.qr ins(%b : memref<500x1024xf32>) outs(%b, %tau : memref<500x1024xf32>, memref<500xf32>)
      {precision = #kx.precision<fast>}
  return
}

// The last schedule takes any size.
// CHECK-LABEL: @dynamic
// CHECK: schedules = [#kx.qr_schedule<tail = {{.*}}, #kx.qr_schedule<panel = #kx.streamed<{{[^#]*}}#kx.resident<{{[^#]*}}>, wide = true{{(, gram = #kx.wide_gram<[^>]*>)?}}>]
func.func @dynamic(%a: memref<?x?x?xf64>, %tau: memref<?x?xf64>) {
  kx.qr ins(%a : memref<?x?x?xf64>) outs(%a, %tau : memref<?x?x?xf64>, memref<?x?xf64>)
  return
}

// CHECK-LABEL: @by_hand
// CHECK: precision = #kx.precision<fast>
// CHECK-SAME: schedules = [#kx.qr_schedule<tail = #kx.resident<lanes = 32 x 1, warps = 1 x 1, registers = 1 x 9>>]
func.func @by_hand(%a: memref<9x9xf32>, %tau: memref<9xf32>) {
  kx.qr ins(%a : memref<9x9xf32>) outs(%a, %tau : memref<9x9xf32>, memref<9xf32>) {
    precision = #kx.precision<fast>,
    schedules = [#kx.qr_schedule<tail = #kx.resident<lanes = 32 x 1, warps = 1 x 1, registers = 1 x 9>>]}
  return
}

// CHECK-LABEL: @matmul
// CHECK: {backend = #kx.backend<auto>, precision = #kx.precision<full>, schedules = [#kx.gemm<
// OPTIONS-LABEL: @matmul
// OPTIONS: {autotune, backend = #kx.backend<cublaslt>, precision = #kx.precision<fast>
// EXPLAIN: remark: kx.matmul on sm_90a: cuBLASLt, or if it declines the generated kernel #kx.gemm<
func.func @matmul(%a: memref<64x64xf16>, %d: memref<64x64xf16>) {
  kx.matmul ins(%a, %a : memref<64x64xf16>, memref<64x64xf16>) outs(%d : memref<64x64xf16>)
  return
}

// RUN: kx-opt %s --kx-plan | FileCheck %s --check-prefixes=CHECK,AUTO
// RUN: kx-opt %s --kx-plan=gemm=generated | FileCheck %s --check-prefixes=CHECK,GENERATED
// RUN: kx-opt %s --kx-plan="gemm=generated copies=false" | FileCheck %s --check-prefix=INSIDE \
// RUN:   --implicit-check-not=warpgroup_gemm
// RUN: kx-opt %s --kx-plan="gemm=generated chip=sm_100" | FileCheck %s --check-prefix=PORTABLE
// RUN: kx-opt %s --kx-plan="tuning-db=%S/Inputs/version-1.db platform=first" \
// RUN:   | FileCheck %s --check-prefix=FIRST
// RUN: kx-opt %s --kx-plan="tuning-db=%S/Inputs/version-1.db platform=second" \
// RUN:   | FileCheck %s --check-prefix=SECOND
// RUN: not kx-opt %s --kx-plan=tuning-db=%S/Inputs/version-1.db 2>&1 | FileCheck %s --check-prefix=WHICH

// INSIDE: #kx.warpgroup_gemm<{{[^>]*}}split_inside = true>
// PORTABLE-NOT: warpgroup_gemm
// WHICH: has entries for 'first' and for 'second'; name one as 'platform'

// CHECK-LABEL: @aligned
// AUTO: schedules = [#kx.gemm<
// GENERATED: schedules = [#kx.warpgroup_gemm<tile = 128 x 256, groups = 2, stages = 4, cluster = 2>, #kx.gemm<
// FIRST: backend = #kx.backend<generated>, {{.*}} [#kx.warpgroup_gemm<tile = 256 x 128, {{.*}}, #kx.gemm<
// SECOND: algorithm = #kx.algorithm<platform = "second", {{.*}} backend = #kx.backend<auto>
!square = memref<4096x4096xf16>
func.func @aligned(%a: !square, %d: !square) {
  kx.matmul ins(%a, %a : !square, !square) outs(%d : !square)
  return
}

// CHECK-LABEL: @unaligned
// CHECK: schedules = [#kx.warpgroup_gemm<
!odd = memref<1001x1001xf16>
func.func @unaligned(%a: !odd, %d: !odd) {
  kx.matmul ins(%a, %a : !odd, !odd) outs(%d : !odd)
  return
}

// CHECK-LABEL: @dynamic_f32
// CHECK: schedules = [#kx.warpgroup_gemm<tile = 128 x 128, {{[^>]*}} min_tiles = 66>,
// AUTO-SAME: {{^}} #kx.gemm<
// GENERATED-SAME: {{^}} #kx.warpgroup_gemm<tile = 64 x 128,
!any = memref<?x?xf32>
func.func @dynamic_f32(%a: !any, %d: !any) {
  kx.matmul ins(%a, %a : !any, !any) outs(%d : !any)
  return
}

// One warpgroup's epilogue runs during the other's products.
// CHECK-LABEL: @epilogue_that_the_library_lacks
// CHECK: schedules = [#kx.warpgroup_gemm<{{[^>]*}} alternate = true>
!flat = memref<4096x1024xf16>
func.func @epilogue_that_the_library_lacks(%a: !flat, %d: !square) {
  kx.matmul ins(%a, %a : !flat, !flat) outs(%d : !square) {transpose_b} epilogue {
  ^bb0(%sum: f32):
    %x = kx.activate gelu %sum : f32
    kx.yield %x : f32
  }
  return
}

// FIRST-LABEL: @qr
// FIRST: schedules = [#kx.qr_schedule<tail = #kx.resident<lanes = 32 x 1, warps = 1 x 1, registers = 1 x 9>>]
func.func @qr(%a: memref<9x9xf32>, %tau: memref<9xf32>) {
  kx.qr ins(%a : memref<9x9xf32>) outs(%a, %tau : memref<9x9xf32>, memref<9xf32>)
  return
}

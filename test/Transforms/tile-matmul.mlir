// RUN: kx-opt %s --kx-plan --kx-tile-matmul --canonicalize --cse | FileCheck %s

#hopper = #kx.warpgroup_gemm<tile = 64 x 64, groups = 1, stages = 2>

// Only the address decides.
// CHECK-LABEL: @aligned
// CHECK-NOT: memref.alloc
// CHECK: memref.extract_aligned_pointer_as_index
// CHECK: scf.if
// CHECK-NEXT: kx.matmul ins(%arg0, %arg0 {{.*}} {backend = #kx.backend<generated>, {{.*}} [#kx.warpgroup_gemm<{{[^#]*}}>]
// CHECK-NEXT: else
// CHECK-NEXT: kx.matmul ins(%arg0, %arg0 {{.*}} {backend = #kx.backend<auto>, {{.*}} [#kx.gemm<
!h = memref<1x64x64xf16>
func.func @aligned(%a: !h, %d: !h) {
  kx.matmul ins(%a, %a : !h, !h) outs(%d : !h) {schedules = [#hopper]}
  return
}

// CHECK-LABEL: @odd_rows
// CHECK: memref.alloc() : memref<1x64x128xf16>
// CHECK: memref.copy
// CHECK-NOT: memref.alloc
// CHECK: kx.matmul ins(%{{.*}}, %arg1 :
func.func @odd_rows(%a: memref<1x64x65xf16>, %b: memref<1x65x64xf16>, %d: !h) {
  kx.matmul ins(%a, %b : memref<1x64x65xf16>, memref<1x65x64xf16>) outs(%d : !h) {schedules = [#hopper]}
  return
}

// CHECK-LABEL: @bytes_run_along_k
// CHECK: memref.copy {{.*}} strided<[4096, 1, 64]>> to
// CHECK: kx.matmul ins(%arg0, {{.*}} [#kx.warpgroup_gemm<{{[^#]*}}>], transpose_b}
!b = memref<1x64x64xf8E5M2>
func.func @bytes_run_along_k(%a: !b, %d: !h) {
  kx.matmul ins(%a, %a : !b, !b) outs(%d : !h) {schedules = [#hopper]}
  return
}

// A matrix that the batch shares is split once.
// CHECK-LABEL: @parts
// CHECK: memref.alloc() : memref<15x64x64xbf16>
// CHECK: memref.alloc() : memref<3x64x64xbf16>
// CHECK: kx.matmul {{.*}} parts(
// CHECK-NOT: kx.matmul
!f = memref<5x64x64xf32>
!shared = memref<5x64x64xf32, strided<[0, 64, 1]>>
func.func @parts(%a: !f, %b: !shared, %d: !f) {
  kx.matmul ins(%a, %b : !f, !shared) outs(%d : !f) {schedules = [#hopper]}
  return
}

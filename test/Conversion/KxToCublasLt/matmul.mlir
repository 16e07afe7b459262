// RUN: kx-opt %s --kx-plan --kx-fuse-stages --convert-kx-to-cublaslt | FileCheck %s

!m = memref<2x64x64xf16>

// CHECK-LABEL: @either
// CHECK: %[[SCRATCH:.*]] = kx.scratch : memref<33554432xi8>
// CHECK: %[[RAN:.*]] = kx.cublaslt ins(%arg0, %arg0 : {{.*}} scratch(%[[SCRATCH]] {{.*}} {transpose_b}
// CHECK: scf.if
// CHECK: kx.matmul
func.func @either(%a: !m, %d: !m) {
  kx.matmul ins(%a, %a : !m, !m) outs(%d : !m) {transpose_b}
  return
}

// CHECK-LABEL: @library_only
// CHECK: kx.cublaslt {{.*}} {autotune, required}
// CHECK-NOT: kx.matmul
func.func @library_only(%a: !m, %d: !m) {
  kx.matmul ins(%a, %a : !m, !m) outs(%d : !m) {autotune, backend = #kx.backend<cublaslt>}
  return
}

// CHECK-LABEL: @k_may_be_zero
// CHECK: kx.cublaslt {{.*}} {required, transpose_b}
// CHECK: scf.if
// CHECK: kx.matmul
func.func @k_may_be_zero(%a: memref<2x64x?xf16>, %d: !m) {
  kx.matmul ins(%a, %a : memref<2x64x?xf16>, memref<2x64x?xf16>) outs(%d : !m)
      {backend = #kx.backend<cublaslt>, transpose_b}
  return
}

// CHECK-LABEL: @generated_only
// CHECK-NOT: kx.cublaslt
// CHECK: kx.matmul
func.func @generated_only(%a: !m, %d: !m) {
  kx.matmul ins(%a, %a : !m, !m) outs(%d : !m) {backend = #kx.backend<generated>}
  return
}

// RUN: kx-opt %s --split-input-file --verify-diagnostics --verify-roundtrip | FileCheck %s

!z = memref<2x4x4xcomplex<f32>>

// CHECK-LABEL: @conjugates
// CHECK: kx.matmul {{.*}} alpha(%arg1 : complex<f32>) {conjugate_a, transpose_a}
// CHECK: kx.matmul {{.*}} {conjugate_b}
// CHECK: kx.solve_triangular {{.*}} {conjugate, lower}
// CHECK: kx.conjugate
func.func @conjugates(%a: !z, %alpha: complex<f32>, %d: !z) {
  kx.matmul ins(%a, %a : !z, !z) outs(%d : !z) alpha(%alpha : complex<f32>)
      {transpose_a, conjugate_a}
  kx.matmul ins(%a, %a : !z, !z) outs(%d : !z) {conjugate_b}
  kx.solve_triangular ins(%a, %d : !z, !z) outs(%d : !z) {lower, conjugate}
  kx.conjugate ins(%a : !z) outs(%d : !z)
  return
}

// -----

!z = memref<4x4xcomplex<f32>>

func.func @real_result(%a: !z, %d: memref<4x4xf32>) {
  // expected-error @+1 {{D must have}}
  kx.matmul ins(%a, %a : !z, !z) outs(%d : memref<4x4xf32>)
  return
}

// -----

!z = memref<4x4xcomplex<f32>>

func.func @real_alpha(%a: !z, %d: !z, %alpha: f32) {
  // expected-error @+1 {{alpha must be 'complex<f32>'}}
  kx.matmul ins(%a, %a : !z, !z) outs(%d : !z) alpha(%alpha : f32)
  return
}

// -----

!z = memref<1x512x32xcomplex<f32>>
!tau = memref<1x32xcomplex<f32>>

func.func @gram(%a: !z, %tau: !tau) {
  // expected-error @+1 {{takes gram only for real numbers}}
  kx.panel_qr ins(%a : !z) outs(%a, %tau : !z, !tau)
      {schedule = #kx.streamed<columns = 32, warps = 8, blocks = 8, gram = true>}
  return
}

// -----

!z = memref<4x4xcomplex<f64>>

func.func @residuals(%a: !z, %x: !z, %info: memref<i32>, %s: memref<4xf32>) {
  // expected-error @+1 {{residuals must have}}
  kx.lstsq ins(%a, %a : !z, !z) outs(%x, %info : !z, memref<i32>) residuals(%s : memref<4xf32>)
  return
}

// RUN: kx-opt %s --kx-decompose --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @tall
// CHECK: kx.fused_qr ins(%arg0 : {{.*}}) c(%arg1 : {{.*}}) r(%[[R:[a-z_0-9]*]] : {{.*}}) d({{.*}}) {precision = #kx.precision<compensated>, transpose}
// CHECK: kx.solve_triangular ins(%[[R]], {{.*}}) outs(%arg2 :
// CHECK: kx.probe_rank ins(%[[R]] : {{.*}}) outs({{.*}} : memref<2x40x40xf32>, memref<2x40x32xf32>)
// CHECK: kx.solve_triangular {{.*}} {transpose}
// CHECK: kx.report_rank {{.*}} outs(%arg2, %arg3 : {{.*}}) rcond(%arg4)
func.func @tall(%a: memref<2x64x40xf32>, %b: memref<2x64x1xf32>, %x: memref<2x40x1xf32>, %info: memref<2xi32>, %rcond: f64) {
  kx.lstsq ins(%a, %b : memref<2x64x40xf32>, memref<2x64x1xf32>)
           outs(%x, %info : memref<2x40x1xf32>, memref<2xi32>) rcond(%rcond)
  return
}

// The default rcond is 8 eps.
// CHECK-LABEL: @wide
// CHECK: %[[RCOND:.*]] = arith.constant 9.5367431640625E-7 : f64
// CHECK: memref.transpose %arg0
// CHECK: kx.qr
// CHECK: kx.solve_triangular {{.*}} {transpose}
// CHECK: linalg.fill
// CHECK: kx.apply_q {{.*}} outs(%arg2 : memref<2x64x1xf32>){{$}}
// CHECK: kx.report_rank {{.*}} rcond(%[[RCOND]])
func.func @wide(%a: memref<2x4x64xf32>, %b: memref<2x4x1xf32>, %x: memref<2x64x1xf32>, %info: memref<2xi32>) {
  kx.lstsq ins(%a, %b : memref<2x4x64xf32>, memref<2x4x1xf32>)
           outs(%x, %info : memref<2x64x1xf32>, memref<2xi32>)
  return
}

!m = memref<?x?x?xf64>

// CHECK-LABEL: @right
// CHECK-NEXT: %[[C:.*]] = memref.transpose %arg2
// CHECK: kx.apply_q ins(%arg0, %arg1, %[[C]] : {{.*}}) outs(%[[C]] : {{.*}}) {transpose}
// CHECK-NEXT: return
func.func @right(%h: !m, %tau: memref<?x?xf64>, %c: !m) {
  kx.apply_q ins(%h, %tau, %c : !m, memref<?x?xf64>, !m) outs(%c : !m) {right}
  return
}

// -----

!m = memref<4x4xf32>

func.func @no_batch(%a: !m, %x: !m, %info: memref<i32>) {
  // expected-error @+1 {{run --kx-bufferize and --kx-normalize-operands first}}
  kx.lstsq ins(%a, %a : !m, !m) outs(%x, %info : !m, memref<i32>)
  return
}

// -----

!q = memref<2x9x4xcomplex<f32>>
!r = memref<2x4x4xcomplex<f32>>

// CHECK-LABEL: @gradient
// CHECK: kx.matmul ins(%{{.*}}, %arg1 : {{.*}}conjugate_b, {{.*}}transpose_b
// CHECK: kx.matmul ins(%arg0, %arg2, {{.*}}conjugate_a, {{.*}}transpose_a
// CHECK: kx.matmul ins(%arg0, %{{.*}}, %arg2 : {{.*}} outs(%arg4 :
// CHECK: kx.solve_triangular ins(%arg1, %arg4 : {{.*}} {conjugate, right, transpose}
// CHECK-NOT: kx.qr_gradient
func.func @gradient(%q: !q, %r: !r, %gq: !q, %gr: !r, %ga: !q) {
  kx.qr_gradient ins(%q, %r, %gq, %gr : !q, !r, !q, !r) outs(%ga : !q)
  return
}

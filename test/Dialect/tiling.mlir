// RUN: %mlir_opt_with_kx %s --transform-interpreter --canonicalize --split-input-file | FileCheck %s

!a = tensor<6x4x8x8xf32>
!shared = tensor<8x8xf32>
!bias = tensor<8xf32>

// What the batch shares is not cut, and a producer can join the loop.
// CHECK-LABEL: @product_of_r
// CHECK: scf.forall ({{.*}}) in (3, 4)
// CHECK:   %[[R:.*]] = kx.extract_r {{.*}} -> tensor<2x1x8x8xf32>
// CHECK:   kx.matmul ins(%[[R]], %arg1 : tensor<2x1x8x8xf32>, tensor<8x8xf32>) {{.*}} extras(%arg2 : tensor<8xf32>)
// CHECK:     arith.addf
// CHECK:   tensor.parallel_insert_slice
func.func @product_of_r(%h: !a, %b: !shared, %bias: !bias, %init: !a) -> !a {
  %r = kx.extract_r ins(%h : !a) outs(%h : !a) -> !a
  %d = kx.matmul ins(%r, %b : !a, !shared) outs(%init : !a) extras(%bias : !bias) epilogue {
  ^bb0(%sum: f32, %offset: f32):
    %y = arith.addf %sum, %offset : f32
    kx.yield %y : f32
  } -> !a
  return %d : !a
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %matmul = transform.structured.match ops{["kx.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %extract = transform.structured.match ops{["kx.extract_r"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %loop = transform.structured.tile_using_forall %matmul tile_sizes [2, 1]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %fused, %new = transform.structured.fuse_into_containing_op %extract into %loop
        : (!transform.any_op, !transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

!m = tensor<?x4x4xf64>
!info = tensor<?xi32>

// CHECK-LABEL: @two_results
// CHECK: scf.forall
// CHECK:   kx.lstsq {{.*}} rcond(%arg4)
// CHECK:   tensor.parallel_insert_slice {{.*}} tensor<?x4x4xf64>
// CHECK:   tensor.parallel_insert_slice {{.*}} tensor<?xi32>
func.func @two_results(%a: !m, %b: !m, %x0: !m, %info0: !info, %rcond: f64) -> (!m, !info) {
  %x, %info = kx.lstsq ins(%a, %b : !m, !m) outs(%x0, %info0 : !m, !info) rcond(%rcond) -> !m, !info
  return %x, %info : !m, !info
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["kx.lstsq"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %loop = transform.structured.tile_using_forall %op num_threads [3]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

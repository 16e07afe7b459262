// RUN: kx-opt %s --allow-unregistered-dialect --kx-raise-jax --canonicalize | FileCheck %s

!a = tensor<?x8x4xf32>
!tau = tensor<?x4xf32>

// CHECK-LABEL: @reduced
// CHECK: %[[QR:.*]]:2 = kx.qr ins(%arg0 :
// CHECK: %[[Q:.*]] = kx.form_q ins(%[[QR]]#0, %[[QR]]#1 : {{.*}}) -> tensor<?x8x4xf32>
// CHECK: return %[[Q]]
func.func @reduced(%a: !a) -> !a {
  %0:2 = "stablehlo.custom_call"(%a) <{call_target_name = "Qr"}> : (!a) -> (!a, !tau)
  %1 = "mhlo.custom_call"(%0#0, %0#1) {call_target_name = "ProductOfElementaryHouseholderReflectors"} : (!a, !tau) -> !a
  return %1 : !a
}

// CHECK-LABEL: @padded
// CHECK: tensor.extract_slice %arg0[0, 0] [8, 4]
// CHECK: kx.form_q {{.*}} {complete} -> tensor<8x8xf64>
func.func @padded(%h: tensor<8x8xf64>, %tau: tensor<4xf64>) -> tensor<8x8xf64> {
  %0 = "stablehlo.custom_call"(%h, %tau) <{call_target_name = "cusolver_orgqr_ffi",
      operand_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<0> : tensor<1xindex>],
      output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]}>
      : (tensor<8x8xf64>, tensor<4xf64>) -> tensor<8x8xf64>
  return %0 : tensor<8x8xf64>
}

!z = tensor<4x4xcomplex<f32>>

// CHECK-LABEL: @complex
// CHECK: kx.qr ins({{.*}}complex<f32>
// CHECK: kx.form_q
// CHECK: kx.solve_triangular {{.*}} {conjugate, lower, transpose}
func.func @complex(%z: !z) -> !z {
  %0:2 = "stablehlo.custom_call"(%z) <{call_target_name = "Qr"}> : (!z) -> (!z, tensor<4xcomplex<f32>>)
  %1 = "stablehlo.custom_call"(%0#0, %0#1) <{call_target_name = "lapack_cungqr_ffi"}> : (!z, tensor<4xcomplex<f32>>) -> !z
  %2 = "stablehlo.triangular_solve"(%z, %1) <{left_side = true, lower = true, unit_diagonal = false,
      transpose_a = #stablehlo<transpose ADJOINT>}> : (!z, !z) -> !z
  return %2 : !z
}

// CHECK-LABEL: @left_alone
// CHECK-NOT: kx.
// CHECK: stablehlo.custom_call
func.func @left_alone(%a: !a) {
  %0:2 = "stablehlo.custom_call"(%a) <{call_target_name = "cusolver_getrf_ffi"}> : (!a) -> (!a, !tau)
  return
}

!s = tensor<4xf32>
!info = tensor<i32>

// CHECK-LABEL: @eigh
// CHECK: %[[BOTH:.*]]:2 = kx.eigh {{.*}} {upper}
// CHECK: %[[W:.*]] = kx.eigvalsh ins({{.*}}) -> tensor<4xf32>
// CHECK: return %[[BOTH]]#1, %[[W]]
func.func @eigh(%z: !z) -> (!z, !s) {
  %0:3 = "stablehlo.custom_call"(%z) <{call_target_name = "lapack_cheevd_ffi"}>
      {mhlo.backend_config = {mode = 86 : ui8, uplo = 85 : ui8}} : (!z) -> (!z, !s, !info)
  %1:3 = "stablehlo.custom_call"(%z) <{call_target_name = "cusolver_syevd_ffi"}>
      {mhlo.backend_config = {algorithm = 0 : ui8, lower = true}} : (!z) -> (!z, !s, !info)
  return %0#0, %1#1 : !z, !s
}

// Jacobi's routine gives V, and not its adjoint.
// CHECK-LABEL: @jacobi
// CHECK: %[[SVD:.*]]:3 = kx.svd {{.*}} {complete}
// CHECK: linalg.transpose ins(%[[SVD]]#2
// CHECK: complex.conj
func.func @jacobi(%z: !z) -> !z {
  %0:5 = "stablehlo.custom_call"(%z) <{call_target_name = "cusolver_gesvdj_ffi"}>
      {mhlo.backend_config = {compute_uv = true, full_matrices = true}}
      : (!z) -> (!z, !s, !z, !z, !info)
  return %0#3 : !z
}

!wide = tensor<4x8xf32>
!u = tensor<4x4xf32>

// CHECK-LABEL: @transposed
// CHECK: %[[SVD:.*]]:3 = kx.svd
// CHECK: return %[[SVD]]#0, %[[SVD]]#2
func.func @transposed(%a: !wide) -> (!u, !wide) {
  %0:5 = "stablehlo.custom_call"(%a) <{call_target_name = "cusolver_gesvd_ffi"}>
      {mhlo.backend_config = {compute_uv = true, full_matrices = false, transposed = true}}
      : (!wide) -> (!wide, !s, !wide, !u, !info)
  return %0#3, %0#2 : !u, !wide
}

// A randomized range finder: A is close to Q B, where Q is an orthonormal basis
// of A times a random matrix, and B = Q^T A.
//
//   kx run examples/range_finder.mlir random:256x96xf64 random:96x16xf64

!a = tensor<256x96xf64>
!basis = tensor<256x16xf64>
!b = tensor<16x96xf64>

func.func @range_finder(%a: !a, %omega: tensor<96x16xf64>) -> (!basis, !b) {
  %y0 = tensor.empty() : !basis
  %y = kx.matmul ins(%a, %omega : !a, tensor<96x16xf64>) outs(%y0 : !basis) -> !basis

  // Nothing else reads H and tau, so one kernel turns Y into Q.
  %h0 = tensor.empty() : !basis
  %tau0 = tensor.empty() : tensor<16xf64>
  %h, %tau = kx.qr ins(%y : !basis) outs(%h0, %tau0 : !basis, tensor<16xf64>)
                   -> !basis, tensor<16xf64>
  %q0 = tensor.empty() : !basis
  %q = kx.form_q ins(%h, %tau : !basis, tensor<16xf64>) outs(%q0 : !basis) -> !basis

  %b0 = tensor.empty() : !b
  %b = kx.matmul ins(%q, %a : !basis, !a) outs(%b0 : !b) {transpose_a} -> !b
  return %q, %b : !basis, !b
}

// One step of shifted orthogonal iteration, toward the 8 leading eigenvectors of a
// symmetric A. It also gives the Rayleigh quotient of each old vector. The ops of
// linalg and arith between Kx's run on the GPU too.
//
//   kx run examples/orthogonal_iteration.mlir random:96x96xf32 random:96x8xf32

!a = tensor<96x96xf32>
!q = tensor<96x8xf32>
!values = tensor<8xf32>

func.func @step(%a: !a, %q: !q) -> (!q, !values) {
  %zero = arith.constant 0.0 : f32
  %blank = tensor.empty() : !q
  %zeros = linalg.fill ins(%zero : f32) outs(%blank : !q) -> !q
  %aq = linalg.matmul ins(%a, %q : !a, !q) outs(%zeros : !q) -> !q

  %terms = arith.mulf %q, %aq : !q
  %row = tensor.empty() : !values
  %none = linalg.fill ins(%zero : f32) outs(%row : !values) -> !values
  %values = linalg.reduce { arith.addf } ins(%terms : !q) outs(%none : !values) dimensions = [0]

  %shift = arith.constant dense<0.5> : !q
  %shifted = arith.mulf %q, %shift : !q
  %z = arith.subf %aq, %shifted : !q

  %tau0 = tensor.empty() : !values
  %h, %tau = kx.qr ins(%z : !q) outs(%z, %tau0 : !q, !values) -> !q, !values
  %q0 = tensor.empty() : !q
  %next = kx.form_q ins(%h, %tau : !q, !values) outs(%q0 : !q) {positive} -> !q
  return %next, %values : !q, !values
}

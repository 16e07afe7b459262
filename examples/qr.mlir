// Factors any number of 64 x 32 matrices.
//
//   kx run examples/qr.mlir random:100x64x32xf32

func.func @qr(%a: tensor<?x64x32xf32>) -> (tensor<?x64x32xf32>, tensor<?x32xf32>) {
  %c0 = arith.constant 0 : index
  %batch = tensor.dim %a, %c0 : tensor<?x64x32xf32>
  %h0 = tensor.empty(%batch) : tensor<?x64x32xf32>
  %tau0 = tensor.empty(%batch) : tensor<?x32xf32>
  %h, %tau = kx.qr ins(%a : tensor<?x64x32xf32>)
                   outs(%h0, %tau0 : tensor<?x64x32xf32>, tensor<?x32xf32>)
                   -> tensor<?x64x32xf32>, tensor<?x32xf32>
  return %h, %tau : tensor<?x64x32xf32>, tensor<?x32xf32>
}
